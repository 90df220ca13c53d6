// Refuses the library's own epilogues when their operands do not fit C.
#pragma once

#include "tilegemm/epilogue/functors.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

template <class Epilogue>
struct EpilogueCheck {
  static Status of(const Epilogue& /*epilogue*/, const Geometry& /*c*/) { return {}; }
};

template <class T, Axis A, Combination C>
struct EpilogueCheck<VectorEpilogue<T, A, C>> {
  static Status of(const VectorEpilogue<T, A, C>& epilogue, const Geometry& c) {
    const bool aligned = epilogue.values != nullptr && reinterpret_cast<uintptr_t>(epilogue.values) % sizeof(T) == 0;
    if (aligned && batches_fit(c.batches_or_groups(), epilogue.batch_stride, bytes_of<T>)) return {};
    return TILEGEMM_REFUSAL(
        invalid_argument, "the epilogue's %s %s %s", A == Axis::row ? "row" : "column",
        C == Combination::add ? "bias" : "scale",
        aligned ? "has a batch stride that overflows the address space" : "is a null or misaligned pointer");
  }
};

inline Status check_addend(const ErasedView& addend, const Geometry& c) {
  const Geometry g = addend.other_side().geometry;
  TILEGEMM_TRY(check_geometry(addend));
  if (g.rows != c.rows || g.cols != c.cols) {
    return TILEGEMM_REFUSAL(invalid_argument, "D is %" PRId64 "x%" PRId64 " but C is %" PRId64 "x%" PRId64, g.rows,
                            g.cols, c.rows, c.cols);
  }
  TILEGEMM_TRY(check_input(addend, c));
  return check_pointer(addend, false);
}

inline Status in_addend(const Status& status) {
  return status.ok() ? status : TILEGEMM_REFUSAL(invalid_argument, "in the epilogue add(D), %s", status.message());
}

template <class T, Layout L, Structure S>
struct EpilogueCheck<AddEpilogue<T, L, S>> {
  static Status of(const AddEpilogue<T, L, S>& epilogue, const Geometry& c) {
    return in_addend(check_addend(erase('D', epilogue.view), c));
  }
};

template <class V>
struct EpilogueCheck<AddGathered<V>> {
  static Status of(const AddGathered<V>& epilogue, const Geometry& c) {
    return in_addend(check_addend(erase('D', epilogue.view), c));
  }
};

template <class Factor>
struct EpilogueCheck<ScaleEpilogue<Factor>> {
  static Status of(const ScaleEpilogue<Factor>& epilogue, const Geometry& /*c*/) {
    if (epilogue.factor != nullptr && reinterpret_cast<uintptr_t>(epilogue.factor) % sizeof(Factor) == 0) return {};
    return TILEGEMM_REFUSAL(invalid_argument, "the epilogue's factor is a null or misaligned pointer");
  }
};

template <class Add, class Factor>
struct EpilogueCheck<ScaledAddEpilogue<Add, Factor>> {
  static Status of(const ScaledAddEpilogue<Add, Factor>& epilogue, const Geometry& c) {
    TILEGEMM_TRY(EpilogueCheck<Add>::of(epilogue.add, c));
    return EpilogueCheck<ScaleEpilogue<Factor>>::of(epilogue.scale, c);
  }
};

template <class First, class Second>
struct EpilogueCheck<ChainEpilogue<First, Second>> {
  static Status of(const ChainEpilogue<First, Second>& chain, const Geometry& c) {
    TILEGEMM_TRY(EpilogueCheck<First>::of(chain.first, c));
    return EpilogueCheck<Second>::of(chain.second, c);
  }
};

}  // namespace tilegemm::detail
