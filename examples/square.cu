// A square product, and the plan behind it.
#include <tilegemm/testing/reference.hpp>

#include "example.cuh"

int main() {
  constexpr std::int64_t n = 512;
  const Array<float> a(n * n), b(n * n), c(n * n);
  const auto square = [](auto* data) { return tg::row_major(data, n, n); };

  require(tg::gemm(square(a.data()), square(b.data()), square(c.data())));
  std::puts(tg::plan(square(a.data()), square(b.data()), square(c.data())).describe().c_str());

  std::vector<float> expected(n * n);
  require(tg::testing::reference(square(a.to_host().data()), square(b.to_host().data()), square(expected.data())));
  require_close(c.to_host(), expected);
}
