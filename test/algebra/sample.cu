// A little of each opt-in header, for compilers that only have to accept it.
#include <complex>
#include <tilegemm/complex.cuh>
#include <tilegemm/mdspan.hpp>
#include <tilegemm/solve.cuh>

int main() {
  namespace tg = tilegemm;
  constexpr tg::Policy modular{.engine = tg::Engine::wgmma, .math = tg::Math::emulated};
  std::complex<float>* const z = nullptr;
  const auto a = tg::view_of(cuda::std::mdspan(z, 8, 8));
  const tg::Status product = tg::gemm<modular>(tg::hermitian(a.lower()), a, a, {}, tg::epilogue::col_bias(z));
  using namespace tg::detail;
  const tg::Status solve = Backend<Gpu<>>::in_place_with<InPlace::solve, ElementType::f64>({}, nullptr);
  return product.ok() && solve.ok() ? 0 : 1;
}
