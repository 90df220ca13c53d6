#include "rows.hpp"

#include <cuda_fp8.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "race.hpp"

namespace bench {
namespace {

using namespace support;
using Values = std::vector<double>;

template <class T = __nv_bfloat16>
Values fetch_values(const void* memory, int64_t first, int64_t count) {
  Values values;
  for (const T x : fetch(static_cast<const T*>(memory) + first, count))
    values.push_back(tg::detail::convert<double>(x));
  return values;
}

// One row of the outputs must follow from that row of the peer's C, which has been rounded to bfloat16.
void check_row(FusedCall call, const Product& bare, const FusedOutputs& outputs, int64_t row) {
  const int64_t n = bare.c.cols;
  Values x = fetch_values(bare.c.buffer, row * n, n);
  const auto expect = [&](const Values& found, const Values& expected, double share = 0x1p-6) {
    const double size = std::abs(std::ranges::max(expected, {}, [](double value) { return std::abs(value); }));
    if (!std::ranges::equal(found, expected, [&](double a, double b) { return std::abs(a - b) <= share * size; }))
      throw std::runtime_error("row " + std::to_string(row) + " is wrong");
  };
  if (call == gelu_and_its_input || call == arg_min)
    std::ranges::transform(x, fetch_values(bare.b.buffer, 0, n), x.begin(), std::plus{});

  if (call == arg_min) {
    const int64_t index = fetch(static_cast<const int64_t*>(outputs.result) + row, 1)[0];
    return expect({x.at(index)}, {std::ranges::min(x)});
  }
  if (call == log_sum_exp) {
    double sum = 0;
    for (const double value : x) sum += std::exp(value);
    return expect(fetch_values<float>(outputs.result, row, 1), {std::log(sum)}, 0x1p-12);
  }
  const auto gelu = [](double value) { return value * std::erfc(-value / std::sqrt(2)) / 2; };
  if (call == gelu_to_fp8) {
    const int64_t blocks = (n + 127) / 128;
    const Values scales = fetch_values<float>(outputs.saved, row * blocks, blocks);
    Values found;
    for (const __nv_fp8_e4m3 code : fetch(static_cast<const __nv_fp8_e4m3*>(outputs.result) + row * n, n))
      found.push_back(static_cast<float>(code) * scales[found.size() / 128]);
    std::ranges::transform(x, x.begin(), gelu);
    return expect(found, x, 0x1p-4);
  }
  if (call == swiglu) {
    for (int64_t j = 0; j < n / 2; ++j) x[j] *= x[n / 2 + j] / (1 + std::exp(-x[j]));
    x.resize(n / 2);
  } else if (call == gelu_and_its_input) {
    expect(fetch_values(outputs.saved, row * n, n), x);
    std::ranges::transform(x, x.begin(), gelu);
  } else if (call == both_layers) {
    const Values hidden = std::exchange(x, Values(n));
    const Values weights = fetch_values(bare.b.buffer, 0, n * n);
    for (int64_t i = 0; i < n * n; ++i) x[i / n] += std::max(hidden[i % n], 0.0) * weights[i];
  }
  expect(fetch_values(outputs.result, row * std::ssize(x), std::ssize(x)), x);
}

}  // namespace

std::vector<FusedRow> fused_rows(uint64_t seed) {
  const auto row = [](const char* name, Sizes sizes, double must, FusedCall call) {
    return FusedRow{{std::string("fused/") + name, Element::bf16, "NTN"_form, sizes, must}, call};
  };
  const FusedRow rows[] = {
      row("SwiGLU, large", {8192, 28672, 4096}, 0.96, swiglu),
      row("SwiGLU, small", {16384, 4096, 1024}, 0.96, swiglu),
      row("bias + GELU, storing its input", {8192, 14336, 4096}, 0.92, gelu_and_its_input),
      row("GELU to FP8, computing its scales", {8192, 14336, 4096}, 0.92, gelu_to_fp8),
      row("ArgMin of rows", {1048576, 4096, 128}, 1.5, arg_min),
      row("LogSumExp of rows", {8192, 128256, 4096}, 0.95, log_sum_exp),
      row("a kernel on BlockGemm", {4096, 4096, 4096}, 0.65, own_kernel),
      row("two layers on BlockGemm", {1048576, 128, 128}, 1.5, both_layers),
  };
  Random random(seed);
  std::vector<FusedRow> all;
  for (const FusedRow& fixed : rows) {
    all.push_back(fixed);
    for (const Workload& neighbour : neighbours_of(fixed.workload, random)) all.push_back({neighbour, fixed.call});
  }
  return all;
}

Measurement measure(const FusedRow& row) {
  const Workload& workload = row.workload;
  Product product =
      Runner{blank_product(workload.element, workload.element, workload.form, workload.math)}.product(workload.sizes);
  // Activations should see values of about 1. The kernels on BlockGemm have no alpha.
  if (row.call != own_kernel && row.call != both_layers) product.options.alpha = 3 / std::sqrt(workload.sizes.k);
  Trial trial(product);
  const Product& bare = trial.product();
  const int64_t bytes = bare.c.buffer_size() * bare.c.element_bytes();
  const Buffer result = allocate(bytes, 0xFF);
  const Buffer saved = allocate(bytes, 0xFF);
  const FusedOutputs outputs{result.get(), saved.get()};

  const Routine ours = [&](const Product& p) {
    if (const tg::Status status = row.call(p, outputs); !status.ok()) throw std::runtime_error(status.message());
  };
  const Routine peer = [&](Product p) {
    cublas_gemm(p);
    if (row.call != both_layers) return;
    p.a.buffer = std::exchange(p.c.buffer, outputs.saved);
    cublas_gemm(p);
  };
  ours(bare);
  peer(bare);
  constexpr int64_t checked_rows = 32;
  for (int64_t i = 0; i < checked_rows; ++i)
    check_row(row.call, bare, outputs, i * (bare.c.rows - 1) / (checked_rows - 1));
  const std::vector<Time> times = Race(bare, true).run_chained_and_apart({ours, peer}, 0.05);
  return {times[0], times[1]};
}

}  // namespace bench
