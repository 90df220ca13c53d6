// The triangular BLAS routines, from the headers alone.
#include <cublas_v2.h>

#include <tilegemm/blas.cuh>

#include "program.hpp"

void check_triangular_blas(double* memory) {
  using namespace tg::blas;
  const double* const a = memory;
  const double* const b = memory + 4;
  double* const c = memory + 8;
  const auto gives = [&](const tg::Status& status, double first, double second, double third, double fourth) {
    return status.ok() && cudaDeviceSynchronize() == cudaSuccess && holds(c, first, second, third, fourth);
  };
  EXPECT(gives(syrk(nullptr, Fill::lower, Op::n, 2, 2, 1, a, 2, 0, c, 2), 10, 14, 0, 20));
  EXPECT(gives(syrkx(nullptr, CUBLAS_FILL_MODE_UPPER, Op::t, 2, 2, 1, a, 2, b, 2, 0, c, 2), 17, 14, 23, 53));
  EXPECT(
      gives(trmm(nullptr, Side::left, Fill::upper, Op::n, Diag::non_unit, 2, 2, 1, a, 2, b, 2, c, 2), 23, 24, 31, 32));
  EXPECT(gives(trmm(nullptr, Side::right, Fill::lower, Op::n, Diag::unit, 2, 2, 1, a, 2, b, 2, c, 2), 19, 22, 7, 8));
  EXPECT(gives(trmm(nullptr, CUBLAS_SIDE_LEFT, Fill::lower, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, 2, 2, 1, a, 2, b, 2, c, 2),
               17, 6, 23, 8));
}
