// Changes each entry of a matrix by itself, for what BLAS asks beside its products.
#pragma once

#include "tilegemm/algorithm/entry_change.hpp"
#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/element.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

template <class T>
struct EntrywiseKernel {
  static constexpr Target needs{75};
  static constexpr int threads = 256;
  static constexpr int blocks_per_sm = 4;

  struct Params {
    DeviceMatrix<T> matrix;  // row-major
    int64_t entries;
    EntryChange change;
    const T* factor;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const DeviceMatrix<T>& matrix = params.matrix;
    arch::wait_for_previous_kernel();
    if (params.change == EntryChange::clear_if_zero && *params.factor != 0) return;
    for (int64_t i = int64_t{arch::block_index()} * threads + arch::thread_index(); i < params.entries;
         i += int64_t{arch::block_count()} * threads) {
      const int64_t line = i / matrix.cols;
      T& entry =
          matrix.of_batch(static_cast<int>(line / matrix.rows))[line % matrix.rows * matrix.ld + i % matrix.cols];
      entry = params.change == EntryChange::keep_real_part ? real_part(entry)
              : *params.factor == 0                        ? T{}
                                                           : *params.factor * entry;
    }
  }
};

template <>
struct KernelFamily<Family::entrywise> {
  template <KernelSpec S, class Links>
  using Kernel = EntrywiseKernel<TypeOf<S.signature.a.element>>;
};

}  // namespace tilegemm::detail
