// The fused calls that the benchmark times. Each takes the inputs of a bare bfloat16 product, whose B is column-major.
#pragma once

#include <tilegemm/core/status.hpp>

#include "support/product.hpp"

namespace bench {

// Each of these buffers has room for the bare product's C.
struct FusedOutputs {
  void* result;
  void* saved;
};

using FusedCall = tilegemm::Status (*)(const support::Product& bare, const FusedOutputs& outputs);

// The gate's weights are the first half of B's columns.
tilegemm::Status swiglu(const support::Product& bare, const FusedOutputs& outputs);
// The bias of this and the next is the first n elements of B.
tilegemm::Status gelu_and_its_input(const support::Product& bare, const FusedOutputs& outputs);
tilegemm::Status arg_min(const support::Product& bare, const FusedOutputs& outputs);
// `saved` gets a scale for each 128 entries of a row.
tilegemm::Status gelu_to_fp8(const support::Product& bare, const FusedOutputs& outputs);
tilegemm::Status log_sum_exp(const support::Product& bare, const FusedOutputs& outputs);
// These two are on BlockGemm. Both layers have B for their weights, and a ReLU lies between them.
tilegemm::Status own_kernel(const support::Product& bare, const FusedOutputs& outputs);
tilegemm::Status both_layers(const support::Product& bare, const FusedOutputs& outputs);

inline auto a_of(const support::Product& p) { return p.a.view<__nv_bfloat16, tilegemm::Layout::row_major>(); }
inline auto b_of(const support::Product& p) { return p.b.view<__nv_bfloat16, tilegemm::Layout::col_major>(); }

inline auto output_at(void* memory, std::int64_t rows, std::int64_t cols) {
  return tilegemm::row_major(static_cast<__nv_bfloat16*>(memory), rows, cols);
}

}  // namespace bench
