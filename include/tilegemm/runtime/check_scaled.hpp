// Refuses narrow and scaled views whose parts do not fit each other, and turns a call with them into one without.
#pragma once

#include "tilegemm/runtime/check_fusion.hpp"

namespace tilegemm::detail {

// Corrects a view that `erase` has taken for one with a byte for each element.
TILEGEMM_OUTLINE inline Status pack_elements(ErasedView& view, int packed) {
  Geometry& g = view.geometry;
  const Status status = check_geometry(view);
  if (g.misfit.happened && packed > 1)
    return TILEGEMM_REFUSAL(invalid_argument, "%s, or begins within a byte", status.message());
  if (!status.ok()) return status;
  if (g.ld % packed != 0 || g.batch_stride % packed != 0) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "%c has leading dimension %" PRId64 " and batch stride %" PRId64
                            ": for four-bit elements both must be even",
                            view.name, g.ld, g.batch_stride);
  }
  view.packed = packed;
  g.ld /= packed;
  g.batch_stride /= packed;
  g.offset /= packed;
  replace_unused_strides(view);
  return {};
}

// `part` has one number for each block of `values`. A whole side is one block even if it is empty.
TILEGEMM_OUTLINE inline Status check_per_block(const ErasedView& part, const char* what, const Geometry& values,
                                               int block_rows, int block_cols, bool planning) {
  const auto blocks = [](int64_t size, int side) { return side == whole ? 1 : ceil_div<int64_t>(size, side); };
  const int64_t rows = blocks(values.rows, block_rows);
  const int64_t cols = blocks(values.cols, block_cols);
  const Geometry g = part.other_side().geometry;
  Status status = check_geometry(part);
  if (status.ok()) status = check_same_groups(part, values.side);
  if (status.ok() && (g.rows != rows || g.cols != cols)) {
    status = TILEGEMM_REFUSAL(invalid_argument, "they are %" PRId64 "x%" PRId64 " but must be %" PRId64 "x%" PRId64,
                              g.rows, g.cols, rows, cols);
  }
  if (status.ok() && g.batch_count != 1 && g.batch_count != values.batches_or_groups()) {
    status =
        TILEGEMM_REFUSAL(invalid_argument, "they have %" PRId64 " batches but must have %" PRId64 " or be unbatched",
                         g.batch_count, values.batches_or_groups());
  }
  if (status.ok() && !part.other_side().empty()) status = check_pointer(part, planning);
  return status.ok() ? status : TILEGEMM_REFUSAL(invalid_argument, "in %c's %s, %s", part.name, what, status.message());
}

// Afterwards the strides of four-bit values count bytes.
TILEGEMM_OUTLINE inline Status check_scaled(ErasedMatrix& matrix, const Format& format, bool may_be_null) {
  ErasedView& values = matrix.values;
  TILEGEMM_TRY(pack_elements(values, format.packed()));
  if (!values.empty()) TILEGEMM_TRY(check_pointer(values, may_be_null));
  const auto check_part = [&](const ErasedView& part, const char* what) {
    return check_per_block(part, what, values.other_side().geometry, format.block_lines, format.block_depth,
                           may_be_null || values.other_side().empty());
  };
  if (format.has_zeros) TILEGEMM_TRY(check_part(matrix.zeros, "zero points"));
  return format.has_scales() ? check_part(matrix.scales, "scales") : Status{};
}

// Keeps scales and zero points that are read apart from an output.
TILEGEMM_OUTLINE inline Status check_scales_apart(const ErasedScales& read, const ErasedView& output) {
  for (const ErasedView* part : {&read.scales[0], &read.scales[1], &read.zeros[0], &read.zeros[1]}) {
    if (!part->empty() && !output.empty()) TILEGEMM_TRY(check_apart(*part, output, "scales or zero points"));
  }
  return {};
}

// Checks a view that codes are to be written to.
TILEGEMM_OUTLINE inline Status check_destination(ErasedMatrix& c, const ViewSpec& spec, bool planning,
                                                 ErasedScales& scales) {
  TILEGEMM_TRY(check_scaled(c, spec.format, planning));
  scales = {{c.scales}, {c.zeros}};
  if (c.values.empty()) return {};
  if (spec.computes_scales) {
    if (c.scales.geometry.batch_count != c.values.geometry.batch_count)
      return TILEGEMM_REFUSAL(invalid_argument, "C's scales are computed, so each of its batches needs its own");
    TILEGEMM_TRY(check_output(c.scales, planning));
  }
  TILEGEMM_TRY(check_output(c.values, planning));
  return check_scales_apart(scales, c.values);
}

