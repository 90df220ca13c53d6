// Refuses arguments that do not describe a product. Makes no CUDA call.
#pragma once

#include <cinttypes>

#include "tilegemm/core/product.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/runtime/check_groups.hpp"
#include "tilegemm/runtime/overlap.hpp"

namespace tilegemm {

// The limit on each of m, n, k and the batch count.
inline constexpr std::int64_t max_size = INT32_MAX;

namespace detail {

#define TILEGEMM_REQUIRE(condition, ...) \
  if (!(condition)) return TILEGEMM_REFUSAL(invalid_argument, __VA_ARGS__)

TILEGEMM_OUTLINE inline Status check_sizes(const ErasedView& view) {
  const Geometry& g = view.geometry;
  TILEGEMM_REQUIRE(g.flaw == nullptr, "%c %s", view.name, g.flaw);
  const Geometry::Misfit& misfit = g.misfit;
  TILEGEMM_REQUIRE(!misfit.happened,
                   "%c is block(%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ") of a %" PRId64 "x%" PRId64
                   " matrix: it does not fit, or lies beyond the address space",
                   view.name, misfit.row, misfit.col, misfit.rows, misfit.cols, misfit.parent_rows, misfit.parent_cols);
  TILEGEMM_REQUIRE(g.rows >= 0 && g.cols >= 0, "%c is %" PRId64 "x%" PRId64 ": a size is negative", view.name, g.rows,
                   g.cols);
  TILEGEMM_REQUIRE(g.rows <= max_size && g.cols <= max_size,
                   "%c is %" PRId64 "x%" PRId64 ": a size is above the limit of %" PRId64, view.name, g.rows, g.cols,
                   max_size);
  TILEGEMM_REQUIRE(g.batch_count >= 0 && g.batch_count <= max_size,
                   "%c has a batch count of %" PRId64 ": it must be in 0...%" PRId64, view.name, g.batch_count,
                   max_size);
  return check_indexed_side(view);
}

inline double real(int64_t x) { return static_cast<double>(x); }

// Whether the last batch's offset can be worked out, even if nothing is accessed there.
inline bool batches_fit(int64_t count, int64_t stride, int element_bytes) {
  const double bytes = real(max<int64_t>(count - 1, 0)) * real(stride) * element_bytes;
  return bytes <= max_extent_bytes && bytes >= -max_extent_bytes;
}

TILEGEMM_OUTLINE inline Status check_strides(const ErasedView& view) {
  const Geometry& g = view.geometry;
  TILEGEMM_REQUIRE(batches_fit(g.batch_count, g.batch_stride, view.element_bytes),
                   "%c's extent overflows the address space: batch count %" PRId64 " and batch stride %" PRId64,
                   view.name, g.batch_count, g.batch_stride);
  if (view.empty()) return {};
  TILEGEMM_REQUIRE(g.ld >= view.inner_size(),
                   "%c has leading dimension %" PRId64 " but its %s have %" PRId64 " elements", view.name, g.ld,
                   view.layout == Layout::row_major ? "rows" : "columns", view.inner_size());
  TILEGEMM_REQUIRE(g.batch_stride >= 0, "%c has batch stride %" PRId64 ": it must not be negative", view.name,
                   g.batch_stride);
  TILEGEMM_REQUIRE(!g.indirect || g.batch_stride == 0, "%c is a pointer array but has batch stride %" PRId64, view.name,
                   g.batch_stride);
  const double extent =
      real(view.outer_size() - 1) * real(view.geometry.ld) + real(g.batch_count - 1) * real(g.batch_stride);
  TILEGEMM_REQUIRE(extent * view.element_bytes <= max_extent_bytes,
                   "%c's extent overflows the address space: %" PRId64 "x%" PRId64 " with leading dimension %" PRId64
                   ", batch count %" PRId64 " and batch stride %" PRId64,
                   view.name, g.rows, g.cols, g.ld, g.batch_count, g.batch_stride);
  return {};
}

inline Status check_geometry(const ErasedView& view) {
  TILEGEMM_TRY(check_sizes(view));
  return check_strides(view);
}

inline Status check_input(const ErasedView& input, const Geometry& c) {
  const Geometry& g = input.geometry;
  TILEGEMM_TRY(check_same_groups(input, c.side));
  TILEGEMM_REQUIRE(g.batch_count == 1 || g.batch_count == c.batches_or_groups(),
                   "%c has %" PRId64 " batches but C has %" PRId64 "%s: an input needs C's %s, or to be unbatched",
                   input.name, g.batch_count, c.batches_or_groups(), c.side.has_groups() ? " groups" : "",
                   c.side.has_groups() ? "count of groups" : "batch count");
  TILEGEMM_REQUIRE(input.stored_half().geometry.option != MaskOption::mirror_rest,
                   "%c has mirror_rest, which is for the output only", input.name);
  TILEGEMM_REQUIRE(!input.is_symmetric() || g.rows == g.cols,
                   "%c is %" PRId64 "x%" PRId64 ", but a %s matrix is square", input.name, g.rows, g.cols,
                   g.symmetry.hermitian ? "Hermitian" : "symmetric");
  const bool k_runs_through_memory = (input.layout == Layout::row_major) == (input.name == 'A');
  TILEGEMM_REQUIRE(!input.is_prepared() || g.planes.k_runs_through_memory == k_runs_through_memory,
                   "%c was prepared as the other operand: as %c it needs its own preparation", input.name, input.name);
  return {};
}

inline Status check_shapes(const ErasedView& a, const ErasedView& b, const ErasedView& c) {
  const Geometry ga = a.other_side().geometry;
  const Geometry gb = b.other_side().geometry;
  const Geometry gc = c.other_side().geometry;
  TILEGEMM_REQUIRE(ga.cols == gb.rows,
                   "A is %" PRId64 "x%" PRId64 " but B is %" PRId64 "x%" PRId64 ": the inner sizes differ", ga.rows,
                   ga.cols, gb.rows, gb.cols);
  TILEGEMM_REQUIRE(gc.rows == ga.rows && gc.cols == gb.cols,
                   "C is %" PRId64 "x%" PRId64 " but the product of A and B is %" PRId64 "x%" PRId64, gc.rows, gc.cols,
                   ga.rows, gb.cols);
  TILEGEMM_REQUIRE(gc.option != MaskOption::unit_diagonal, "C has unit_diagonal, which is for inputs only");
  TILEGEMM_REQUIRE(gc.option != MaskOption::mirror_rest || gc.rows == gc.cols,
                   "C is %" PRId64 "x%" PRId64 " but mirror_rest needs a square output", gc.rows, gc.cols);
  TILEGEMM_TRY(check_same_groups(b, ga.side));
  TILEGEMM_REQUIRE(!ga.side.has_groups() || gc.side.has_groups() || gc.batch_count == ga.side.groups.count,
                   "%" PRId64 " groups cut k, but C has %" PRId64 " batches: it needs one for each group",
                   ga.side.groups.count, gc.batch_count);
  TILEGEMM_TRY(check_input(a, gc));
  return check_input(b, gc);
}

inline Status check_pointer(const ErasedView& view, bool may_be_null) {
  TILEGEMM_TRY(check_index_pointers(view, may_be_null));
  TILEGEMM_REQUIRE(view.address != 0 || may_be_null || (view.is_gathered() && view.empty()),
                   "%c is a null pointer, but its %" PRId64 "x%" PRId64 " elements are needed", view.name,
                   view.geometry.rows, view.geometry.cols);
  const int alignment = view.geometry.indirect ? bytes_of<void*> : gcd(view.element_bytes, view.struct_alignment);
  TILEGEMM_REQUIRE(view.address % alignment == 0, "%c's pointer 0x%" PRIxPTR " is not aligned to its %d-byte elements",
                   view.name, view.address, alignment);
  return {};
}

inline Status check_options(const Options& options, bool is_complex = false) {
  TILEGEMM_REQUIRE(is_complex || (options.alpha_imag == 0 && options.beta_imag == 0),
                   "alpha_imag is %g and beta_imag %g, but the elements are real", options.alpha_imag,
                   options.beta_imag);
  TILEGEMM_REQUIRE(options.max_sms >= 0, "max_sms is %d: it must not be negative", options.max_sms);
  TILEGEMM_REQUIRE(options.workspace.bytes() >= 0, "the workspace has %" PRId64 " bytes: its size must not be negative",
                   options.workspace.bytes());
  TILEGEMM_REQUIRE(reinterpret_cast<uintptr_t>(options.fallback) % alignof(FallbackCounts) == 0,
                   "the fallback counts at %p are not aligned to 8 bytes", static_cast<void*>(options.fallback));
  return {};
}

// Only a single product can be batch-invariant, so solves, lists and the like call this.
inline Status refuse_invariance(const Options& options) {
  if (!options.batch_invariant) return {};
  return TILEGEMM_REFUSAL(unsupported, "batch_invariant is only for gemm on one GPU");
}

inline Status check_entry_count(const ErasedView& output) {
  const Geometry& g = output.geometry;
  TILEGEMM_REQUIRE(real(g.rows) * real(g.cols) * real(g.batch_count) * output.element_bytes <= max_extent_bytes,
                   "%c's extent overflows the address space: %" PRId64 " batches of %" PRId64 "x%" PRId64, output.name,
                   g.batch_count, g.rows, g.cols);
  return {};
}

// Checks an output that is not empty.
TILEGEMM_OUTLINE inline Status check_output(const ErasedView& output, bool planning) {
  const Geometry& g = output.geometry;
  TILEGEMM_REQUIRE(!g.conjugated, "%c is conjugated, which is for inputs only", output.name);
  TILEGEMM_TRY(check_pointer(output, planning));
  TILEGEMM_TRY(check_entry_count(output));
  TILEGEMM_REQUIRE(g.indirect || !batches_overlap(output),
                   "%c's batches overlap each other: batch stride %" PRId64 " for %" PRId64 "x%" PRId64
                   " with leading dimension %" PRId64,
                   output.name, g.batch_stride, g.rows, g.cols, g.ld);
  return {};
}

inline Status check_apart(const ErasedView& other, const ErasedView& output, const char* what = "an input") {
  TILEGEMM_REQUIRE(
      other.empty() || !other.is_located() || !output.is_located() || !views_overlap(other.stored_half(), output),
      "%c at 0x%" PRIxPTR " overlaps %c at 0x%" PRIxPTR ": the output must not share memory with %s", output.name,
      output.address, other.name, other.address, what);
  return {};
}

// `planning` allows null pointers, since nothing will be accessed.
TILEGEMM_OUTLINE inline Status check_arguments(const Arguments& arguments, bool planning) {
  const ErasedView& c = arguments.c;
  for (const ErasedView* view : {&arguments.a, &arguments.b, &c}) TILEGEMM_TRY(check_geometry(*view));
  TILEGEMM_TRY(check_shapes(arguments.a, arguments.b, c));
  TILEGEMM_TRY(check_options(arguments.options, c.is_complex));
  if (!arguments.has_entries()) return {};

  TILEGEMM_TRY(check_output(c, planning));
  TILEGEMM_TRY(check_ends(arguments.a, planning));
  if (alpha_of(arguments.options) == 0 || arguments.a.other_side().empty()) return {};
  for (const ErasedView* input : {&arguments.a, &arguments.b}) {
    TILEGEMM_TRY(check_pointer(*input, planning));
    TILEGEMM_TRY(check_apart(*input, c));
  }
  return {};
}

// `memory` is to take so many bytes of planes.
TILEGEMM_OUTLINE inline Status check_preparation(const ErasedView& input, const Workspace& memory, int64_t bytes) {
  TILEGEMM_TRY(check_geometry(input));
  TILEGEMM_REQUIRE(input.geometry.option != MaskOption::mirror_rest, "%c has mirror_rest, which is for the output only",
                   input.name);
  if (bytes == 0) return {};
  TILEGEMM_TRY(check_pointer(input, false));
  if (memory.bytes() < bytes) {
    return TILEGEMM_REFUSAL(workspace_too_small, "preparing %c needs %" PRId64 " bytes, but was given %" PRId64,
                            input.name, bytes, memory.bytes());
  }
  TILEGEMM_REQUIRE(memory.data() != nullptr, "the memory for preparing %c is a null pointer", input.name);
  const ErasedView planes{'P',
                          reinterpret_cast<uintptr_t>(memory.data()),
                          1,
                          Layout::row_major,
                          Structure::dense,
                          {.rows = 1, .cols = bytes, .ld = bytes}};
  TILEGEMM_REQUIRE(!input.is_located() || !views_overlap(input, planes),
                   "the memory for preparing %c overlaps it, but products still need its entries", input.name);
  return {};
}

#undef TILEGEMM_REQUIRE

}  // namespace detail
}  // namespace tilegemm
