// Float products from three half-precision ones on mma.
#pragma once

#include "tilegemm/method/split_half/finish.cuh"
#include "tilegemm/tile/mma_planes.cuh"

namespace tilegemm::detail {

// The tensor cores truncate, and older ones keep fewer bits, so they sum the large terms of only one instruction. Where
// spans have factors, the float sums are kept in the scale of the current span.
template <class Tile, Major MajorA, Major MajorB, class Base = MmaPlaneProduct<arch::MmaF16, Tile, MajorA, MajorB, 2>>
class MmaHalvesProduct : public Base {
  using Mma = arch::MmaF16;

 public:
  using Params = HalvesParams<MajorA, MajorB>;
  using Base::Base;
  using Base::own;

  // Two sets of sums leave room for only one row of A's fragments. Each row takes two instructions' k in turn.
  static constexpr int rows = own.m / 2;
  static constexpr int parts = rows * Base::parts;

  struct Fragments {
    typename Base::template FragmentA<1> a[2];
    typename Base::FragmentB b[2][2];  // for each of the two k, and each plane
  };

  TILEGEMM_DEVICE void start(const Params& params, const Work& work) {
    params_ = &params;
    work_ = &work;
    if (work.steps > 0 && any_has_span_factors(some_bounds<Tile::m>(params.guard.a, work.batch, work.row) |
                                               some_bounds<Tile::n>(params.guard.b, work.batch, work.col)))
      left_ = work.steps;
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): kernels take their products as templates
  TILEGEMM_DEVICE void read(Fragments& fragments, const __half* a, const __half* b, int part) const {
    const int row = part / 2 % rows;
    const int k = (part / (2 * rows) * 2 + part % 2) * Mma::k;
    TILEGEMM_UNROLL
    for (int plane = 0; plane < 2; ++plane) {
      this->template read_a<1>(fragments.a[plane], a + plane * Base::TileA::spacing, row, k);
      if (row == 0) this->read_b(fragments.b[part % 2][plane], b + plane * Base::TileB::spacing, k);
    }
  }

  TILEGEMM_DEVICE void multiply(const Fragments& fragments, int part) {
    const int row = part / 2 % rows;
    const auto& b = fragments.b[part % 2];
    const Mma::A high = Base::left(fragments.a[0], 0);
    TILEGEMM_UNROLL
    for (int j = 0; j < own.n / 2; ++j) {
      Mma::Sums large = {};
      arch::mma<Mma>(large, high, Base::right(b[0], j));
      arch::mma<Mma>(small_terms_[row][j], high, Base::right(b[1], j));
      arch::mma<Mma>(small_terms_[row][j], Base::left(fragments.a[1], 0), Base::right(b[0], j));
      // Adding them in pairs halves the number of roundings that a long sum gathers.
      TILEGEMM_UNROLL
      for (int e = 0; part % 2 == 1 && e < 4; ++e)
        this->sum(2 * row + e / 2, 2 * j + e % 2) += first_terms_[j][e] + large[e];
      first_terms_[j] = large;
    }
    if (part == parts - 1 && --left_ >= 0) {
      arch::in_own_branch([&] {
        const int next_step = work_->first_step + work_->steps - left_;
        if (next_step % steps_per_span == 0 || left_ == 0) leave_span((next_step - 1) / steps_per_span);
      });
    }
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work) {
    add_small_terms();
    return HalvesFinisher(params, *this, work).finish();
  }

 private:
  static constexpr int steps_per_span = span_depth / Tile::k;

  TILEGEMM_DEVICE void add_small_terms() {
    TILEGEMM_UNROLL
    for (int i = 0; i < own.m * own.n; ++i) {
      const int row = i / own.n;
      const int col = i % own.n;
      float& small = small_terms_[row / 2][col / 2][row % 2 * 2 + col % 2];
      this->sum(row, col) = fmaf(small, 1 / low_factor, this->sum(row, col));
      small = 0;
    }
  }

  // Moves the sums to the next span's scale, or after the last to their lines'.
  TILEGEMM_DEVICE void leave_span(int span) {
    add_small_terms();
    constexpr uint32_t ones = 0x3F803F80;
    constexpr uint32_t exponents = 0x7F807F80;
    const auto ratios = [&](uint32_t from, uint32_t to) {
      return (from & exponents) + ones - (left_ == 0 ? ones : to & exponents);
    };
    const Base places(Team<Tile::threads>::member_afresh());
    const SpanScale* const of_rows = params_->a_spans.at(work_->batch, work_->row + places.row(0), span);
    const SpanScale* const of_cols = params_->b_spans.at(work_->batch, work_->col + places.col(0), span);
    const SpanScale* const next_rows = of_rows + (left_ == 0 ? 0 : params_->a_spans.count);
    const SpanScale* const next_cols = of_cols + (left_ == 0 ? 0 : params_->b_spans.count);
    float row_ratios[own.m];
    TILEGEMM_UNROLL
    for (int i = 0; i < own.m; ++i) {
      const int down = this->row(i) - this->row(0);
      row_ratios[i] = SpanScale::factor_in(ratios(of_rows[down].bits, next_rows[down].bits), 0);
    }
    TILEGEMM_UNROLL
    for (int j = 0; j < own.n; j += 2) {
      const int across = this->col(j) - this->col(0);
      const uint32_t pair = ratios(load_span_pair(of_cols + across), load_span_pair(next_cols + across));
      TILEGEMM_UNROLL
      for (int i = 0; i < 2 * own.m; ++i)
        this->sum(i / 2, j + i % 2) *= row_ratios[i / 2] * SpanScale::factor_in(pair, i % 2);
    }
  }

  Mma::Sums small_terms_[own.m / 2][own.n / 2] = {};
  Mma::Sums first_terms_[own.n / 2] = {};
  const Params* params_ = nullptr;
  const Work* work_ = nullptr;  // where the kernel has parked it
  int left_ = 0;                // the steps to go, if there are factors
};

}  // namespace tilegemm::detail
