#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::swiglu(const support::Product& bare, const FusedOutputs& outputs) {
  using namespace tilegemm;
  using namespace epilogue;
  const auto [k, half] = std::pair(bare.b.rows, bare.b.cols / 2);
  return gemm(a_of(bare), interleaved(b_of(bare).block(0, 0, k, half), b_of(bare).block(0, half, k, half)),
              output_at(outputs.result, bare.c.rows, half), bare.options, SwiGlu{});
}
