// The one form of a matrix in a kernel.
#pragma once

#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

// A batch of matrices. The layout is in the type of whatever holds it.
template <class T>
struct DeviceMatrix {
  T* data = nullptr;
  int64_t ld = 0;
  int64_t stride = 0;            // through the data, or else the pointers; 0 when all batches share one matrix
  T* const* pointers = nullptr;  // in place of data
  int64_t offset = 0;            // from each of the pointers
  int rows = 0;
  int cols = 0;
  Mask mask = {};
  bool conjugated = false;

  [[nodiscard]] TILEGEMM_HOST_DEVICE T* of_batch(int batch) const {
    return pointers != nullptr ? pointers[batch * stride] + offset : data + batch * stride;
  }
};

// The address of an entry of a gathered matrix, or null if its index is out of range.
template <Layout L, bool OfCols, class T>
TILEGEMM_HOST_DEVICE T* gathered_entry(const DeviceMatrix<T>& matrix, const IndexedSide& side, Coord at) {
  int64_t& line = OfCols ? at.col : at.row;
  line = side.source_of(line);
  if (line < 0) return nullptr;
  return matrix.of_batch(static_cast<int>(at.batch)) +
         (L == Layout::row_major ? at.row * matrix.ld + at.col : at.col * matrix.ld + at.row);
}

// Whether every row of the matrix at `first` starts on a multiple of `bytes`.
template <class T>
TILEGEMM_HOST_DEVICE bool rows_aligned(const T* first, int64_t ld, int bytes) {
  return (reinterpret_cast<uintptr_t>(first) | static_cast<uintptr_t>(ld) * sizeof(T)) % bytes == 0;
}

template <Major M>
TILEGEMM_HOST_DEVICE constexpr int64_t input_offset(int64_t line, int64_t k, int64_t ld) {
  return M == Major::k ? line * ld + k : k * ld + line;
}

}  // namespace tilegemm::detail
