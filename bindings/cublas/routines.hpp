// The level-3 routines as steps. docs/drop-in.md lists them.
#pragma once

#include <cublas_v2.h>

#include "call.hpp"

namespace drop_in {

// A column-major matrix as a routine is given it.
struct Given {
  const void* data;
  int32_t type;
  int64_t ld;
  int64_t stride = 0;
  bool is_array = false;  // of pointers
};

struct Sizes {
  int64_t m;
  int64_t n;
  int64_t k = 0;
  int64_t batches = 1;
};

inline double terms_of(Sizes s) {
  return static_cast<double>(s.m) * static_cast<double>(s.n) * static_cast<double>(s.k) *
         static_cast<double>(s.batches);
}

struct Triangle {
  cublasSideMode_t side;
  cublasFillMode_t fill;
  cublasOperation_t op;
  cublasDiagType_t diagonal;
  Given a;
};

enum class Update { symmetric, hermitian, symmetric_both_ways, hermitian_both_ways };

// Gives TILEGEMM_NONE for a type that is not served.
int32_t type_of(cudaDataType type);

// Refuses what a compute type does not allow or would have done faster, and returns the type of alpha and beta.
int32_t factor_type_for(Call& call, int compute, int32_t a, int32_t b, int32_t c);

Factor factor_at(Call& call, const void* pointer, int32_t type, bool is_on_device);

tilegemm_matrix transposed(tilegemm_matrix matrix);
tilegemm_matrix with_op(Call& call, cublasOperation_t op, const tilegemm_matrix& matrix);

void add_gemm(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Sizes sizes, const Factor& alpha, Given a,
              Given b, const Factor& beta, Given c);
// The matrices are pointer arrays.
void add_to_list(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Sizes sizes, double alpha, Given a,
                 Given b, double beta, Given c);
void add_symm(Call& call, bool hermitian, cublasSideMode_t side, cublasFillMode_t fill, Sizes sizes,
              const Factor& alpha, Given a, Given b, const Factor& beta, Given c);
void add_update(Call& call, Update update, cublasFillMode_t fill, cublasOperation_t op, Sizes sizes,
                const Factor& alpha, Given a, Given b, const Factor& beta, Given c);
void add_trsm(Call& call, const Triangle& triangle, Sizes sizes, const Factor& alpha, Given b);
void add_trmm(Call& call, const Triangle& triangle, Sizes sizes, const Factor& alpha, Given b, Given c);

}  // namespace drop_in
