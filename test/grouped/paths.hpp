// Kinds of grouped and gathered views, and their binding to a kernel choice. They run as the narrow paths do.
#pragma once

#include <numeric>

#include "narrow/paths.hpp"

namespace support {

using tg::detail::Cut;

template <class Kind>
struct Turned {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    return Kind::make(arena, cols, rows, batches, content).transposed();
  }
};

template <class Kind>
struct Grouped {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t /*batches*/, Content content) {
    return Kind::make(arena, rows, cols, 1, content).grouped(arena.groups);
  }
};

template <class T, tg::Layout L = by_rows>
using Rows = Grouped<Plain<T, L>>;

template <class T, tg::Layout L = by_rows>
using Cols = Turned<Rows<T, tg::detail::flipped(L)>>;

// Some indices are out of range, and those of an input repeat.
template <class Kind, class Index = int32_t, bool Repeats = true>
struct Gathered {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    Random& random = arena.random();
    const int64_t stored = Repeats ? random.below(rows + 2) : rows + random.below(4);
    std::vector<Index> index(std::max(rows, stored));
    std::iota(index.begin(), index.end(), 0);
    for (int64_t i = 0; i < rows; ++i) {
      std::swap(index[i], index[i + random.below(std::ssize(index) - i)]);
      if (Repeats) index[i] = static_cast<Index>(random.below(stored + 1));
      if (random.one_in(40)) index[i] = random.pick<Index>({-1, std::numeric_limits<Index>::max() / 2 + 1});
    }
    index.resize(rows);
    return Kind::make(arena, stored, cols, batches, content).gathered(arena.array(index), rows);
  }
};

template <class Kind, class Index = int32_t>
using Scattered = Gathered<Kind, Index, false>;

// With scales for each row and each 128 columns that are a kind of their own.
template <class Values, class Scales>
struct ScaledBy {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    const auto values = Values::make(arena, rows, cols, batches, content);
    return tg::scaled<1, 128>(values, Scales::make(arena, rows, (cols + 127) / 128, 1, Content::scales));
  }
};

// Gives all NaNs the same bits.
struct Tagged {
  template <class X>
  TILEGEMM_HOST_DEVICE X operator()(X x, tg::Coord at) const {
    return x == x ? Shift{}(x, at) : -99;  // NOLINT(misc-redundant-expression)
  }
};

// Stands for a chain with every kind of output.
struct Outputs {};

template <class Epilogue>
auto make_epilogue(Arena& arena, Sizes s, Cut cut) {
  namespace ep = tg::epilogue;
  if constexpr (std::is_same_v<Epilogue, Outputs>) {
    const int64_t matrices = cut == Cut::k ? s.batches : 1;
    const auto results = [&]<class T>(T poison, int64_t count) { return arena.array(std::vector<T>(count, poison)); };
    const auto added = Gathered<Plain<float, by_rows>>::make(arena, s.m, s.n, 1, Content::inputs);
    const auto stored = Plain<f16, by_cols>::make(arena, s.m, s.n, matrices, Content::poison);
    float* const of_rows = results(7.0F, s.m * (cut == Cut::m ? 1 : s.batches));
    int64_t* const of_cols = results(int64_t{7}, s.n * (cut == Cut::n ? 1 : s.batches));
    int64_t* const of_all = results(int64_t{7}, s.batches);
    return ep::chain(Shift{}, ep::add(added), ep::store(stored), ep::reduce_rows(ep::Sum{}, of_rows),
                     ep::reduce_cols(ep::ArgMax{}, of_cols), ep::reduce_all(ep::ArgMin{}, of_all));
  } else {
    return Epilogue{};
  }
}

// Of any size, 0 too. They may stop short of the lines, run past them, or go backwards.
inline tg::Groups draw_groups(Arena& arena, int64_t count, int64_t lines) {
  Random& random = arena.random();
  std::vector<int64_t> ends(count);
  const int64_t unit = random.pick({1, 1, 1, 8, 64});
  for (int64_t& end : ends) end = random.below(lines / unit + 1) * unit;
  std::ranges::sort(ends);
  if (random.one_in(2)) ends.back() = lines;
  if (random.one_in(4)) ends[random.below(count)] = random.pick<int64_t>({-3, 1, 1'000'000'000});
  if (random.one_in(2)) return tg::groups(arena.array(ends), count);
  return tg::groups(arena.array(std::vector<int32_t>(ends.begin(), ends.end())), count);
}

template <auto Kernel, class A, class B, class C, class Epilogue = Tagged, int MaxK = INT32_MAX>
static tg::Status run_grouped(Arena& arena, bool as_reference, Sizes s) {
  using Left = ViewOf<A>;
  using Right = ViewOf<B>;
  using Out = ViewOf<C>;
  constexpr Cut cut = cut_of(tg::detail::spec_of<Left>, tg::detail::spec_of<Right>);
  constexpr bool combines = std::is_same_v<Epilogue, Combine>;

  Random& random = arena.random();
  tg::Options options{.alpha = random.one_in(15) ? 0 : random.pick({1.0, 0.25})};
  if (!combines && !tg::detail::computes_scales<Out>) options.beta = random.pick({0.0, 0.0, 1.0});
  if (random.one_in(4)) options.max_sms = 8 + static_cast<int>(random.below(8));
  s.k = std::min<int64_t>(s.k, MaxK);
  if (combines) s.n += s.n % 2;
  // Each group is a batch of one view, which must fit the arena.
  const int64_t each = cut == Cut::m ? s.n * s.k : cut == Cut::n ? s.m * s.k : s.m * s.n;
  if (cut != Cut::none)
    s.batches = random.log_uniform(1, std::clamp<int64_t>((on_gpu() ? 500'000 : 30'000) / (each + 200), 2, 700));
  arena.groups = draw_groups(arena, s.batches, cut == Cut::m ? s.m : cut == Cut::n ? s.n : s.k);
  const auto batches = [&] { return random.one_in(6) ? 1 : s.batches; };
  const Left a = A::make(arena, s.m, s.k, batches(), Content::inputs);
  const Right b = B::make(arena, s.k, s.n, batches(), Content::inputs);
  const Out c = C::make(arena, s.m, combines ? s.n / 2 : s.n, tg::detail::cuts_c(cut) ? 1 : s.batches,
                        options.beta == 0 ? Content::poison : Content::inputs);
  const auto epilogue = make_epilogue<Epilogue>(arena, s, cut);

  // A line of NaN, which must stay in its group.
  if constexpr (std::is_same_v<Epilogue, Tagged> && sizeof(typename Left::element_type) > 1 &&
                sizeof(typename Right::element_type) > 1 && !is_narrow(tg::detail::spec_of<Out>.element())) {
    const auto spoil = [&]<class V>(const V& view) {
      if constexpr (tg::detail::is_grouped<V> && !tg::detail::is_gathered<V>) {
        if (s.k == 0) return;
        const int64_t row = random.below(view.rows());
        const int64_t col = random.below(view.cols());
        arena.spoil(view.data() + (V::layout == by_rows ? row * view.ld() + col : col * view.ld() + row));
      }
    };
    spoil(a);
    spoil(b);
  }
  arena.upload();
  if (as_reference) return tg::testing::reference(a, b, c, options, epilogue);
#ifndef __CUDACC__
  // So little that it runs in pieces.
  Place::facts().pool_limit = random.pick({1 << 30, 1 << 30, 60'000, 9000});
#endif
  const tg::Status status = gemm_if_present<Kernel>(a, b, c, options, epilogue);
#ifndef __CUDACC__
  Place::facts() = {};
#endif
  return status;
}

}  // namespace support
