// FP8 and INT8 products against cuBLASLt's, through the benchmark's calls.
#include <cmath>

#include "narrow/peers.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"

using namespace bench;
using namespace support;

namespace {

template <class Scheme>
void check_against(NarrowPeer peer) {
  using Out = typename decltype(Scheme::c({}))::element_type;
  constexpr bool exact = std::is_integral_v<Out>;
  Random random(1);
  for (int i = 0; i < 8; ++i) {
    std::vector<Buffer> buffers;
    const auto drawn = [&](int64_t bytes, Draw draw) {
      fill_memory(buffers.emplace_back(allocate(bytes, 0)).get(), bytes, draw);
      return buffers.back().get();
    };
    NarrowProduct p{16 * random.log_uniform(1, 128), 16 * random.log_uniform(1, 128), 128 * random.log_uniform(1, 32)};
    p.a = drawn(p.m * p.k, exact ? Draw::bytes : Draw::fp8);
    p.b = drawn(p.n * p.k, exact ? Draw::bytes : Draw::fp8);
    p.a_scales = drawn(4 * p.m * p.blocks(), Draw::float_scales);
    p.b_scales = drawn(4 * p.n * p.padded_blocks(), Draw::float_scales);
    const auto result_of = [&](const auto& run) {
      p.c = drawn(4 * p.m * p.n, Draw::bytes);
      run();
      return fetch(static_cast<Out*>(p.c), p.m * p.n);
    };
    const std::vector<Out> ours = result_of([&] { REQUIRE(multiply<Scheme>(p).ok()); });
    const std::vector<Out> theirs = result_of([&] { cublaslt_product(p, peer)(nullptr); });
    double difference = 0;
    double norm = 0;
    for (size_t j = 0; j < ours.size(); ++j) {
      difference += std::pow(static_cast<double>(ours[j]) - static_cast<double>(theirs[j]), 2);
      norm += std::pow(static_cast<double>(theirs[j]), 2);
    }
    CAPTURE(p.m, p.n, p.k);
    CHECK(std::sqrt(difference / norm) <= (exact ? 0 : 0x1p-9));
  }
}

}  // namespace

TEST_CASE("8-bit products agree with cuBLASLt's", "[narrow]") {
  check_against<ExactIntegers>(NarrowPeer::integers);
  if (CUDART_VERSION < 12090 || device_name().find(" H") == std::string::npos)
    return skip_test("cuBLASLt has these FP8 scales only on Hopper, from CUDA 12.9");
  check_against<OneScale>(NarrowPeer::one_scale);
  check_against<LineScales<__nv_fp8_e4m3>>(NarrowPeer::line_scales);
  check_against<BlockScales>(NarrowPeer::block_scales);
}
