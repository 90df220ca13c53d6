// A complex multiply-add as four of a real tensor-core instruction.
#pragma once

#include "tilegemm/arch/mma.cuh"

namespace tilegemm::detail::arch {

template <class Real>
struct ComplexMma : MmaShape<Complex<double>, Complex<double>, Real::k, Real::words> {
  using Operand = Complex<double>;
  static constexpr Target needs = Real::needs;
  static constexpr Throughput throughput{Real::throughput.unit, 4 * Real::throughput.turns};

  template <class Part>
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): instructions are template arguments
  static TILEGEMM_DEVICE Operand operand(Complex<Part> word) {
    return Operand(word);
  }

  static TILEGEMM_DEVICE void multiply_add(Array<Operand, 4>& sums, const Array<Operand, 2 * Real::words>& a,
                                           const Array<Operand, Real::words>& b) {
    const auto re = [](Operand z) { return z.re; };
    const auto im = [](Operand z) { return z.im; };
    auto real = parts(sums, re);
    auto imag = parts(sums, im);
    mma<Real>(real, parts(a, re), parts(b, re));
    mma<Real>(imag, parts(a, re), parts(b, im));
    mma<Real>(real, parts(a, im), parts(b, [](Operand z) { return -z.im; }));
    mma<Real>(imag, parts(a, im), parts(b, re));
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] = {real[i], imag[i]};
  }

 private:
  template <int N, class Part>
  static TILEGEMM_DEVICE Array<double, N> parts(const Array<Operand, N>& values, const Part& part) {
    Array<double, N> result;
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i) result[i] = part(values[i]);
    return result;
  }
};

}  // namespace tilegemm::detail::arch
