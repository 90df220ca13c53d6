// cuBLAS's level-3 routines by element type.
#pragma once

#include <cublas_v2.h>

#include <stdexcept>
#include <tuple>

namespace algebra {

// The one for T, of those for float, double and their complex types.
template <class T>
auto routine_for(auto s, auto d, auto c, auto z) {
  constexpr int index = std::is_same_v<T, float>       ? 0
                        : std::is_same_v<T, double>    ? 1
                        : std::is_same_v<T, cuComplex> ? 2
                                                       : 3;
  return std::get<index>(std::tuple(s, d, c, z));
}

inline void call_cublas(auto routine, cudaStream_t stream, auto... arguments) {
  static cublasHandle_t handle = nullptr;
  if ((handle == nullptr && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) ||
      cublasSetStream(handle, stream) != CUBLAS_STATUS_SUCCESS ||
      routine(handle, arguments...) != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error("a cuBLAS call failed");
}

}  // namespace algebra

// Takes a stream and the routine's own arguments, for elements of type T.
#define CUBLAS(name, ...) \
  algebra::call_cublas(algebra::routine_for<T>(cublasS##name, cublasD##name, cublasC##name, cublasZ##name), __VA_ARGS__)
#define CUBLAS_COMPLEX(name, ...) \
  algebra::call_cublas(algebra::routine_for<T>(0, 0, cublasC##name, cublasZ##name), __VA_ARGS__)
