#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::gelu_and_its_input(const support::Product& bare, const FusedOutputs& outputs) {
  using namespace tilegemm;
  using namespace epilogue;
  return gemm(a_of(bare), b_of(bare), output_at(outputs.result, bare.c.rows, bare.c.cols), bare.options,
              chain(col_bias(b_of(bare).data()), store(output_at(outputs.saved, bare.c.rows, bare.c.cols)), Gelu{}));
}