inline Status check_narrow_options(const CallSpec& spec, const Call& call) {
  const Options& options = call.options;
  if (spec.c.element() == ElementType::s32 && (options.alpha != 1 || (options.beta != 0 && options.beta != 1))) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "alpha is %g and beta %g, but an int32_t C takes alpha 1, and beta 0 or 1", options.alpha,
                            options.beta);
  }
  // The kernels write the byte 1 there.
  const bool has_one = !is_narrow(spec.a.element()) || !is_narrow(spec.b.element()) ||
                       (!spec.a.format.has_scales() && !spec.b.format.has_scales() && !is_fp8(spec.a.element()));
  if (!has_one && (call.a.values.geometry.option == unit_diagonal || call.b.values.geometry.option == unit_diagonal))
    return TILEGEMM_REFUSAL(unsupported, "when both inputs are narrow, only plain views of int8_t take unit_diagonal");
  return {};
}

TILEGEMM_OUTLINE inline Status with_narrow_arguments(const CallSpec& spec, const Call& given, UseArguments use) {
  Call call = given;
  const bool may_be_null = call.planning || call.options.alpha == 0 || call.c.values.other_side().empty();
  ErasedScales of_a = {};
  ErasedScales of_b = {};
  const auto take = [&](ErasedMatrix& input, const Format& format, ErasedScales& scales, int half) {
    TILEGEMM_TRY(check_scaled(input, format, may_be_null));
    if (!format.has_scales()) return Status{};
    scales.scales[half] = input.scales;
    scales.zeros[half] = input.zeros;
    input.values.scales = &scales;
    return Status{};
  };
  TILEGEMM_TRY(take(call.a, spec.a.format, of_a, 0));
  TILEGEMM_TRY(take(call.b, spec.b.format, of_b, 0));
  ErasedMatrix odd_b;
  if (given.odd_b != nullptr) {
    odd_b = *given.odd_b;
    call.odd_b = &odd_b;
    TILEGEMM_TRY(take(odd_b, spec.b.format, of_b, 1));
  }
  for (ErasedView* part : {&of_b.scales[0], &of_b.scales[1], &of_b.zeros[0], &of_b.zeros[1]}) part->transpose();
  TILEGEMM_TRY(check_narrow_options(spec, call));
  return for_wide_views(spec)(spec, call, [&](Arguments& arguments) {
    for (const ErasedScales* read : {&of_a, &of_b})
      TILEGEMM_TRY(
          arguments.for_each_output([&](const ErasedView& output) { return check_scales_apart(*read, output); }));
    return use(arguments);
  });
}

// A product with a quantised C is one that discards it, and whose chain adds it first and rounds to it last.
TILEGEMM_OUTLINE inline Status with_quantizing_arguments(const CallSpec& spec, const Call& given, UseArguments use) {
  Call call = given;
  ErasedScales scales = {};
  TILEGEMM_TRY(check_destination(call.c, spec.c, call.planning, scales));
  Link first{.spec = spec.first_link(), .view = call.c.values, .scales = &scales, .scale = call.options.beta};
  Link last{.spec = spec.last_link(), .view = call.c.values, .scales = &scales};
  const bool adds = first.spec.kind != LinkKind::identity;
  if (!adds && call.options.beta != 0) {
    return TILEGEMM_REFUSAL(invalid_argument, "beta is %g, but must be 0 when %s", call.options.beta,
                            spec.c.computes_scales ? "C's scales are computed" : "the epilogue combines pairs");
  }
  call.links.first = adds ? &first : nullptr;
  call.links.last = &last;
  call.options.beta = 0;
  discard_c(call);
  const auto keep_scales_apart = [&](Arguments& arguments) {
    if (!spec.c.computes_scales)
      TILEGEMM_TRY(
          arguments.for_each_output([&](const ErasedView& output) { return check_scales_apart(scales, output); }));
    return use(arguments);
  };
  return (spec.has_narrow_input() ? with_narrow_arguments : with_fused_arguments)(spec, call, keep_scales_apart);
}

constexpr WithArguments checks_for(const CallSpec& spec) {
  return spec.quantizes()          ? with_quantizing_arguments
         : spec.has_narrow_input() ? with_narrow_arguments
                                   : for_wide_views(spec);
}

}  // namespace tilegemm::detail
