// The blas routines' alpha and beta. Those in device memory become an epilogue.
#pragma once

#include "tilegemm/core/options.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/epilogue/add.hpp"

namespace tilegemm {
namespace detail {

// A number, or a pointer to one in host memory.
struct HostFactor {
  Complex<double> value = 0;
  bool given = true;

  HostFactor(double number) : value(number) {}

  template <IsComplex T>
  HostFactor(const T& number) : value(widened(number)) {}

  template <class T>
  HostFactor(const T* pointer) : value(pointer == nullptr ? 0 : widened(*pointer)), given(pointer != nullptr) {}

  [[nodiscard]] HostFactor conjugate() const { return conjugate_if(true, value); }
};

template <class T>
struct DeviceFactor {
  const T* pointer;
  bool conjugated = false;
  Complex<double> value = 1;  // what is left for the options
  bool given = pointer != nullptr;

  [[nodiscard]] DeviceFactor conjugate() const { return {pointer, !conjugated}; }
  [[nodiscard]] ScaleEpilogue<Canonical<T>> scale() const { return {canonical(pointer), conjugated}; }
};

// The beta of a routine that has none.
struct NoFactor {
  Complex<double> value = 0;
  bool given = true;
};

template <class Given>
inline constexpr bool is_on_device = false;

template <class T>
inline constexpr bool is_on_device<DeviceFactor<T>> = true;

template <class Alpha, class Beta>
struct Factors {
  template <class Given>
  using Held = std::conditional_t<is_on_device<Given> || std::is_same_v<Given, NoFactor>, Given, HostFactor>;

  Held<Alpha> alpha;
  Held<Beta> beta;

  [[nodiscard]] Status check() const {
    if (alpha.given && beta.given) return {};
    return TILEGEMM_REFUSAL(invalid_argument, "%s is a null pointer", alpha.given ? "beta" : "alpha");
  }

  // Calls run(options) or run(options, epilogue). Once alpha is in the epilogue, C's part must follow it there.
  template <AnyView C, class Run>
  [[nodiscard]] Status apply(const C& c, Options options, const Run& run) const {
    options = with_factors(options, alpha.value, 0);
    if constexpr (is_on_device<Alpha> && is_on_device<Beta>) {
      return run(options, epilogue::chain(alpha.scale(), epilogue::add(c, beta.pointer)));
    } else if constexpr (is_on_device<Beta>) {
      return run(options, epilogue::add(c, beta.pointer));
    } else if constexpr (is_on_device<Alpha>) {
      if constexpr (!std::is_same_v<Beta, NoFactor>) {
        // A real product goes on to refuse an imaginary beta.
        if (!IsComplex<ValueOf<C>>) options.beta_imag = beta.value.im;
        if (factor_as<ScalarOf<ValueOf<C>>>(beta.value) != 0)
          return run(options,
                     epilogue::chain(alpha.scale(), epilogue::add(c, factor_as<FactorFor<ValueOf<C>>>(beta.value))));
      }
      return run(options, alpha.scale());
    } else {
      return run(with_factors(options, alpha.value, beta.value));
    }
  }
};

}  // namespace detail

namespace blas {

// An alpha or a beta that the kernel reads from device memory.
template <class T>
constexpr detail::DeviceFactor<T> on_device(const T* pointer) {
  return {pointer};
}

}  // namespace blas
}  // namespace tilegemm
