// The README's program: one product of small matrices.
#include <cstdio>
#include <tilegemm/tilegemm.cuh>
namespace tg = tilegemm;

static __managed__ float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 0, 1, 1, 1}, c[4];

int main() {
  const tg::Status status = tg::gemm(tg::row_major(a, 2, 3), tg::row_major(b, 3, 2), tg::row_major(c, 2, 2));
  if (!status.ok()) {
    std::puts(status.message());  // without a GPU, the arrays are null pointers
    return 1;
  }
  cudaDeviceSynchronize();
  std::printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);  // 4 5 10 11
}
