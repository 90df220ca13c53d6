// A 3-D tensor times a matrix: A and C are batched, and every batch shares B.
#include <tilegemm/testing/reference.hpp>

#include "example.cuh"

int main() {
  constexpr std::int64_t batches = 16, m = 128, n = 96, k = 256;
  const Array<float> a(batches * m * k), b(k * n), c(batches * m * n);
  const auto tensor = [](auto* data, std::int64_t cols) {
    return tg::row_major(data, m, cols).batched(batches, m * cols);
  };

  require(tg::gemm(tensor(a.data(), k), tg::row_major(b.data(), k, n), tensor(c.data(), n)));

  std::vector<float> expected(batches * m * n);
  require(tg::testing::reference(tensor(a.to_host().data(), k), tg::row_major(b.to_host().data(), k, n),
                                 tensor(expected.data(), n)));
  require_close(c.to_host(), expected);
}
