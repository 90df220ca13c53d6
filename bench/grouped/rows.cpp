#include "rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "race.hpp"
#include "support/vector.hpp"

namespace bench {
namespace {

using namespace support;
using Fp8 = __nv_fp8_e4m3;
using bf16 = __nv_bfloat16;

// Deals the rows to groups with log-normal odds. If `is_skewed`, the first group gets about nineteen in twenty.
std::vector<int> dealt_ends(Sizes s, int dealt, bool is_skewed) {
  std::mt19937_64 generator(s.m + s.n);
  std::lognormal_distribution<double> odds(0, 0.7);
  std::discrete_distribution<size_t> group(s.batches, 0, 1, [&](double place) {
    const auto groups = static_cast<double>(s.batches);
    return is_skewed && place * groups < 1 ? 25 * groups : odds(generator);
  });
  std::vector<int> ends(s.batches);
  for (int64_t row = 0; row < s.m; row += dealt)
    ends[group(generator)] += static_cast<int>(std::min<int64_t>(dealt, s.m - row));
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return ends;
}

template <class T>
std::vector<double> fetch_line(void* memory, int64_t first, int64_t count, int64_t stride = 1) {
  std::vector<T> values(count);
  if (count > 0) {
    require(cudaMemcpy2D(values.data(), sizeof(T), static_cast<T*>(memory) + first, stride * sizeof(T), sizeof(T),
                         count, cudaMemcpyDefault));
  }
  std::vector<double> wide(count);
  std::ranges::transform(values, wide.begin(), [](T x) { return static_cast<float>(x); });
  return wide;
}

// Checks one random entry against a sum in double.
void check_entry(const GroupedRow& row, const GroupedProduct& p, const std::vector<int>& ends,
                 const std::vector<int>& tokens, Random& random) {
  const int64_t i = random.below(p.m);
  const int64_t j = random.below(p.n);
  const int64_t group = std::ranges::upper_bound(ends, i) - ends.begin();
  const int64_t weights = (group * p.n + j) * p.k;
  std::vector<double> left, right;
  double found = fetch_line<bf16>(p.y, i * p.n + j, 1)[0];
  if (row.call == weight_gradient) {
    const int64_t first = group == 0 ? 0 : ends[group - 1];
    const int64_t along = random.below(p.k);
    left = fetch_line<bf16>(p.y, first * p.n + j, ends[group] - first, p.n);
    right = fetch_line<bf16>(p.x, first * p.k + along, ends[group] - first, p.k);
    found = fetch_line<bf16>(p.w, weights + along, 1)[0];
  } else if (row.call == fp8_forward) {
    left = fetch_line<Fp8>(p.x, i * p.k, p.k);
    right = fetch_line<Fp8>(p.w, weights, p.k);
    const std::vector<double> of_x = fetch_line<float>(p.x_scales, i, p.blocks_of_k(), p.m);
    const std::vector<double> of_w =
        fetch_line<float>(p.w_scales, (group * p.blocks_of_n() + j / 128) * p.blocks_of_k(), p.blocks_of_k());
    for (int64_t k = 0; k < p.k; ++k) left[k] *= of_x[k / 128] * of_w[k / 128];
  } else {
    left = fetch_line<bf16>(p.x, (row.call == forward ? i : tokens[i]) * p.k, p.k);
    right = fetch_line<bf16>(p.w, weights, p.k);
  }
  double sum = 0;
  double squares = 0;
  for (size_t k = 0; k < left.size(); ++k) {
    sum += left[k] * right[k];
    squares += std::pow(left[k] * right[k], 2);
  }
  if (!(std::abs(found - sum) <= 0x1p-7 * (std::abs(sum) + std::sqrt(squares))))
    throw std::runtime_error("an entry is " + std::to_string(found) + " and not " + std::to_string(sum));
}

}  // namespace

std::vector<GroupedRow> grouped_rows(uint64_t seed) {
  Random random(seed);
  std::vector<GroupedRow> all;
  const auto add = [&](const char* name, Sizes s, double must, decltype(GroupedRow::call) call, int dealt = 8,
                       bool is_skewed = false) {
    const Workload workload{
        "grouped/" + std::to_string(s.batches) + " groups, " + name + " " + size_name({s.m, s.n, s.k}), Element::bf16,
        "NTN"_form, s, must};
    all.push_back({workload, call, dealt, is_skewed});
    if (must == 0) return;
    for (const Workload& neighbour : neighbours_of(workload, random))
      all.push_back({neighbour, call, dealt, is_skewed});
  };
  constexpr Sizes up{65536, 1536, 2048, 128};
  for (const auto& [s, forwards, backwards] :
       {std::tuple{Sizes{32768, 4096, 4096, 8}, 0.95, 0.95}, {up, 0.70, 0.66}, {{65536, 2048, 768, 128}, 0.73, 0.70}}) {
    add("forward", s, forwards, forward);
    add("weight gradient", s, backwards, weight_gradient);
  }
  add("gathered", up, 0.75, gathered_forward);
  add("FP8 in blocks", up, 1.05, fp8_forward);
  add("decode", {512, up.n, up.k, 128}, 0.88, forward, 1);
  add("skewed, forward", {8192, 4096, 2048, 32}, 0.75, forward, 8, true);
  add("skewed, forward", {65536, 1536, 2048, 128}, 0.75, forward, 8, true);
  add("skewed, weight gradient", {65536, 1024, 1024, 16}, 0.75, weight_gradient, 8, true);
  add("any sizes, forward", up, 0, forward, 1);
  add("any sizes, weight gradient", up, 0, weight_gradient, 1);
  add("forward", {10 * up.m, up.n, up.k, 128}, 0, forward);
  add("forward", {10 * up.m, up.n, up.k, 1280}, 0, forward);
  add("gathered", {10 * up.m, up.n, up.k, 128}, 0, gathered_forward);
  return all;
}

Measurement measure(const GroupedRow& row) {
  const Sizes& s = row.workload.sizes;
  Random random(1);
  const std::vector<int> ends = dealt_ends(s, row.dealt, row.is_skewed);
  std::vector<int> tokens(s.m);
  for (int& token : tokens) token = static_cast<int>(random.below(s.m));
  const Vector<int> device_ends(ends), device_tokens(tokens);

  std::vector<Buffer> buffers;
  const auto drawn = [&](int64_t words, Draw draw) {
    fill_memory(buffers.emplace_back(allocate(4 * words + 4, 0)).get(), 4 * words + 4, draw);
    return buffers.back().get();
  };
  const Draw entries = row.call == fp8_forward ? Draw::fp8 : Draw::bfloat16;
  GroupedProduct p{s.m, s.n, s.k, tg::groups(device_ends.data(), s.batches), device_tokens.data()};
  p.x = drawn(s.m * s.k / 2, entries);
  p.w = drawn(s.batches * s.n * s.k / 2, entries);
  p.y = drawn(s.m * s.n / 2, Draw::bfloat16);
  p.x_scales = drawn(s.m * p.blocks_of_k(), Draw::float_scales);
  p.w_scales = drawn(s.batches * p.blocks_of_n() * p.blocks_of_k(), Draw::float_scales);

  Product product =
      Runner{blank_product(Element::bf16, Element::bf16, "NTN"_form, tg::Math::native)}.product({s.m, s.n, s.k});
  product.poisoned = false;
  Trial dense(product);
  const Routine ours = [&](const Product& on) {
    p.options.stream = on.options.stream;
    if (const tg::Status status = row.call(p); !status.ok()) throw std::runtime_error(status.message());
  };
  ours(dense.product());
  for (int i = 0; i < 32; ++i) check_entry(row, p, ends, tokens, random);
  const Race race(dense.product(), true);
  if (s.m >= 8 * s.batches) {
    const std::vector<Time> times =
        race.run_chained_and_apart({ours, [](const Product& on) { cublas_gemm(on); }}, 0.05);
    return {times[0], times[1]};
  }
  // A decode step's peer is reading the weights of the groups that have rows.
  int64_t used = 0;
  for (size_t i = 0; i < ends.size(); ++i) used += ends[i] > (i == 0 ? 0 : ends[i - 1]) ? 1 : 0;
  return {{race.run({ours}, 0.05)[0]}, {static_cast<double>(2 * used * s.n * s.k) / 3.13e9}};
}

}  // namespace bench
