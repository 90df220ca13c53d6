// cuBLASLt's descriptors, and the kernels that its heuristic offers.
#pragma once

#include <cublasLt.h>

#include <functional>
#include <memory>
#include <vector>

namespace support {

void require(cublasStatus_t status);

using LtLayout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
LtLayout lt_layout(cudaDataType type, std::int64_t rows, std::int64_t cols, std::int64_t ld);

using LtKernel = std::function<void(const void* alpha, const void* a, const void* b, const void* beta, void* c,
                                    cudaStream_t stream)>;

class LtMatmul {
 public:
  LtMatmul(cublasComputeType_t compute, cudaDataType scalars);

  void set(cublasLtMatmulDescAttributes_t attribute, auto value) const {
    require(
        cublasLtMatmulDescSetAttribute(descriptor_.get(), attribute, static_cast<const void*>(&value), sizeof value));
  }

  // The heuristic's favourite comes first.
  [[nodiscard]] std::vector<LtKernel> candidates(const LtLayout& a, const LtLayout& b, const LtLayout& c) const;

 private:
  std::shared_ptr<cublasLtMatmulDescOpaque_t> descriptor_;
};

}  // namespace support
