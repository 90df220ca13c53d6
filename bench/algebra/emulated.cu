#include <tilegemm/complex.cuh>

#include "calls.hpp"

namespace bench {

namespace tg = tilegemm;

template <class T>
tg::Status emulated_gemm(cudaStream_t stream, int m, int n, int k, const T* a, const T* b, T* c) {
  return tg::gemm<tg::Math::emulated>(tg::col_major(a, m, k), tg::col_major(b, k, n), tg::col_major(c, m, n),
                                      {.stream = stream});
}

template tg::Status emulated_gemm(cudaStream_t, int, int, int, const cuComplex*, const cuComplex*, cuComplex*);
template tg::Status emulated_gemm(cudaStream_t, int, int, int, const cuDoubleComplex*, const cuDoubleComplex*,
                                  cuDoubleComplex*);

}  // namespace bench
