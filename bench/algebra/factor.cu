#include "../../examples/cholesky.cuh"
#include "calls.hpp"

namespace bench {

namespace tg = tilegemm;

tg::Status emulated_solve(cudaStream_t stream, int m, int n, const float* a, float* b) {
  return tg::solve<tg::Math::emulated>(tg::col_major(a, m, m).lower(), tg::col_major(b, m, n), {.stream = stream});
}

template <tg::Math M, class T>
tg::Status factor(cudaStream_t stream, int n, T* a) {
  return cholesky::factor<M>(tg::col_major(a, n, n), stream);
}

template tg::Status factor<tg::Math::native>(cudaStream_t, int, float*);
template tg::Status factor<tg::Math::native>(cudaStream_t, int, double*);
template tg::Status factor<tg::Math::emulated>(cudaStream_t, int, float*);

}  // namespace bench
