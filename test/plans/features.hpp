// Calls with every feature that the planner knows, on null pointers, for GPUs that are described rather than present.
#pragma once

#include <tilegemm/complex.cuh>
#include <tilegemm/narrow.cuh>

#include "support/cases.hpp"

namespace tg = tilegemm;

namespace plans {

namespace ep = tg::epilogue;
using support::Random;
using tg::detail::DeviceFacts;
using bf16 = __nv_bfloat16;
using e4m3 = __nv_fp8_e4m3;

struct Request {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t count;  // of batches or groups
  tg::Options options = {};
  DeviceFacts facts = {.code = {90, true}};
};

inline Request random_request(uint64_t seed) {
  constexpr int kib = 1024;
  Random random(seed);
  const int64_t multiple = random.pick({1, 2, 16});
  const auto size = [&] {
    return tg::detail::round_up(random.one_in(6) ? 257 : random.log_uniform(1, random.one_in(4) ? 8'000'000 : 8000),
                                multiple);
  };
  const auto entries = [](const Request& r) {
    return static_cast<double>(r.count) * static_cast<double>(r.m * r.n + r.m * r.k + r.n * r.k);
  };
  Request request{};
  do {
    request = {size(), size(), size(), random.one_in(2) ? 1 : random.log_uniform(1, 5000)};
  } while (entries(request) > 4e9);
  request.options.beta = random.one_in(3) ? 1 : 0;
  request.options.max_sms = random.one_in(5) ? static_cast<int>(random.log_uniform(1, 200)) : 0;
  if (random.one_in(4)) {
    request.facts = random.pick<DeviceFacts>({{75, 40, 64 * kib, 64 * kib, 200, {75}, false},
                                              {80, 108, 163 * kib, 164 * kib, 1400, {80}},
                                              {120, 170, 99 * kib, 100 * kib, 740, {120}, false}});
  }
  return request;
}

template <class T>
auto rows(int64_t height, int64_t width, int64_t batches = 1) {
  const int64_t ld = tg::detail::round_up<int64_t>(width, tg::detail::packed_elements<T>);
  return tg::row_major<T>(nullptr, height, width, ld).batched(batches, height * ld);
}

template <class T>
auto cols(int64_t height, int64_t width, int64_t batches = 1) {
  return rows<T>(width, height, batches).transposed();
}

inline tg::Groups groups_of(const Request& r) { return tg::groups<int>(nullptr, r.count); }
inline int64_t blocks_of(int64_t size) { return (size + 127) / 128; }

// A feature's `plan` is automatic for Automatic<math>, and pinned for Explicit<policy>.
template <class Selector, class Epilogue = ep::Identity>
tg::Plan plan_of(const Request& r, const auto& a, const auto& b, const auto& c, const Epilogue& functor = {}) {
  tg::Options options = r.options;
  if (tg::detail::chain_facts<Epilogue>.combines || tg::detail::computes_scales<std::remove_cvref_t<decltype(c)>>)
    options.beta = 0;
  tg::detail::Simulator::facts() = r.facts;
  return tg::detail::call<Selector, tg::detail::Simulator, tg::detail::Purpose::plan>(a, b, c, options, functor);
}

#define PLANS_FEATURE(name, ...)                      \
  template <class Selector>                           \
  tg::Plan name(const Request& r) {                   \
    const auto& [m, n, k, count, options, facts] = r; \
    return plan_of<Selector>(r, __VA_ARGS__);         \
  }

// clang-format off
PLANS_FEATURE(halves, rows<bf16>(m, k, count), cols<bf16>(k, n), cols<bf16>(m, n, count), ep::Gelu{})
PLANS_FEATURE(floats, cols<float>(m, k, count), rows<float>(k, n, count), rows<float>(m, n, count))
PLANS_FEATURE(doubles, rows<double>(m, k, count), rows<double>(k, n), rows<double>(m, n, count))
PLANS_FEATURE(masks, rows<__half>(m, k).lower(), rows<__half>(k, n).upper(), rows<float>(m, n, count))
PLANS_FEATURE(hermitian, tg::hermitian(cols<cuComplex>(m, m).lower()), cols<cuComplex>(m, n), cols<cuComplex>(m, n))
PLANS_FEATURE(pairs, rows<bf16>(m, k), tg::interleaved(cols<bf16>(k, n), cols<bf16>(k, n)), rows<bf16>(m, n),
              ep::chain(ep::SwiGlu{}, ep::reduce_rows(ep::Max{}, static_cast<float*>(nullptr))))
PLANS_FEATURE(gathered_floats, rows<float>(m, k).gathered<int>(nullptr, m), rows<float>(k, n), rows<float>(m, n))
PLANS_FEATURE(groups_along_m, rows<bf16>(m, k).grouped(groups_of(r)), cols<bf16>(k, n, count),
              rows<bf16>(m, n).gathered<int>(nullptr, m).grouped(groups_of(r)))
PLANS_FEATURE(groups_along_n, rows<double>(m, k, count), cols<double>(n, k).grouped(groups_of(r)).transposed(),
              cols<double>(n, m).grouped(groups_of(r)).transposed())
PLANS_FEATURE(groups_along_k, rows<bf16>(k, m).grouped(groups_of(r)).transposed(), rows<bf16>(k, n).grouped(groups_of(r)),
              rows<bf16>(m, n, count))
PLANS_FEATURE(integers, rows<int8_t>(m, k, count), rows<int8_t>(k, n, count), rows<int32_t>(m, n, count))
PLANS_FEATURE(gathered_fp8, rows<e4m3>(m, k).gathered<int>(nullptr, m).grouped(groups_of(r)), cols<e4m3>(k, n, count),
              rows<bf16>(m, n).grouped(groups_of(r)))
PLANS_FEATURE(quantized, tg::scaled<1, 128>(rows<e4m3>(m, k), rows<float>(m, blocks_of(k))), cols<e4m3>(k, n),
              tg::autoscaled<1, 128>(rows<e4m3>(m, n), rows<float>(m, blocks_of(n))))
PLANS_FEATURE(four_bits, rows<bf16>(m, k, count), tg::scaled<128, 1>(rows<tg::u4>(k, n), rows<bf16>(blocks_of(k), n)),
              rows<bf16>(m, n, count))
PLANS_FEATURE(widened, tg::scaled<1, tg::whole>(rows<e4m3>(m, k), rows<float>(m, 1)),
              tg::scaled<128, 1>(cols<tg::s4>(k, n), rows<bf16>(blocks_of(k), n)), rows<bf16>(m, n))
// clang-format on

#undef PLANS_FEATURE

struct Feature {
  const char* name;
  tg::Plan (*plan)(const Request& request);
};

// Every feature, planned by automatic choice.
const std::vector<Feature>& features();

// The plan in words, up to where it says why no other was taken.
inline std::string what_runs(const tg::Plan& plan) {
  const std::string words = plan.describe();
  return words.substr(0, std::min(words.find("; native math, because"), words.find("; a faster kernel")));
}

// A policy that automatic choice gave for a seed's request, and the same call with that policy.
struct Pinned {
  int feature;
  uint64_t seed;
  tg::Plan (*plan)(const Request& request);
};

// pin.cpp writes its definition.
const std::vector<Pinned>& pinned_plans();

}  // namespace plans
