#include "routines.hpp"

#include <algorithm>
#include <utility>

namespace drop_in {
namespace {

tilegemm_matrix matrix_of(Call& call, Given x, int64_t rows, int64_t cols, int64_t batches = 1) {
  // cuBLAS has its own rules for a matrix with no entries, and is quick with one.
  call.require(x.data != nullptr && rows > 0 && cols > 0 && batches > 0 && x.ld >= rows);
  tilegemm_matrix matrix = tilegemm_matrix_of(x.type, TILEGEMM_COL_MAJOR, x.data, rows, cols, x.ld);
  matrix.batch_count = batches;
  matrix.batch_stride = batches > 1 ? x.stride : 0;
  matrix.flags = x.is_array ? TILEGEMM_POINTER_ARRAY : 0;
  return matrix;
}

// op(X), which is rows x cols.
tilegemm_matrix operand_of(Call& call, cublasOperation_t op, Given x, int64_t rows, int64_t cols, int64_t batches = 1) {
  if (op != CUBLAS_OP_N) std::swap(rows, cols);
  return with_op(call, op, matrix_of(call, x, rows, cols, batches));
}

tilegemm_matrix half_of(Call& call, cublasFillMode_t fill, tilegemm_matrix matrix) {
  call.require(fill == CUBLAS_FILL_MODE_LOWER || fill == CUBLAS_FILL_MODE_UPPER);
  matrix.structure = fill == CUBLAS_FILL_MODE_LOWER ? TILEGEMM_LOWER : TILEGEMM_UPPER;
  return matrix;
}

// X * A is the transpose of a product from the left.
tilegemm_matrix from_left(Call& call, cublasSideMode_t side, const tilegemm_matrix& matrix) {
  call.require(side == CUBLAS_SIDE_LEFT || side == CUBLAS_SIDE_RIGHT);
  return side == CUBLAS_SIDE_LEFT ? matrix : transposed(matrix);
}

tilegemm_matrix triangle_of(Call& call, const Triangle& t, Sizes sizes) {
  call.require(t.diagonal == CUBLAS_DIAG_UNIT || t.diagonal == CUBLAS_DIAG_NON_UNIT);
  const int64_t order = t.side == CUBLAS_SIDE_LEFT ? sizes.m : sizes.n;
  tilegemm_matrix matrix = half_of(call, t.fill, matrix_of(call, t.a, order, order, sizes.batches));
  if (t.diagonal == CUBLAS_DIAG_UNIT) matrix.mask_option = TILEGEMM_UNIT_DIAGONAL;
  return from_left(call, t.side, with_op(call, t.op, matrix));
}

// An alpha in device memory takes steps of its own: a solve scales B before it divides, and a product its result.
void add_in_place(Call& call, Step::Kind kind, const tilegemm_matrix& a, const tilegemm_matrix& b,
                  const Factor& alpha) {
  if (alpha.on_device == nullptr) return call.add({kind, a, b, b, alpha});
  const bool solves = kind == Step::Kind::solve;
  if (solves) call.add({.kind = Step::Kind::scale, .c = b, .alpha = alpha});
  call.add({kind, a, b, b});
  call.add({.kind = solves ? Step::Kind::clear_if_zero : Step::Kind::scale, .c = b, .alpha = alpha});
}

}  // namespace

int32_t type_of(cudaDataType type) {
  // clang-format off
  switch (type) {
    case CUDA_R_16F:  return TILEGEMM_F16;
    case CUDA_R_16BF: return TILEGEMM_BF16;
    case CUDA_R_32F:  return TILEGEMM_F32;
    case CUDA_R_64F:  return TILEGEMM_F64;
    case CUDA_C_32F:  return TILEGEMM_C32;
    case CUDA_C_64F:  return TILEGEMM_C64;
    default:          return TILEGEMM_NONE;
  }
  // clang-format on
}

int32_t factor_type_for(Call& call, int compute, int32_t a, int32_t b, int32_t c) {
  call.require(a != TILEGEMM_NONE && a == b && (c == a || (is_16_bit(a) && c == TILEGEMM_F32)));
  // Programs that were written for CUDA 10 give a data type.
  switch (compute) {
    case CUDA_R_16F:
    case CUBLAS_COMPUTE_16F:
      call.require(c == TILEGEMM_F16);
      return TILEGEMM_F16;
    case CUDA_R_32F:
    case CUDA_C_32F:
    case CUBLAS_COMPUTE_32F:
      call.require(is_16_bit(a) || a == TILEGEMM_F32 || a == TILEGEMM_C32);
      return is_complex(a) ? TILEGEMM_C32 : TILEGEMM_F32;
    case CUDA_R_64F:
    case CUDA_C_64F:
    case CUBLAS_COMPUTE_64F:
      call.require(a == TILEGEMM_F64 || a == TILEGEMM_C64);
      return a;
    default:
      call.require(false, Verdict::other_math);
      return TILEGEMM_NONE;
  }
}

Factor factor_at(Call& call, const void* pointer, int32_t type, bool is_on_device) {
  call.require(pointer != nullptr);
  if (call.verdict != Verdict::served) return {};
  return is_on_device ? Factor{1, pointer, type} : Factor{number_at(pointer, type)};
}

tilegemm_matrix transposed(tilegemm_matrix matrix) {
  std::swap(matrix.rows, matrix.cols);
  matrix.layout = matrix.layout == TILEGEMM_ROW_MAJOR ? TILEGEMM_COL_MAJOR : TILEGEMM_ROW_MAJOR;
  if (matrix.structure != TILEGEMM_DENSE)
    matrix.structure = matrix.structure == TILEGEMM_LOWER ? TILEGEMM_UPPER : TILEGEMM_LOWER;
  return matrix;
}

tilegemm_matrix with_op(Call& call, cublasOperation_t op, const tilegemm_matrix& matrix) {
  call.require(op == CUBLAS_OP_N || op == CUBLAS_OP_T || op == CUBLAS_OP_C);
  tilegemm_matrix result = op == CUBLAS_OP_N ? matrix : transposed(matrix);
  if (op == CUBLAS_OP_C && is_complex(matrix.type)) result.flags ^= TILEGEMM_CONJUGATED;
  return result;
}

void add_gemm(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Sizes sizes, const Factor& alpha, Given a,
              Given b, const Factor& beta, Given c) {
  const auto [m, n, k, batches] = sizes;
  call.add({Step::Kind::product, operand_of(call, op_a, a, m, k, batches), operand_of(call, op_b, b, k, n, batches),
            matrix_of(call, c, m, n, batches), alpha, beta});
}

void add_to_list(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Sizes sizes, double alpha, Given a,
                 Given b, double beta, Given c) {
  const auto [m, n, k, batches] = sizes;
  const auto layout_of = [&](cublasOperation_t op, Given x, int64_t rows, int64_t cols) -> int32_t {
    call.require((op == CUBLAS_OP_N || op == CUBLAS_OP_T || op == CUBLAS_OP_C) &&
                 x.ld >= std::max<int64_t>(op == CUBLAS_OP_N ? rows : cols, 1));
    return op == CUBLAS_OP_N ? TILEGEMM_COL_MAJOR : TILEGEMM_ROW_MAJOR;
  };
  call.require(m >= 0 && n >= 0 && k >= 0 && batches >= 0);
  call.list.products.push_back({sizeof(tilegemm_product), m, n, k, a.data, b.data, const_cast<void*>(c.data), a.ld,
                                b.ld, c.ld, layout_of(op_a, a, m, k), layout_of(op_b, b, k, n),
                                layout_of(CUBLAS_OP_N, c, m, n), 1, batches, alpha, beta});
}

void add_symm(Call& call, bool hermitian, cublasSideMode_t side, cublasFillMode_t fill, Sizes sizes,
              const Factor& alpha, Given a, Given b, const Factor& beta, Given c) {
  const int64_t order = side == CUBLAS_SIDE_LEFT ? sizes.m : sizes.n;
  tilegemm_matrix square = half_of(call, fill, matrix_of(call, a, order, order));
  square.flags |= hermitian ? TILEGEMM_HERMITIAN : TILEGEMM_SYMMETRIC;
  const auto dense = [&](Given x) { return from_left(call, side, matrix_of(call, x, sizes.m, sizes.n)); };
  call.add({Step::Kind::product, from_left(call, side, square), dense(b), dense(c), alpha, beta});
}

void add_update(Call& call, Update update, cublasFillMode_t fill, cublasOperation_t op, Sizes sizes,
                const Factor& alpha, Given a, Given b, const Factor& beta, Given c) {
  const bool hermitian = update == Update::hermitian || update == Update::hermitian_both_ways;
  const cublasOperation_t adjoint = hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  call.require(op == CUBLAS_OP_N || op == adjoint || !is_complex(c.type));
  const tilegemm_matrix x = operand_of(call, op, a, sizes.n, sizes.k);
  const tilegemm_matrix y = operand_of(call, op, b, sizes.n, sizes.k);
  const tilegemm_matrix half = half_of(call, fill, matrix_of(call, c, sizes.n, sizes.n));
  call.add({Step::Kind::product, x, with_op(call, adjoint, y), half, alpha, beta});
  if (update == Update::symmetric_both_ways || update == Update::hermitian_both_ways)
    call.add({Step::Kind::product, y, with_op(call, adjoint, x), half, hermitian ? alpha.conjugate() : alpha, {1}});
  if (hermitian)
    call.add({.kind = Step::Kind::keep_real_part,
              .c = tilegemm_matrix_of(c.type, TILEGEMM_ROW_MAJOR, c.data, sizes.n, 1, c.ld + 1)});
}

void add_trsm(Call& call, const Triangle& triangle, Sizes sizes, const Factor& alpha, Given b) {
  add_in_place(call, Step::Kind::solve, triangle_of(call, triangle, sizes),
               from_left(call, triangle.side, matrix_of(call, b, sizes.m, sizes.n, sizes.batches)), alpha);
}

void add_trmm(Call& call, const Triangle& triangle, Sizes sizes, const Factor& alpha, Given b, Given c) {
  const auto dense = [&](Given x) { return from_left(call, triangle.side, matrix_of(call, x, sizes.m, sizes.n)); };
  const tilegemm_matrix a = triangle_of(call, triangle, sizes);
  if (b.data == c.data && b.ld == c.ld) return add_in_place(call, Step::Kind::multiply_in_place, a, dense(b), alpha);
  call.add({Step::Kind::product, a, dense(b), dense(c), alpha});
}

}  // namespace drop_in
