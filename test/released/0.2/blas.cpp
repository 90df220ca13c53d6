// The BLAS routines of release 0.2.0, from a host compiler and tilegemm::compiled.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <tilegemm/blas.cuh>

#include "program.hpp"

// By columns, A is (1 3; 2 4) and B is (5 7; 6 8).
void check_blas(double* memory) {
  using namespace tg::blas;
  double* const a = memory;
  double* const b = memory + 4;
  double* const c = memory + 8;
  const auto gives = [&](const tg::Status& status, std::initializer_list<double> expected) {
    const bool right = status.ok() && cudaDeviceSynchronize() == cudaSuccess && holds(c, expected);
    std::copy_n(b, 4, c);
    return right;
  };
  EXPECT(gives(symm(nullptr, Side::left, Fill::lower, 2, 2, 1, a, 2, b, 2, 0, c, 2), {17, 34, 23, 46}));
  EXPECT(gives(hemm(nullptr, Side::right, Fill::upper, 2, 2, 1, a, 2, b, 2, 0, c, 2), {26, 30, 43, 50}));
  EXPECT(gives(gemmt(nullptr, Fill::lower, Op::n, Op::n, 2, 2, 1, a, 2, b, 2, 0, c, 2), {23, 34, 7, 46}));
  EXPECT(gives(syrkx(nullptr, Fill::lower, Op::n, 2, 2, 1, a, 2, b, 2, 0, c, 2), {26, 38, 7, 44}));
  EXPECT(gives(herkx(nullptr, Fill::lower, Op::n, 2, 2, 1, a, 2, b, 2, 0, c, 2), {26, 38, 7, 44}));
  EXPECT(gives(herk(nullptr, Fill::upper, Op::c, 2, 2, 1, a, 2, 0, c, 2), {5, 6, 11, 25}));
  EXPECT(gives(syr2k(nullptr, Fill::lower, Op::n, 2, 2, 1, a, 2, b, 2, 0, c, 2), {52, 68, 7, 88}));
  EXPECT(gives(her2k(nullptr, Fill::lower, Op::n, 2, 2, 1, a, 2, b, 2, 0, c, 2), {52, 68, 7, 88}));
  EXPECT(gives(trmm(nullptr, Side::left, Fill::lower, Op::n, Diag::non_unit, 2, 2, 1, a, 2, c, 2), {5, 34, 7, 46}));
  EXPECT(gives(trsm(nullptr, Side::left, Fill::lower, Op::n, Diag::unit, 2, 2, on_device(a + 1), a, 2, c, 2),
               {10, -8, 14, -12}));

  auto** const pointers = reinterpret_cast<double**>(memory + 12);
  pointers[0] = a;
  pointers[1] = c;
  EXPECT(
      gives(trsm_batched(nullptr, Side::left, Fill::lower, Op::n, Diag::unit, 2, 2, 1, pointers, 2, pointers + 1, 2, 1),
            {5, -4, 7, -6}));
}
