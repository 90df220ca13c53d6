// A warp's arithmetic on a band of 16 rows and 32 columns of B, with squares of a lower triangle. All are in shared
// memory.
#pragma once

#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

inline constexpr int band_rows = 16;
inline constexpr int band_cols = warp_size;

// A square of the triangle, stored column after column. Groups of four rows change places, so that a row falls in
// different banks.
template <class T>
struct Square {
  T entries[band_rows * band_rows];

  TILEGEMM_DEVICE T& at(int row, int col) { return entries[col * band_rows + (row ^ col % 4 * 4)]; }
  TILEGEMM_DEVICE Array<T, 4> four_from(int row, int col) { return arch::load_array<4>(&at(row, col)); }
};

template <class T>
struct Band {
  static constexpr int width = vector_bytes / bytes_of<T>;

  T rows[band_rows][band_cols + width];
  T reciprocals[band_rows];  // of the triangle's diagonal

  // This band becomes scale * itself + sign * square * source. The product is summed apart, which rounds less.
  TILEGEMM_DEVICE void add_product(T scale, bool subtracts, Square<T>& square, const Band& source, int lane) {
    // Lanes lie in a zigzag, in which shared memory serves a 16-byte read in half the time.
    const int top = (lane / 16 * 2 + lane % 2) * 4;
    const int left = lane / 2 % 8 * width;
    T sums[4][4] = {};
    TILEGEMM_PRAGMA(unroll 8)
    for (int k = 0; k < band_rows; ++k) {
      const Array<T, 4> a = square.four_from(top, k);
      TILEGEMM_UNROLL
      for (int col = 0; col < 4; col += width) {
        const Array<T, width> x = arch::load_array<width>(&source.rows[k][left + 8 * col]);
        TILEGEMM_UNROLL
        for (int i = 0; i < 4 * width; ++i) {
          T& sum = sums[i / width][col + i % width];
          sum = arch::multiply_add(a[i / width], x[i % width], sum);
        }
      }
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < 16; i += width) {
      T* const own = &rows[top + i / 4][left + 8 * (i % 4)];
      Array<T, width> values = arch::load_array<width>(own);
      TILEGEMM_UNROLL
      for (int j = 0; j < width; ++j) {
        const T sum = sums[i / 4][i % 4 + j];
        values[j] = scale * values[j] + (subtracts ? -sum : sum);
      }
      arch::store_array(own, values);
    }
  }

  // The same on the first few columns alone, which takes a sixteenth of the instructions.
  static constexpr int few_cols = warp_size / band_rows;

  TILEGEMM_DEVICE void add_product_to_few(T scale, bool subtracts, Square<T>& square, const Band& source, int lane) {
    const int row = lane % band_rows;
    const int col = lane / band_rows;
    T sum = {};
    TILEGEMM_UNROLL
    for (int k = 0; k < band_rows; ++k) sum = arch::multiply_add(square.at(row, k), source.rows[k][col], sum);
    rows[row][col] = scale * rows[row][col] + (subtracts ? -sum : sum);
  }
};

// Adds the square's column `col`, below its diagonal, times a factor.
template <class T>
TILEGEMM_DEVICE void add_below(T (&x)[band_rows], Square<T>& square, int col, T factor) {
  TILEGEMM_UNROLL
  for (int top = 0; top < band_rows; top += 4) {
    if (top + 3 <= col) continue;
    const Array<T, 4> a = square.four_from(top, col);
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (top + i > col) x[top + i] = arch::multiply_add(a[i], factor, x[top + i]);
    }
  }
}

// B becomes alpha * A * B. On the diagonal, each lane has a column of the band.
struct Multiplication {
  static constexpr bool divides = false;

  template <class T>
  static TILEGEMM_DEVICE void on_diagonal(Band<T>& band, Square<T>& square, T /*scale*/, int lane) {
    T x[band_rows];
    TILEGEMM_UNROLL
    for (int row = band_rows - 1; row >= 0; --row) {
      const T entry = band.rows[row][lane];
      x[row] = square.at(row, row) * entry;
      add_below(x, square, row, entry);
    }
    TILEGEMM_UNROLL
    for (int row = 0; row < band_rows; ++row) band.rows[row][lane] = x[row];
  }
};

