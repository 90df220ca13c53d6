// A little of each opt-in header, for compilers that only have to accept it.
#include <complex>
#include <tilegemm/complex.cuh>
#include <tilegemm/mdspan.hpp>
#include <tilegemm/solve.cuh>

namespace algebra {

namespace tg = tilegemm;

tg::Status sample(std::complex<float>* z, const tg::detail::InPlaceArguments& arguments);

tg::Status sample(std::complex<float>* z, const tg::detail::InPlaceArguments& arguments) {
  const auto a = tg::view_of(cuda::std::mdspan(z, 8, 8));
  constexpr tg::Policy modular{.engine = tg::Engine::wgmma, .math = tg::Math::emulated};
  TILEGEMM_TRY(tg::gemm<modular>(tg::hermitian(a.lower()), a, a, {}, tg::epilogue::col_bias(z)));
  return tg::detail::run_in_place<double, tg::detail::Substitution, tg::detail::Gpu<>>(arguments, nullptr);
}

}  // namespace algebra
