// A tall matrix times a wide one. With so small a k, the time goes into writing C.
#include <tilegemm/testing/reference.hpp>

#include "example.cuh"

int main() {
  constexpr std::int64_t n = 2048, k = 32;
  const Array<float> a(n * k), b(k * n), c(n * n);

  require(tg::gemm(tg::row_major(a.data(), n, k), tg::row_major(b.data(), k, n), tg::row_major(c.data(), n, n)));

  std::vector<float> expected(n * n);
  require(tg::testing::reference(tg::row_major(a.to_host().data(), n, k), tg::row_major(b.to_host().data(), k, n),
                                 tg::row_major(expected.data(), n, n)));
  require_close(c.to_host(), expected);
}
