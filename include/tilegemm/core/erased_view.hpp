// A view with its type erased: the one form of a matrix on the host, from the checks to the launch.
#pragma once

#include "tilegemm/core/device_matrix.hpp"

namespace tilegemm::detail {

struct ErasedScales;

struct ErasedView {
  char name;
  uintptr_t address;  // the address of the first element, or of a pointer array
  int element_bytes;
  Layout layout;
  Structure structure;
  Geometry geometry;
  int struct_alignment = 0;  // for elements that need not be aligned to their size
  int packed = 1;            // elements in a byte. If 2, rows and cols count those, but strides count bytes
  const ErasedScales* scales = nullptr;
  bool is_complex = false;

  // The inner index runs through memory.
  [[nodiscard]] int64_t outer_size() const { return layout == Layout::row_major ? geometry.rows : geometry.cols; }
  [[nodiscard]] int64_t inner_size() const {
    const int64_t size = layout == Layout::row_major ? geometry.cols : geometry.rows;
    return packed == 1 ? size : ceil_div<int64_t>(size, packed);
  }
  [[nodiscard]] bool empty() const { return geometry.rows == 0 || geometry.cols == 0 || geometry.batch_count == 0; }
  [[nodiscard]] Mask mask() const { return {structure, geometry.option}; }
  // Which index runs through memory, if the view is an input of lines x k.
  [[nodiscard]] Major major() const { return layout == Layout::row_major ? Major::k : Major::mn; }

  // Whether the host knows where the elements are.
  [[nodiscard]] bool is_located() const { return address != 0 && !geometry.indirect; }
  [[nodiscard]] bool is_prepared() const { return geometry.planes.memory != nullptr; }
  // Whether one matrix serves all batches.
  [[nodiscard]] bool is_shared() const {
    return geometry.indirect ? geometry.batch_count <= 1 : geometry.batch_stride == 0;
  }

  [[nodiscard]] bool is_gathered() const { return geometry.side.has_index(); }

  [[nodiscard]] bool is_symmetric() const { return geometry.symmetry.half != Structure::dense; }

  // What is in memory: a triangle, if the view is symmetric.
  [[nodiscard]] ErasedView stored_half() const {
    ErasedView half = *this;
    if (is_symmetric()) {
      half.structure = geometry.symmetry.half;
      half.geometry.option = geometry.symmetry.option;
    }
    return half;
  }

  // `erase` gives a gathered view the sizes of its memory. This changes between those and the sizes that it multiplies
  // with.
  [[nodiscard]] ErasedView other_side() const {
    ErasedView other = *this;
    other.change_side();
    return other;
  }

  void change_side() {
    Geometry& g = geometry;
    if (is_gathered()) swap_values(g.side.of_cols ? g.cols : g.rows, g.side.other_size);
  }

  // The same memory, with a whole byte for an element.
  [[nodiscard]] ErasedView unpacked() const {
    ErasedView bytes = *this;
    (layout == Layout::row_major ? bytes.geometry.cols : bytes.geometry.rows) = inner_size();
    bytes.packed = 1;
    return bytes;
  }

  void transpose() {
    layout = flipped(layout);
    structure = flipped(structure);
    geometry.transpose();
  }

  // Makes row `first` the first. It may be negative, for a copy that holds only the later rows of a matrix.
  void start_at_row(int64_t first) {
    const int64_t elements = layout == Layout::row_major ? first * geometry.ld : first / packed;
    geometry.rows -= first;
    if (Integers& index = geometry.side.index; is_gathered() && !geometry.side.of_cols) {
      index.data = static_cast<const char*>(index.data) + first * index.bytes;
    } else if (geometry.indirect) {
      geometry.offset += elements;
    } else {
      address += elements * element_bytes;
    }
  }

  void keep_rows(Range rows) {
    start_at_row(rows.first);
    geometry.rows = rows.count;
  }

