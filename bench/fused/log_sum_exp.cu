#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::log_sum_exp(const support::Product& bare, const FusedOutputs& outputs) {
  using namespace tilegemm;
  using namespace epilogue;
  return gemm(a_of(bare), b_of(bare), discard(bare.c.rows, bare.c.cols), bare.options,
              reduce_rows(LogSumExp{}, static_cast<float*>(outputs.result)));
}
