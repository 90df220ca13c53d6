#include <tilegemm/narrow.cuh>

#include "calls.hpp"

tilegemm::Status bench::gelu_to_fp8(const support::Product& bare, const FusedOutputs& outputs) {
  using namespace tilegemm;
  const auto [m, n] = std::pair(bare.c.rows, bare.c.cols);
  return gemm(a_of(bare), b_of(bare),
              autoscaled<1, 128>(row_major(static_cast<__nv_fp8_e4m3*>(outputs.result), m, n),
                                 row_major(static_cast<float*>(outputs.saved), m, (n + 127) / 128)),
              bare.options, epilogue::Gelu{});
}
