// Calls with features, as data and as users write them.
#pragma once

#include <tilegemm/narrow.cuh>

#include "support/header_only.hpp"
#include "support/views.hpp"

namespace support {

namespace ep = tg::epilogue;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using E = Element;
using std::tuple;
using tg::whole;

// An op of a user's own in all three directions, on a B of two halves.
template <auto Kernel, class T>
static Runner checksums() {
  using namespace links;
  constexpr E in = element_of<T>;
  const std::vector chain{reduce_rows(checksum), store(rows(in)),       gate,
                          col_bias(in),          reduce_cols(checksum), reduce_all(checksum)};
  return header_only<Kernel>(product(rows(in), Interleaved{cols(in)}, rows(in), chain), [](const Product& p) {
    const auto matrix = [&](int link) -> const Matrix& { return p.links[link].matrix; };
    const auto results = [&](int link) { return matrix(link).template data<int64_t>(); };
    const auto stride = [&](int link) { return matrix(link).batch_stride(); };
    return tuple(
        p.a.view<const T, by_rows>(), tg::interleaved(p.b.view<const T, by_cols>(), p.odd.view<const T, by_cols>()),
        p.c.view<T, by_rows>(), p.options,
        ep::chain(ep::reduce_rows(Checksum{}, results(0), stride(0)), ep::store(matrix(1).template view<T, by_rows>()),
                  ep::combine_pairs(Gate{}), ep::col_bias(matrix(3).template data<const T>(), stride(3)),
                  ep::reduce_cols(Checksum{}, results(4), stride(4)),
                  ep::reduce_all(Checksum{}, results(5), stride(5))));
  });
}

template <auto Kernel>
static Runner fp8_in_blocks() {
  return header_only<Kernel>(
      product(rows(E::e4m3).scaled(1, 128, rows(E::f32)), cols(E::e5m2), rows(E::f32)), [](const Product& p) {
        return tuple(tg::scaled<1, 128>(p.a.view<const e4m3, by_rows>(), p.a.scales.view<const float, by_rows>()),
                     p.b.view<const e5m2, by_cols>(), p.c.view<float, by_rows>(), p.options, ep::Identity{});
      });
}

template <auto Kernel>
static Runner exact_integers() {
  return header_only<Kernel>(product(rows(E::s8), cols(E::s8), rows(E::s32)), [](const Product& p) {
    return tuple(p.a.view<const int8_t, by_rows>(), p.b.view<const int8_t, by_cols>(), p.c.view<int32_t, by_rows>(),
                 p.options, ep::Identity{});
  });
}

// The weights have zero points, and C's scales are computed.
template <auto Kernel>
static Runner four_bits_to_fp8() {
  const Product blank = product(rows(E::f16), cols(E::u4).scaled(64, 1, rows(E::f16)).with_zeros(),
                                rows(E::e4m3).scaled(1, 128, rows(E::f32)).automatic());
  return header_only<Kernel>(blank, [](const Product& p) {
    return tuple(p.a.view<const f16, by_rows>(),
                 tg::scaled<64, 1>(p.b.view<const tg::u4, by_cols>(), p.b.scales.view<const f16, by_rows>(),
                                   p.b.zeros.view<const f16, by_rows>()),
                 tg::autoscaled<1, 128>(p.c.view<e4m3, by_rows>(), p.c.scales.view<float, by_rows>()), p.options,
                 ep::Identity{});
  });
}

template <auto Kernel>
static Runner routed_rows() {
  const Operand routed = rows(E::f16).gathered_rows().grouped_rows();
  return header_only<Kernel>(product(routed, cols(E::f16), routed, {links::probe}), [](const Product& p) {
    return tuple(gathered(p.a, p.a.view<const f16, by_rows>()).grouped(p.groups), p.b.view<const f16, by_cols>(),
                 gathered(p.c, p.c.view<f16, by_rows>()).grouped(p.groups), p.options, p.probe);
  });
}

template <auto Kernel>
static Runner groups_along_k() {
  return header_only<Kernel>(
      product(cols(E::f32).grouped_cols(), rows(E::f32).grouped_rows(), rows(E::f32)), [](const Product& p) {
        return tuple(p.a.view<const float, by_cols>().transposed().grouped(p.groups).transposed(),
                     p.b.view<const float, by_rows>().grouped(p.groups), p.c.view<float, by_rows>(), p.options,
                     ep::Identity{});
      });
}

template <auto Kernel>
static Runner symmetric_floats() {
  return header_only<Kernel>(product(rows(E::f32).symmetric(), rows(E::f32), rows(E::f32)), [](const Product& p) {
    const auto a = p.a.structure == tg::Structure::lower
                       ? tg::symmetric(p.a.view<const float, by_rows, tg::Structure::lower>())
                       : tg::symmetric(p.a.view<const float, by_rows, tg::Structure::upper>());
    return tuple(a, p.b.view<const float, by_rows>(), p.c.view<float, by_rows>(), p.options, ep::Identity{});
  });
}

}  // namespace support
