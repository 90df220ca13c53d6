// The policies that the tuner tries: a spread over each engine, and the library's own.
#pragma once

#include <algorithm>
#include <array>

#include "support/header_only.hpp"

namespace bench {

namespace tg = tilegemm;

enum class Tuned { f32, f64, f16, bf16, tf32, emulated };

template <Tuned T>
using TunedElement = std::conditional_t<
    T == Tuned::f64, double,
    std::conditional_t<T == Tuned::f16, __half, std::conditional_t<T == Tuned::bf16, __nv_bfloat16, float>>>;

// Each policy here is one more kernel to compile.
struct Space {
  std::array<tg::Policy, 96> policies = {};
  int count = 0;

  constexpr void add(const tg::Policy& policy) {
    if (std::find(policies.begin(), policies.begin() + count, policy) == policies.begin() + count)
      policies.at(count++) = policy;
  }
};

template <class In, tg::Math M>
constexpr Space space_of() {
  using enum tg::Engine;
  Space space;
  const auto add = [&](tg::Engine engine, tg::Policy::Block block, int stages = 0, tg::Policy::Grid threads = {}) {
    space.add(tg::Policy{.engine = engine, .math = M, .block = block, .threads = threads, .stages = stages});
  };
  const int line = 128 / tg::detail::bytes_of<In>;
  for (const tg::Policy::Grid tile :
       {tg::Policy::Grid{128, 256}, {256, 128}, {128, 192}, {192, 192}, {128, 128}, {128, 64}, {64, 256}, {64, 128}}) {
    add(wgmma, {tile.m, tile.n});
  }
  for (const tg::Policy::Grid tile : {tg::Policy::Grid{128, 256},
                                      {128, 128},
                                      {64, 128},
                                      {128, 64},
                                      {64, 64},
                                      {128, 32},
                                      {32, 64},
                                      {32, 32},
                                      {64, 8},
                                      {16, 64}}) {
    for (const int stages : {3, 4}) add(mma, {tile.m, tile.n, line}, stages);
    add(mma, {tile.m, tile.n, tile.m * tile.n > 2048 ? line / 2 : line * 2}, 4);
  }
  add(wgmma, {64, 64}, 5);
  add(wgmma, {64, 64}, 12);
  for (const int stages : {1, 2}) add(mma, {16, 16, 16}, stages, {8, 4});
  add(simt, {64, 128, 16}, 3, {8, 16});
  add(simt, {128, 128, 16}, 2, {16, 16});
  add(simt, {64, 64, 16}, 3, {8, 16});
  for (const int k : {32, 64}) add(small_k, {256, 0, k});
  constexpr tg::detail::Signature signature{{tg::detail::element_type_of<In>}, {tg::detail::element_type_of<In>}};
  tg::detail::Table table;
  with_method(signature, M, [&](auto method) { method.add_entries(table, signature, M); });
  for (int i = 0; i < table.count; ++i) {
    if (table.entries[i].policy.math == M) space.add(table.entries[i].policy);
  }
  return space;
}

// Policies that differ only in these share a kernel.
inline constexpr tg::Policy::Grid clusters[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}};
inline constexpr int splits[] = {1, 2, 4, 8, 16, 64, 512};

constexpr tg::Policy variant_of(tg::Policy policy, int variant) {
  policy.cluster = clusters[variant % std::size(clusters)];
  policy.split_k = splits[variant / std::size(clusters)];
  return policy;
}

template <tg::Policy P, class In, support::Form F>
static void add_if_legal(std::vector<support::Runner>& paths) {
  using namespace tg::detail;
  using V = support::Views<In, In, F>;
  using Any = support::Product;
  constexpr Signature signature = signature_of(
      call_spec<decltype(V::a(Any{})), decltype(V::b(Any{})), decltype(V::c(Any{})), tg::epilogue::Identity>);
  if constexpr (!check_policy<0>(P, signature)) paths.push_back(support::runner<P, In, F>());
}

// Every Shards-th kernel of the space, with all its variants. The last shard adds automatic choice.
template <Tuned T, support::Form F, int Shard, int Shards>
static std::vector<support::Runner> tuning_paths() {
  using In = TunedElement<T>;
  constexpr tg::Math math = T == Tuned::tf32       ? tg::Math::tf32
                            : T == Tuned::emulated ? tg::Math::emulated
                                                   : tg::Math::native;
  static constexpr Space space = space_of<In, math>();
  constexpr int variants = std::size(clusters) * std::size(splits);
  constexpr int kernels = (space.count - Shard + Shards - 1) / Shards;
  std::vector<support::Runner> paths;
  [&]<int... I>(std::integer_sequence<int, I...> /*indices*/) {
    (add_if_legal<variant_of(space.policies[I / variants * Shards + Shard], I % variants), In, F>(paths), ...);
  }(std::make_integer_sequence<int, kernels * variants>{});
  if constexpr (Shard == Shards - 1) paths.push_back(support::runner<math, In, F>());
  return paths;
}

}  // namespace bench
