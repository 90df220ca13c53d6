// Lower triangular times lower triangular, in a sixth of the work. The inputs' upper halves may hold anything.
#include <tilegemm/testing/reference.hpp>

#include "example.cuh"

int main() {
  constexpr std::int64_t n = 512;
  const Array<float> a(n * n), b(n * n), c(n * n);
  const auto lower = [](auto* data) { return tg::row_major(data, n, n).lower(); };

  require(tg::gemm(lower(a.data()), lower(b.data()), tg::row_major(c.data(), n, n)));

  std::vector<float> expected(n * n);
  require(tg::testing::reference(lower(a.to_host().data()), lower(b.to_host().data()),
                                 tg::row_major(expected.data(), n, n)));
  require_close(c.to_host(), expected);
}
