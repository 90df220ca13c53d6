// The C interface's matrices and links, over Python's arrays. Each keeps its arrays alive.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "array.hpp"

namespace native {

class Matrix {
 public:
  // The array's last dimensions make the columns, those before them the rows, and the others the batch. There is none
  // if the strides need a copy.
  static std::optional<Matrix> of(nb::object object, int row_dimensions, int col_dimensions) {
    const Array array(object);
    const int first_of_cols = array.dimensions() - col_dimensions;
    const int first_of_rows = first_of_cols - row_dimensions;
    if (first_of_rows < 0 || row_dimensions < 0 || col_dimensions < 0) refuse("an array has too few dimensions");
    const Array::Side batches = array.side(0, first_of_rows);
    const Array::Side rows = array.side(first_of_rows, first_of_cols);
    const Array::Side cols = array.side(first_of_cols, array.dimensions());
    const bool is_empty = batches.size == 0 || rows.size == 0 || cols.size == 0;
    const auto has_lines = [&](Array::Side along, Array::Side across) {
      return is_empty || (along.is_contiguous() && across.is_even && (across.size == 1 || across.stride >= along.size));
    };
    const bool by_rows = has_lines(cols, rows);
    const bool has_batches = is_empty || batches.size == 1 || (batches.is_even && batches.stride >= 0);
    if (!has_batches || (!by_rows && !has_lines(rows, cols))) return {};

    const Array::Side along = by_rows ? cols : rows;
    const Array::Side across = by_rows ? rows : cols;
    Matrix matrix(std::move(object), array);
    matrix.view = tilegemm_matrix_of(array.element().type, by_rows ? TILEGEMM_ROW_MAJOR : TILEGEMM_COL_MAJOR,
                                     array.data(), rows.size, cols.size,
                                     is_empty || across.size == 1 ? std::max<int64_t>(along.size, 1) : across.stride);
    matrix.view.batch_count = batches.size;
    matrix.view.batch_stride = is_empty || batches.size == 1 ? 0 : batches.stride;
    return matrix;
  }

  // Each of these changes the matrix and returns it. Transposing comes before the others.
  Matrix& transposed() {
    std::swap(view.rows, view.cols);
    view.layout = view.layout == TILEGEMM_ROW_MAJOR ? TILEGEMM_COL_MAJOR : TILEGEMM_ROW_MAJOR;
    return *this;
  }

  Matrix& masked(tilegemm_structure half, tilegemm_mask_option option) {
    view.structure = half;
    view.mask_option = half == TILEGEMM_DENSE ? TILEGEMM_NO_MASK_OPTION : option;
    return *this;
  }

  Matrix& grouped(nb::object ends, bool by_cols) {
    const Array array(ends);
    require_one_gpu(gpu, array.gpu());
    view.group_ends = {array.data(), array.contiguous_size(), array.element().type};
    if (by_cols) view.flags |= TILEGEMM_INDEXES_COLS;
    owners_.push_back(std::move(ends));
    return *this;
  }

  Matrix& gathered(nb::object index, bool by_cols) {
    const Array array(index);
    require_one_gpu(gpu, array.gpu());
    view.index = {array.data(), array.contiguous_size(), array.element().type};
    if (by_cols) view.flags |= TILEGEMM_INDEXES_COLS;
    owners_.push_back(std::move(index));
    return *this;
  }

  // Takes a matrix of bytes, each of which has two codes that are neighbours in memory.
  Matrix& four_bits(tilegemm_type type) {
    view.type = type;
    (view.layout == TILEGEMM_ROW_MAJOR ? view.cols : view.rows) *= 2;
    view.ld *= 2;
    view.batch_stride *= 2;
    return *this;
  }

  // A block's side of 0 is the whole side.
  Matrix& scaled(int block_rows, int block_cols, const Matrix& scales) {
    view.block_rows = block_rows == 0 ? TILEGEMM_WHOLE : block_rows;
    view.block_cols = block_cols == 0 ? TILEGEMM_WHOLE : block_cols;
    view.scales = keep(scales);
    return *this;
  }

  Matrix& with_zeros(const Matrix& zeros) {
    view.zeros = keep(zeros);
    return *this;
  }

  Matrix& autoscaled() {
    view.flags |= TILEGEMM_AUTOSCALED;
    return *this;
  }

  Matrix& interleaved(const Matrix& odd) {
    view.odd = keep(odd);
    return *this;
  }

  tilegemm_matrix view = {};
  int gpu;
  bool is_read_only;
  const DLPackExchangeAPI* exchange;

 private:
  Matrix(nb::object owner, const Array& array)
      : gpu(array.gpu()), is_read_only(array.is_read_only), exchange(array.exchange), owner_(std::move(owner)) {}

  const tilegemm_matrix* keep(const Matrix& part) {
    require_one_gpu(gpu, part.gpu);
    owners_.push_back(nb::find(part));
    return &part.view;
  }

  nb::object owner_;
  std::vector<nb::object> owners_;
};

class Link {
 public:
  explicit Link(tilegemm_link_kind kind) : link_(tilegemm_link_of(kind)) {}

  static Link bias(nb::object vector) {
    Link link(TILEGEMM_COL_BIAS);
    const Array array = link.keep(std::move(vector));
    link.link_.data = array.data();
    link.columns = array.dimensions() == 1 ? array.size(0) : -1;
    link.link_.type = array.element().type;
    return link;
  }

  static Link store(const Matrix& to) {
    Link link(TILEGEMM_STORE);
    link.link_.matrix = &to.view;
    link.gpu = to.gpu;
    link.owners_.push_back(nb::find(to));
    return link;
  }

  // The text defines `Functor`, whose members are a pointer for each array.
  static Link source(std::string text, const nb::list& arrays) {
    if (text.find('\0') != std::string::npos) refuse("an epilogue's text has a null character");
    Link link(TILEGEMM_SOURCE);
    link.text_ = std::move(text);
    for (const nb::handle array : arrays) link.members_.push_back(link.keep(nb::borrow(array)).data());
    return link;
  }

  [[nodiscard]] tilegemm_link get() const {
    tilegemm_link whole = link_;
    whole.source = text_.c_str();
    whole.name = "Functor";
    whole.functor = static_cast<const void*>(members_.data());
    whole.functor_bytes = members_.size() * sizeof(void*);
    return whole;
  }

  std::optional<int> gpu;
  std::optional<int64_t> columns;  // the columns that C must have

 private:
  Array keep(nb::object object) {
    const Array array(object);
    static_cast<void>(array.contiguous_size());
    require_one_gpu(gpu.value_or(array.gpu()), array.gpu());
    gpu = array.gpu();
    owners_.push_back(std::move(object));
    return array;
  }

  tilegemm_link link_;
  std::string text_;
  std::vector<const void*> members_;
  std::vector<nb::object> owners_;
};

}  // namespace native
