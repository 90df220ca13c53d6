// The two ways to name kernels, and the list of kernels that one gives for a signature.
#pragma once

#include <utility>

#include "tilegemm/method/methods.cuh"
#include "tilegemm/plan/choose.hpp"

namespace tilegemm::detail {

template <Policy P>
struct Constant {
  static constexpr Policy value = P;
};

// An entry of a selector's table, with its defaults filled in.
template <class Selector, class In, bool Masked, bool Heavy, int I>
struct EntryAt {
  static constexpr Policy entry = Selector::template table<In, Masked, Heavy>.entries[I];
  static constexpr Engine engine = entry.engine;
  using Method = MethodFor<In, entry.math>;
  static constexpr Policy value = Method::template with_defaults<engine, In, entry.math>(entry);
  using Tile = TileShapeOf<Constant<value>, Selector::automatic>;
};

template <class Entry, class Sig>
inline constexpr KernelTraits traits_of =
    MethodIn<typename Entry::Method, Sig>::template traits<Entry::engine, typename Entry::Tile, Sig>(Entry::value);

template <class In, Math M>
constexpr Table automatic_table(bool masked, bool has_heavy_epilogue = false) {
  Table table{masked, has_heavy_epilogue};
  MethodFor<In, M>::template add_kernels<In, M>(table);
  return table;
}

template <Math M>
struct Automatic {
  static constexpr bool automatic = true;
  static constexpr Math math = M;

  template <class In, bool Masked, bool Heavy>
  static constexpr Table table = automatic_table<In, M>(Masked, Heavy);

  static Choice choose(const Candidates& candidates, const Request& request, const DeviceFacts& facts) {
    return choose_cheapest(candidates, request, facts);
  }

  template <bool Report, class Sig>
  static constexpr bool check() {
    return check_math<Report, typename Sig::In, M>();
  }
};

template <Policy P>
struct Explicit {
  static constexpr bool automatic = false;
  static constexpr Math math = P.math;

  template <class In, bool Masked, bool Heavy>
  static constexpr Table table{Masked, Heavy, 1, {P}};

  static Choice choose(const Candidates& candidates, const Request& request, const DeviceFacts& facts) {
    return follow_policy(candidates, request, facts);
  }

  template <bool Report, class Sig>
  static constexpr bool check() {
    using Entry = EntryAt<Explicit, typename Sig::In, Sig::masked, false, 0>;
    // clang-format off
    TILEGEMM_RULE(has_numbers_in_range(P), "every number in a policy must be in 0...4096, or for split_tiles 0 or more")
    TILEGEMM_RULES(check_math, typename Sig::In, P.math)
    TILEGEMM_RULE(!IsComplex<typename Sig::In> || P.math != Math::native || P.engine == Engine::simt || P.engine == Engine::mma,
                  "native complex products run on the simt and mma engines")
    TILEGEMM_RULE(!P.ping_pong || (P.engine == Engine::wgmma && (P.math == Math::native || P.math == Math::tf32) && P.cluster_k <= 1),
                  "ping_pong is for the wgmma engine, with Math::native or Math::tf32, and without cluster_k")
    TILEGEMM_RULES(Entry::Method::template check, Entry::value, Sig)
    TILEGEMM_RULE((traits_of<Entry, Sig>.takes(Sig::cut, Sig::indexed)),
                  "a policy for grouped or gathered inputs must multiply them as they are, and groups cut k on wgmma only for 16-bit inputs, and on gemv not for narrow ones")
    TILEGEMM_RULE(Sig::cut == Cut::none || P.split_k <= 1, "with groups there is no split_k; cluster_k shares a long k")
    TILEGEMM_RULE(cluster_size(Entry::value) <= max_cluster_size, "a cluster has at most 8 blocks, those along k included")
    TILEGEMM_RULE((P.cluster_k <= 1 || traits_of<Entry, Sig>.sums_in_clusters),
                  "this kernel has no cluster_k: it does not split k, or its block is a single warp or under four rows")
    TILEGEMM_RULE((traits_of<Entry, Sig>.shared_bytes <= max_shared_bytes),
                  "the policy needs more than 227 KiB of shared memory: use a smaller block or fewer stages")
    return true;
    // clang-format on
  }
};

template <class Sig>
inline constexpr bool is_heavy = arithmetic_of<typename Sig::Epilogue> >= heavy_arithmetic;

template <class Selector, class Sig,
          class Indices = std::make_integer_sequence<
              int, Selector::template table<typename Sig::In, Sig::masked, is_heavy<Sig>>.count>>
class KernelList;

template <class Selector, class Sig, int... I>
class KernelList<Selector, Sig, std::integer_sequence<int, I...>> {
  template <int Index>
  using At = EntryAt<Selector, typename Sig::In, Sig::masked, is_heavy<Sig>, Index>;

  template <int Index>
  static constexpr bool is_used =
      traits_of<At<Index>, Sig>.takes(Sig::cut, Sig::indexed) &&
      (Sig::cut == Cut::none ||
       !Selector::template table<typename Sig::In, Sig::masked, is_heavy<Sig>>.is_fitting[Index]);

 public:
  static Candidates candidates() {
    static constexpr Candidate list[] = {
        {At<I>::value, traits_of<At<I>, Sig>, &At<I>::Method::model, is_used<I> ? I : -1}...};
    return {list, sizeof...(I), Selector::choose, Selector::math};
  }

  // Only this puts kernels in the program. `epilogue` points to the signature's.
  template <class Device>
  static void enqueue(const Piece& piece, const void* epilogue, Device& device) {
    (enqueue_if_chosen<I>(piece, *static_cast<const typename Sig::Epilogue*>(epilogue), device), ...);
  }

 private:
  template <int Index, class Device>
  static void enqueue_if_chosen(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    using Entry = At<Index>;
    constexpr KernelTraits traits = traits_of<Entry, Sig>;
    constexpr bool may_pack = Selector::automatic || traits.uses_tma || traits.k_major_only || Sig::indexed ||
                              Entry::value.pack.a || Entry::value.pack.b;
    constexpr bool may_split = Selector::automatic || Entry::value.split_k > 1;
    if (piece.decision.choice.best.candidate.entry != Index) return;
    if constexpr (!is_used<Index>) {
      return;
    } else if constexpr (Device::can_run(traits.needs)) {
      MethodIn<typename Entry::Method, Sig>::template enqueue<Entry::engine, typename Entry::Tile, Sig, may_pack,
                                                              may_split>(piece, epilogue, device);
    } else {
      device.refuse_kernel();
    }
  }
};

}  // namespace tilegemm::detail
