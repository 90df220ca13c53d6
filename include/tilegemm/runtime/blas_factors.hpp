// The blas routines' alpha and beta. Those in device memory become an epilogue.
#pragma once

#include "tilegemm/core/status.hpp"
#include "tilegemm/epilogue/functors.hpp"

namespace tilegemm::detail {

// A number, or a pointer to one in host memory.
struct HostFactor {
  double value = 0;
  bool given = true;

  HostFactor(double number) : value(number) {}

  template <class T>
  HostFactor(const T* pointer) : value(pointer == nullptr ? 0 : convert<double>(*pointer)), given(pointer != nullptr) {}
};

template <class T>
struct DeviceFactor {
  const T* pointer;
  double value = 1;  // what is left for the options
  bool given = pointer != nullptr;
};

// Of a routine that has no beta.
struct NoFactor {
  double value = 0;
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
    options.alpha = alpha.value;
    if constexpr (is_on_device<Alpha> && is_on_device<Beta>) {
      return run(options, epilogue::chain(epilogue::scale(alpha.pointer), epilogue::add(c, beta.pointer)));
    } else if constexpr (is_on_device<Beta>) {
      return run(options, epilogue::add(c, beta.pointer));
    } else if constexpr (is_on_device<Alpha>) {
      if constexpr (!std::is_same_v<Beta, NoFactor>) {
        if (static_cast<ScalarOf<ValueOf<C>>>(beta.value) != 0)
          return run(options, epilogue::chain(epilogue::scale(alpha.pointer), epilogue::add(c, beta.value)));
      }
      return run(options, epilogue::scale(alpha.pointer));
    } else {
      options.beta = beta.value;
      return run(options);
    }
  }
};

}  // namespace tilegemm::detail
