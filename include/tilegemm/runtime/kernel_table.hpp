// The kernels that a file holds, by their specs.
#pragma once

#include <utility>

#include "tilegemm/core/status.hpp"
#include "tilegemm/engine/entry.cuh"
#include "tilegemm/plan/kernel_list.hpp"

namespace tilegemm::detail {

struct CompiledKernel {
  const void* entry = nullptr;
  int params_bytes = 0;
};

struct KernelTable {
  struct Row {
    KernelSpec spec;
    CompiledKernel kernel;
  };

  const Row* rows = nullptr;
  int count = 0;

  // The result has no entry point if the file lacks the kernel.
  [[nodiscard]] CompiledKernel find(const KernelSpec& spec) const {
    for (const Row* row = rows; row < rows + count; ++row) {
      if (row->spec.tile == spec.tile && row->spec == spec) return row->kernel;
    }
    return {};
  }
};

// The host lays parameters out by hand, so each launch holds their size against the compiler's.
inline Status check_launch(const KernelSpec& spec, const CompiledKernel& kernel, int params_bytes) {
  if (kernel.entry != nullptr && kernel.params_bytes == params_bytes) return {};
  return TILEGEMM_REFUSAL(unsupported, "a fault in tilegemm: its %s kernel %s %d bytes of parameters, and was given %d",
                          name_of(spec.family), kernel.entry == nullptr ? "is missing, so it takes" : "takes",
                          kernel.params_bytes, params_bytes);
}

template <class Place, KernelSpec S, class Links>
KernelTable::Row row_for() {
  using Kernel = KernelOf<S, Links>;
  return {S, {Place::template entry<Kernel>(), bytes_of<typename Kernel::Params>}};
}

// Only this puts kernels in a program. Kernels::list is a KernelList.
template <class Place, class Kernels, class Links = LinkList<>, int... I>
KernelTable table_of(std::integer_sequence<int, I...> /*indices*/) {
  static const KernelTable::Row rows[] = {row_for<Place, KernelSpec{}, LinkList<>>(),
                                          row_for<Place, Kernels::list.specs[I], Links>()...};
  return {rows, sizeof...(I) + 1};
}

}  // namespace tilegemm::detail
