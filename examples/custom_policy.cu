// A policy of your own, composed with a mask: one triangle of A times its transpose, mirrored to the other.
#include <tilegemm/testing/reference.hpp>

#include "example.cuh"

constexpr tg::Policy mine{
    .engine = tg::Engine::simt, .block = {64, 128, 16}, .threads = {16, 16}, .vector = 4, .stages = 2};

int main() {
  constexpr std::int64_t n = 500, k = 301;
  const Array<float> a(n * k), c(n * n);
  const auto tall = tg::row_major(a.data(), n, k);

  require(tg::gemm<mine>(tall, tall.transposed(), tg::row_major(c.data(), n, n).lower(tg::mirror_rest)));

  const std::vector<float> host = a.to_host();
  std::vector<float> expected(n * n);
  require(tg::testing::reference(tg::row_major(host.data(), n, k), tg::col_major(host.data(), k, n),
                                 tg::row_major(expected.data(), n, n)));
  require_close(c.to_host(), expected);
}
