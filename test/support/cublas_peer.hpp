// cuBLAS's way of computing a product: the benchmark's peer, and an oracle for tests.
#pragma once

#include <functional>
#include <vector>

#include "product.hpp"

namespace support {

// Enqueues a product of one fixed shape on product.options.stream.
using Routine = std::function<void(const Product&)>;

// The plain call, which ignores masks. It allows TF32 only for Math::tf32.
void cublas_gemm(const Product& product);

// Calls cuBLAS's own cublasGemmEx, past the preloaded drop-in. Throws if the drop-in is not preloaded.
void cublas_gemm_past_drop_in(const Product& product);

// The plain call again, but its partial sums are never rounded to 16 bits.
void cublas_gemm_with_float_sums(const Product& product);

// Float, row-major A and C. For syrk, B must be the transpose of A.
void cublas_trmm(const Product& product);
void cublas_syrk(const Product& product);

// cuBLASLt's heuristic candidates, its favourite first. They fuse bias and GELU if the product does.
std::vector<Routine> cublaslt_candidates(const Product& product);

}  // namespace support
