// What the files of this program share. It needs only the light headers.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <tilegemm/core/options.hpp>
#include <tilegemm/core/status.hpp>
#include <tilegemm/core/view.hpp>

namespace tg = tilegemm;

inline void expect(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: line %d\n", line);
  std::exit(1);
}

#define EXPECT(...) expect((__VA_ARGS__), __LINE__)

using Input = tg::View<const float, tg::Layout::row_major>;
using Output = tg::View<float, tg::Layout::row_major, tg::Structure::dense>;
tg::Status emulated_product(Input a, Input b, Output c, const tg::Options& options = {});

// Each takes 12 doubles that the host and the GPU both reach: (1 3; 2 4) and (5 7; 6 8) by columns, and room for C.
void check_dense_blas(double* memory);
void check_triangular_blas(double* memory);

template <class T>
bool holds(const T* c, double first, double second, double third, double fourth) {
  return c[0] == first && c[1] == second && c[2] == third && c[3] == fourth;
}
