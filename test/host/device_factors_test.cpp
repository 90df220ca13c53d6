// The blas routines with alpha and beta in device memory. Their products are the reference's here.
#ifndef TILEGEMM_COMPILED
#define TILEGEMM_COMPILED
#endif

#include <tilegemm/blas.cuh>
#include <tilegemm/testing/reference.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tilegemm {

template <Math M, class A, class B, class C, class Epilogue>
static Status gemm(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor) {
  return testing::reference(a, b, c, options, functor);
}

}  // namespace tilegemm

namespace {

using namespace tilegemm::blas;
using Four = std::vector<float>;

constexpr float a[] = {1, 2, 3, 4};
constexpr float b[] = {5, 6, 7, 8};
constexpr float unknown[] = {NAN, NAN, NAN, NAN};
constexpr float zero = 0;
constexpr float two = 2;
constexpr float ten = 10;

// The product of a and b is {23, 34, 31, 46}.
Four product(auto alpha, const float* left, auto beta, Four c) {
  REQUIRE(gemm(nullptr, Op::n, Op::n, 2, 2, 2, alpha, left, 2, b, 2, beta, c.data(), 2).ok());
  return c;
}

}  // namespace

TEST_CASE("either factor of a blas routine, or both, may be in device memory") {
  const Four expected{56, 88, 92, 132};
  CHECK(product(on_device(&two), a, on_device(&ten), {1, 2, 3, 4}) == expected);
  CHECK(product(2, a, on_device(&ten), {1, 2, 3, 4}) == expected);
  CHECK(product(on_device(&two), a, &ten, {1, 2, 3, 4}) == expected);

  Four c{1, 2, 3, 4};
  CHECK(syrk(nullptr, Fill::lower, Op::n, 2, 2, on_device(&two), a, 2, on_device(&ten), c.data(), 2).ok());
  CHECK(c == Four{30, 48, 3, 80});
  const double wide_two = 2;
  CHECK(trmm(nullptr, Side::left, Fill::lower, Op::n, Diag::unit, 2, 2, on_device(&wide_two), a, 2, b, 2, c.data(), 2)
            .ok());
  CHECK(c == Four{10, 32, 14, 44});
}

TEST_CASE("a zero in device memory keeps its operands out of the result") {
  CHECK(product(on_device(&two), a, on_device(&zero), Four(4, NAN)) == Four{46, 68, 62, 92});
  CHECK(product(on_device(&two), a, 0, Four(4, NAN)) == Four{46, 68, 62, 92});
  CHECK(product(on_device(&zero), unknown, on_device(&ten), {1, 2, 3, 4}) == Four{10, 20, 30, 40});
}

TEST_CASE("a null factor in device memory is refused") {
  Four c(4, 1);
  const tilegemm::Status status =
      gemm(nullptr, Op::n, Op::n, 2, 2, 2, 1, a, 2, b, 2, on_device<float>(nullptr), c.data(), 2);
  CHECK(std::string(status.message()) == "beta is a null pointer");
  CHECK(c == Four(4, 1));
}
