#include "rows.hpp"

#include <cmath>
#include <tilegemm/testing/scaled_reference.hpp>

#include "race.hpp"

namespace bench {
namespace {

using namespace support;
using tg::detail::scaled_entry;

void require(const tg::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
constexpr Draw draw_for = sizeof(T) == 2                     ? Draw::bfloat16
                          : std::is_same_v<T, __nv_fp8_e4m3> ? Draw::fp8
                                                             : Draw::bytes;

// One product's memory, with room for any scheme.
class Layer {
 public:
  template <class Scheme>
  Layer(Scheme /*scheme*/, Sizes s) : product{s.m, s.n, s.k} {
    using A = tg::detail::ValueOf<decltype(Scheme::a(product))>;
    using B = tg::detail::ValueOf<decltype(Scheme::b(product))>;
    constexpr bool four_bits = tg::detail::packed_elements<B> == 2;
    add(&NarrowProduct::a, s.m * s.k * tg::detail::bytes_of<A>, draw_for<A>);
    add(&NarrowProduct::b, s.n * s.k / (four_bits ? 2 : 1), draw_for<B>);
    add(&NarrowProduct::c, 4 * s.m * (s.n == 0 ? s.k / 2 : s.n), Draw::bfloat16);
    add(&NarrowProduct::a_scales, 4 * s.m * product.blocks(), Draw::float_scales);
    add(&NarrowProduct::b_scales, 4 * s.n * product.padded_blocks(),
        four_bits ? Draw::bfloat16_scales : Draw::float_scales);
    add(&NarrowProduct::zeros, four_bits ? 2 * s.n * product.blocks() : 0, Draw::zero_points);
  }

  // Copies the product to the host. The result points into `copies`.
  NarrowProduct fetched(std::vector<std::vector<char>>& copies) const {
    NarrowProduct host = product;
    for (const Part& part : parts_)
      host.*part.member = copies.emplace_back(fetch(static_cast<char*>(part.memory.get()), part.bytes)).data();
    return host;
  }

  NarrowProduct product;

 private:
  struct Part {
    void* NarrowProduct::* member;
    int64_t bytes;
    Buffer memory;
  };

  void add(void* NarrowProduct::* member, int64_t bytes, Draw draw) {
    bytes = tg::detail::round_up<int64_t>(bytes + 1, 4);
    product.*member = parts_.emplace_back(Part{member, bytes, allocate(bytes, 0)}).memory.get();
    fill_memory(product.*member, bytes, draw);
  }

  std::vector<Part> parts_;
};

// Random entries of C against the dequantised inputs. Returns them.
template <class Scheme>
std::vector<double> checked_entries(const Layer& layer) {
  std::vector<std::vector<char>> copies;
  const NarrowProduct p = layer.fetched(copies);
  const auto [a, b, c] = std::tuple(Scheme::a(p), Scheme::b(p), Scheme::c(p));
  constexpr double share = std::is_same_v<Scheme, ExactIntegers> ? 0 : 0x1p-7;
  Random random(1);
  std::vector<double> entries;
  for (int i = 0; i < 64; ++i) {
    const tg::Coord at{i == 0 ? p.m - 1 : random.below(p.m), i == 0 ? p.n - 1 : random.below(p.n), 0};
    double sum = 0;
    double squares = 0;
    for (int64_t k = 0; k < p.k; ++k) {
      const double term = p.options.alpha * scaled_entry(a, {at.row, k, 0}) * scaled_entry(b, {k, at.col, 0});
      sum += term;
      squares += term * term;
    }
    if (!(std::abs(entries.emplace_back(scaled_entry(c, at)) - sum) <= share * (std::abs(sum) + std::sqrt(squares))))
      throw std::runtime_error("an entry is " + std::to_string(entries.back()) + " and not " + std::to_string(sum));
  }
  return entries;
}

Trial bfloat16_trial(Sizes sizes) {
  Product product = Runner{blank_product(Element::bf16, Element::bf16, "NTN"_form, tg::Math::native)}.product(sizes);
  product.poisoned = false;
  return Trial(product);
}

template <class Scheme>
Measurement measure_product(const NarrowRow& row) {
  const std::vector<Sizes> all = products_of(row.workload);
  const bool is_chain = all.size() > 1;
  std::vector<Layer> layers;
  std::vector<Trial> wide;
  for (const Sizes sizes : all) {
    NarrowProduct& p = layers.emplace_back(Scheme{}, sizes).product;
    Product& bare = wide.emplace_back(bfloat16_trial(sizes)).product();
    if (is_chain) p.options.alpha = bare.options.alpha = 1.0 / 32;
    require(multiply<Scheme>(p));
    if (layers.size() <= 4) checked_entries<Scheme>(layers.back());
    if (layers.size() == 1) continue;
    p.a = layers.rbegin()[1].product.c;
    bare.a.buffer = wide.rbegin()[1].product().c.buffer;
  }
  std::vector<Routine> routines{[&](const Product& on) {
                                  for (Layer& layer : layers) {
                                    layer.product.options.stream = on.options.stream;
                                    require(multiply<Scheme>(layer.product));
                                  }
                                },
                                [&](const Product& on) {
                                  for (Trial& trial : wide) {
                                    trial.product().options.stream = on.options.stream;
                                    cublas_gemm(trial.product());
                                  }
                                }};
  if (row.peer != NarrowPeer::bfloat16) {
    const auto peer = cublaslt_product(layers[0].product, row.peer);
    // Both must follow from the same inputs. Beside integers it is only reported.
    peer(nullptr);
    checked_entries<Scheme>(layers[0]);
    routines.resize(row.peer == NarrowPeer::integers ? 2 : 1);
    routines.emplace_back([peer](const Product& on) { peer(on.options.stream); });
  }
  const Race race(wide[0].product(), true);
  if (is_chain) {
    std::ignore = race.run(routines, 0, 1);
    const std::vector<double> times = race.run(routines, 1, 31);
    return {{times[0] / decode_layers}, {times[1] / decode_layers}};
  }
  const std::vector<Time> times = race.run_chained_and_apart(routines, 0.05);
  return {times[0], times[1], times.size() > 2 ? times[2].chained : 0};
}

Measurement measure_quantizing(const NarrowRow& row) {
  const Sizes& s = row.workload.sizes;
  Layer layer(BlockScales{}, {s.m, 0, s.k});
  const Routine ours = [&](const Product& on) {
    layer.product.options.stream = on.options.stream;
    require(quantize_a(layer.product));
  };
  const double ms = Race(bfloat16_trial({8, 8, 8}).product(), true).run({ours}, 0.05)[0];
  std::vector<std::vector<char>> copies;
  const NarrowProduct p = layer.fetched(copies);
  for (int64_t i = s.m * s.k - 1; i >= 0; i -= 100003) {
    const tg::Coord at{i / s.k, i % s.k, 0};
    const double x = scaled_entry(rows_at<__nv_bfloat16>(p.c, s.m, s.k), at);
    if (!(std::abs(scaled_entry(BlockScales::a(p), at) - x) <= std::abs(x) / 16 + 0x1p-18))
      throw std::runtime_error("an entry is wrong");
  }
  const double floor_ms = static_cast<double>(s.m * (3 * s.k + 4 * p.blocks())) / 3.04e9;
  return {{ms}, {floor_ms}, 0, floor_ms};
}

}  // namespace

std::vector<NarrowRow> narrow_rows(uint64_t seed) {
  using enum NarrowPeer;
  Random random(seed);
  std::vector<NarrowRow> all;
  const auto add = [&](const std::string& name, Sizes s, double must, NarrowPeer peer,
                       Measurement (*measure)(const NarrowRow&)) {
    Workload workload{"narrow/" + name + " " + size_name(s), Element::bf16, "NTN"_form, s, must};
    workload.decode_chain = name.ends_with("chain");
    all.push_back({workload, peer, measure});
    for (const Workload& neighbour : neighbours_of(workload, random)) all.push_back({neighbour, peer, measure});
  };
  const auto fp8_lines = measure_product<LineScales<__nv_fp8_e4m3>>;
  for (const int64_t side : {4096, 8192}) {
    const Sizes cube{side, side, side};
    add("FP8, one scale", cube, 0.95, one_scale, measure_product<OneScale>);
    add("FP8, row x column", cube, 0.95, line_scales, fp8_lines);
    add("INT8 to int32", cube, 1.6, integers, measure_product<ExactIntegers>);
    add("INT8, row x column", cube, 1.6, bfloat16, measure_product<LineScales<int8_t>>);
  }
  for (const Sizes sizes : {Sizes{4096, 4096, 4096}, Sizes{4096, 7168, 2048}})
    add("FP8 in blocks", sizes, 0.97, block_scales, measure_product<BlockScales>);
  add("FP8, row x column", {16, 28672, 8192}, 1.05, line_scales, fp8_lines);
  add("FP8 NN", {4096, 4096, 4096}, 1.3, bfloat16, measure_product<RowMajorB>);
  const auto symmetric = measure_product<FourBits<false>>;
  for (const auto& [m, must] : {std::pair{1, 3.0}, {8, 3.0}, {16, 2.7}, {64, 2.0}})
    add("s4", {m, 28672, 8192}, must, bfloat16, symmetric);
  add("s4", {4096, 8192, 8192}, 0.75, bfloat16, symmetric);
  for (const int m : {1, 8}) {
    add("u4 with zero points", {m, 28672, 8192}, 2.6, bfloat16, measure_product<FourBits<true>>);
    add("s4 decode chain", {m, 14336, 4096}, 2.3, bfloat16, symmetric);
  }
  for (const Sizes sizes : {Sizes{1, 4096, 4096}, Sizes{65536, 32, 128}})
    add("FP8, one scale", sizes, 0.95, one_scale, measure_product<OneScale>);
  for (const Sizes sizes : {Sizes{65536, 32, 128}, Sizes{8192, 8192, 128}, Sizes{1024, 1024, 1024}})
    add("s4", sizes, 0.8, bfloat16, symmetric);
  add("FP8 x s4", {4096, 8192, 8192}, 1.2, bfloat16, measure_product<Fp8TimesFourBits>);
  add("FP8 x s4", {64, 28672, 8192}, 2.4, bfloat16, measure_product<Fp8TimesFourBits>);
  add("quantize", {16384, 1, 8192}, 0.8, roofline, measure_quantizing);
  return all;
}

}  // namespace bench