  void keep_batches(Range batches) {
    if (is_shared()) {
      geometry.batch_count = 1;
      return;
    }
    address += batches.first * (geometry.indirect ? int64_t{bytes_of<void*>} : geometry.batch_stride * element_bytes);
    geometry.batch_count = batches.count;
  }
};

// Strides that are never used may hold anything, so they are replaced by aligned ones.
TILEGEMM_OUTLINE inline void replace_unused_strides(ErasedView& view) {
  if (view.outer_size() <= 1 || view.empty())
    view.geometry.ld = round_up<int64_t>(clamp<int64_t>(view.inner_size(), 0, INT32_MAX), vector_bytes);
  if (view.geometry.batch_count <= 1) view.geometry.batch_stride = 0;
}

// A narrow input's scales and zero points, each as blocks of lines x blocks of k. The second of each is for the odd
// lines of an interleaved input.
struct ErasedScales {
  ErasedView scales[2];
  ErasedView zeros[2];

  // The scratch memory for copies of those that are gathered.
  [[nodiscard]] int64_t gathered_bytes() const { return bytes_of_copy(scales[0]) + bytes_of_copy(zeros[0]); }

  [[nodiscard]] ErasedScales gathered_to(const char* memory) const {
    ErasedScales copies = *this;
    if (scales[0].is_gathered()) copies.scales[0] = copy_of(scales[0], memory);
    if (zeros[0].is_gathered()) copies.zeros[0] = copy_of(zeros[0], memory + bytes_of_copy(scales[0]));
    return copies;
  }

 private:
  // Kernels read the lines of a block together.
  static ErasedView copy_of(const ErasedView& part, const char* memory) {
    const Geometry g = part.other_side().geometry;
    const int64_t ld = round_up<int64_t>(g.rows, vector_bytes);
    return {part.name,          reinterpret_cast<uintptr_t>(memory),
            part.element_bytes, Layout::col_major,
            Structure::dense,   {g.rows, g.cols, ld, g.batch_count, g.batch_count > 1 ? ld * g.cols : 0}};
  }

  static int64_t bytes_of_copy(const ErasedView& part) {
    const Geometry g = copy_of(part, nullptr).geometry;
    return part.is_gathered() ? g.ld * g.cols * g.batch_count * part.element_bytes : 0;
  }
};

template <AnyView V>
ErasedView erase(char name, const V& view) {
  const Geometry& geometry = geometry_of(view);
  const void* const first = geometry.indirect ? geometry.pointers : view.data();
  ErasedView erased{name, reinterpret_cast<uintptr_t>(first), bytes_of<ValueOf<V>>, V::layout, V::structure, geometry};
  erased.is_complex = IsComplex<ValueOf<V>>;
  erased.change_side();
  replace_unused_strides(erased);
  return erased;
}

// T may be any type of the elements' size.
template <class T>
TILEGEMM_OUTLINE DeviceMatrix<T> device_matrix(const ErasedView& view) {
  const Geometry& g = view.geometry;
  void* const first = reinterpret_cast<void*>(view.address);  // NOLINT(performance-no-int-to-ptr)
  return {g.indirect ? nullptr : static_cast<T*>(first),
          g.ld,
          g.indirect && !view.is_shared() ? 1 : g.batch_stride,
          g.indirect ? static_cast<T* const*>(first) : nullptr,
          g.offset,
          static_cast<int>(g.rows),
          static_cast<int>(g.cols),
          view.mask(),
          g.conjugated};
}

// The view as a matrix of bytes, whose strides count bytes too.
template <class Byte>
DeviceMatrix<Byte> in_bytes(const ErasedView& view) {
  DeviceMatrix<Byte> matrix = device_matrix<Byte>(view);
  matrix.ld *= view.element_bytes;
  (view.geometry.indirect ? matrix.offset : matrix.stride) *= view.element_bytes;
  return matrix;
}

}  // namespace tilegemm::detail