// B becomes X in A * X = alpha * B. No block is ever inverted, since that would not be backward stable.
struct Substitution {
  static constexpr bool divides = true;

  template <class T>
  static TILEGEMM_DEVICE void on_diagonal(Band<T>& band, Square<T>& square, T scale, int lane) {
    T x[band_rows];
    TILEGEMM_UNROLL
    for (int row = 0; row < band_rows; ++row) x[row] = scale * band.rows[row][lane];
    TILEGEMM_UNROLL
    for (int row = 0; row < band_rows; ++row) {
      x[row] = quick_quotient(x[row], square.at(row, row), band.reciprocals[row]);
      add_below(x, square, row, -x[row]);
    }
    // The last entry depends on all the others.
    if (!arch::is_finite(x[band_rows - 1])) return by_division(band, square, scale, lane);
    TILEGEMM_UNROLL
    for (int row = 0; row < band_rows; ++row) band.rows[row][lane] = x[row];
  }

  // One correction makes a product with the reciprocal as good as a division, unless something is not finite.
  template <class T>
  static TILEGEMM_DEVICE T quick_quotient(T x, T divisor, T reciprocal) {
    const T rough = arch::multiply_add(reciprocal, x, T{});
    return arch::multiply_add(reciprocal, arch::multiply_add(-divisor, rough, x), rough);
  }

  template <class Real>
  static TILEGEMM_DEVICE Real quotient(Real x, Real divisor) {
    return x / divisor;
  }

  // Smith's complex division, on operands that are scaled to about 1, so that nothing overflows or underflows unless
  // the result does.
  template <class Real>
  static TILEGEMM_DEVICE Complex<Real> quotient(Complex<Real> x, Complex<Real> divisor) {
    const int exponent = normalize(x) - normalize(divisor);
    if (std::fabs(divisor.im) > std::fabs(divisor.re)) {
      x = {x.im, -x.re};
      divisor = {divisor.im, -divisor.re};
    }
    const Real ratio = divisor.im == 0 ? 0 : divisor.im / divisor.re;
    const Real size = divisor.re + divisor.im * ratio;
    x = Complex<Real>(1, -ratio) * x;
    return {std::scalbn(x.re / size, exponent), std::scalbn(x.im / size, exponent)};
  }

  // NaN where it would have lost digits to underflow, which sends the band to true divisions.
  template <class T>
  static TILEGEMM_DEVICE T reciprocal_of(T diagonal) {
    constexpr auto too_large = static_cast<RealOf<T>>(sizeof(RealOf<T>) == 4 ? 0x1p100 : 0x1p960);
    return largest_part(diagonal) < too_large ? quotient(T(1), diagonal) : T(NAN);
  }

 private:
  template <class T>
  static TILEGEMM_DEVICE void by_division(Band<T>& band, Square<T>& square, T scale, int lane) {
    TILEGEMM_NO_UNROLL
    for (int row = 0; row < band_rows; ++row) {
      T rest = scale * band.rows[row][lane];
      TILEGEMM_NO_UNROLL
      for (int col = 0; col < row; ++col) rest = arch::multiply_add(-square.at(row, col), band.rows[col][lane], rest);
      band.rows[row][lane] = quotient(rest, square.at(row, row));
    }
  }

  template <class T>
  static TILEGEMM_DEVICE RealOf<T> largest_part(T x) {
    if constexpr (IsComplex<T>) {
      return std::fmax(std::fabs(x.re), std::fabs(x.im));
    } else {
      return std::fabs(x);
    }
  }

  // Divides x by a power of two, and returns its exponent.
  template <class Real>
  static TILEGEMM_DEVICE int normalize(Complex<Real>& x) {
    const Real size = largest_part(x);
    const int exponent = size > 0 && arch::is_finite(size) ? std::ilogb(size) : 0;
    x = {std::scalbn(x.re, -exponent), std::scalbn(x.im, -exponent)};
    return exponent;
  }
};

}  // namespace tilegemm::detail
