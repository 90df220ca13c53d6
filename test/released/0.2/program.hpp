// What the files of this program share. The program for 0.1 has the names of that release.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <tilegemm/core/options.hpp>
#include <tilegemm/core/status.hpp>
#include <tilegemm/core/view.hpp>

namespace tg = tilegemm;

static_assert(TILEGEMM_VERSION >= 200 && TILEGEMM_VERSION == TILEGEMM_VERSION_MAJOR * 10000 +
                                                                 TILEGEMM_VERSION_MINOR * 100 + TILEGEMM_VERSION_PATCH);

inline void expect(bool holds, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s:%d\n", file, line);
  std::exit(1);
}

#define EXPECT(...) expect((__VA_ARGS__), __FILE__, __LINE__)

template <class T>
bool holds(const T* values, std::initializer_list<double> expected) {
  for (const double x : expected) {
    if (static_cast<double>(*values++) != x) return false;
  }
  return true;
}

// These take memory that the host and the GPU both reach, with room for 16 doubles.
void check_blas(double* memory);
void check_emulation(float* memory);
