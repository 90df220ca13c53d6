// Calls that nvcc must refuse, one for each macro, with one error that has the words after "says".
#include <cublas_v2.h>

#include <tilegemm/blas.cuh>
#include <tilegemm/testing/reference.hpp>

namespace tg = tilegemm;

namespace {

struct HostOnly {
  float operator()(float x, tg::Coord /*at*/) const { return x * x; }
};

struct Silent {
  __device__ void operator()(float /*x*/, tg::Coord /*at*/) const {}
};

struct Placeless {
  __device__ float operator()(float x) const { return x; }
};

struct HostOp : tg::epilogue::Sum {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  static float merge(float a, float b) { return a * b; }
};

[[maybe_unused]] constexpr tg::Policy small{.block = {8, 8, 4}, .threads = {4, 8}};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): an unused internal function would not be compiled
tg::Status misuse(float* p, [[maybe_unused]] __half* h) {
  const auto x = tg::row_major(p, 8, 8);
  // clang-format off
#if defined(HOST_FUNCTOR)  // says add___device___to_the_epilogue
  return tg::gemm<small>(x, x, x, {}, HostOnly{});
#elif defined(HOST_FUNCTOR_IN_CHAIN)  // says add___device___to_the_epilogue
  return tg::gemm<small>(x, x, x.transposed(), {}, tg::epilogue::chain(tg::epilogue::Relu{}, HostOnly{}));
#elif defined(RETURNS_VOID)  // says must return the new value of x
  return tg::gemm(x, x, x, {}, Silent{});
#elif defined(LACKS_COORD)  // says must be callable as f(x, tg::Coord)
  return tg::gemm(x, x, x, {}, Placeless{});
#elif defined(LAMBDA_LACKS_COORD)  // says must be callable as f(x, tg::Coord)
  return tg::gemm<small>(x, x, x, {}, [] __device__(float value) { return value; });
#elif defined(HOST_OP)  // says calling a __host__ function
  return tg::gemm<small>(x, x, x, {}, tg::epilogue::reduce_rows(HostOp{}, p));
#elif defined(PAIR_LAMBDA_LACKS_COORD)  // says must be callable as f(x0, x1, tg::Coord)
  return tg::gemm<small>(x, x, x, {}, tg::epilogue::combine_pairs([] __device__(float x0, float x1) { return x0 * x1; }));
#elif defined(VECTOR)  // says vector must be 1, 2 or 4
  return tg::gemm<tg::Policy{.vector = 3}>(x, x, x);
#elif defined(WGMMA_BLOCK)  // says on wgmma
  const auto y = tg::row_major(h, 8, 8);
  return tg::gemm<tg::Policy{.engine = tg::Engine::wgmma, .block = {192, 164}}>(y, y, y);
#elif defined(ELEMENT)  // says elements must be float, double
  const auto y = tg::row_major(reinterpret_cast<short*>(h), 8, 8);
  return tg::gemm(y, y, y);
#elif defined(FILL_AS_SIDE)  // says flag is of another kind
  return {tg::detail::SideFlag(CUBLAS_FILL_MODE_LOWER).check("side")};
#elif defined(OWN_FILL_AS_SIDE)  // says flag is of another kind
  return {tg::detail::SideFlag(tg::blas::Fill::lower).check("side")};
#else
  // On the host, a host functor is as good as any.
  return tg::testing::reference(x, x, x, {}, tg::epilogue::chain(tg::epilogue::Relu{}, HostOnly{}));
#endif
  // clang-format on
}
