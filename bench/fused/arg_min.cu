#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::arg_min(const support::Product& bare, const FusedOutputs& outputs) {
  using namespace tilegemm;
  using namespace epilogue;
  return gemm(a_of(bare), b_of(bare), discard(bare.c.rows, bare.c.cols), bare.options,
              chain(col_bias(b_of(bare).data()), reduce_rows(ArgMin{}, static_cast<std::int64_t*>(outputs.result))));
}
