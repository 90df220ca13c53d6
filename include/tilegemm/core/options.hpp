// What a call takes besides its matrices.
#pragma once

#include <driver_types.h>

#include <type_traits>

#include "tilegemm/core/complex.hpp"
#include "tilegemm/core/coord.hpp"

namespace tilegemm {

// Device memory that one call in flight may use. It needs no particular alignment or contents.
class Workspace {
 public:
  // No workspace: scratch memory comes from the library's pool.
  constexpr Workspace() = default;

  template <class Integer>
    requires std::is_integral_v<Integer>
  constexpr Workspace(void* data, Integer bytes) : data_(data), bytes_(saturated(bytes)), given_(true) {}

  [[nodiscard]] constexpr void* data() const { return data_; }
  [[nodiscard]] constexpr std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] constexpr bool given() const { return given_; }

 private:
  template <class Integer>
  static constexpr std::int64_t saturated(Integer bytes) {
    if constexpr (std::is_unsigned_v<Integer>) {
      return static_cast<std::int64_t>(detail::min<std::uint64_t>(bytes, INT64_MAX));
    } else {
      return bytes;
    }
  }

  void* data_ = nullptr;
  std::int64_t bytes_ = 0;
  bool given_ = false;
};

struct Options {
  double alpha = 1;
  double beta = 0;
  cudaStream_t stream = nullptr;
  Workspace workspace = {};
  int max_sms = 0;  // the most multiprocessors that a call may occupy; 0 is all of them
  FallbackCounts* fallback = nullptr;
  double alpha_imag = 0;  // real products refuse any other value
  double beta_imag = 0;
  bool batch_invariant = false;  // the bits of a row of C then depend on no other row, and not on the plan
};

namespace detail {

TILEGEMM_HOST_DEVICE constexpr Complex<double> alpha_of(const Options& options) {
  return {options.alpha, options.alpha_imag};
}
TILEGEMM_HOST_DEVICE constexpr Complex<double> beta_of(const Options& options) {
  return {options.beta, options.beta_imag};
}

constexpr Options with_factors(Options options, Complex<double> alpha, Complex<double> beta) {
  options.alpha = alpha.re;
  options.alpha_imag = alpha.im;
  options.beta = beta.re;
  options.beta_imag = beta.im;
  return options;
}

}  // namespace detail

}  // namespace tilegemm
