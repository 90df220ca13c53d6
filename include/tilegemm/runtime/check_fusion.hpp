// Refuses the arguments of a fused call. Each of its outputs is checked as C is, and against all the others.
#pragma once

#include "tilegemm/runtime/check_epilogue.hpp"

namespace tilegemm::detail {

// An interleaved B as one view, with the sizes and the sharing of the matrix that its halves make.
inline ErasedView joined_view(const ErasedView& even, const ErasedView& odd) {
  const Geometry& g = even.geometry;
  ErasedView view = even;
  view.geometry = {g.rows, 2 * g.cols, 0, g.batch_count, even.is_shared() && odd.is_shared() ? 0 : vector_bytes};
  view.geometry.ld = view.inner_size();
  view.geometry.conjugated = g.conjugated;
  return view;
}

TILEGEMM_OUTLINE inline Status check_halves(const ErasedView& even, const ErasedView& odd) {
  TILEGEMM_TRY(check_geometry(even));
  TILEGEMM_TRY(check_geometry(odd));
  const Geometry& p = even.geometry;
  const Geometry& q = odd.geometry;
  if (p.conjugated != q.conjugated)
    return TILEGEMM_REFUSAL(invalid_argument, "B interleaves a conjugated view with one that is not");
  if (p.rows == q.rows && p.cols == q.cols && p.batch_count == q.batch_count)
    return check_sizes(joined_view(even, odd));
  return TILEGEMM_REFUSAL(invalid_argument,
                          "B interleaves %" PRId64 " x %" PRId64 "x%" PRId64 " with %" PRId64 " x %" PRId64 "x%" PRId64
                          ": the halves must have one size and batch count",
                          p.batch_count, p.rows, p.cols, q.batch_count, q.rows, q.cols);
}

TILEGEMM_OUTLINE inline Status check_fused_shapes(const Arguments& arguments, ChainFacts chain, bool discards) {
  const ErasedView& c = arguments.c;
  TILEGEMM_TRY(check_geometry(arguments.a));
  TILEGEMM_TRY(check_geometry(arguments.b));
  TILEGEMM_TRY(discards ? check_sizes(c) : check_geometry(c));
  const int64_t n = arguments.b.other_side().geometry.cols;
  if (chain.pairs && n % 2 != 0)
    return TILEGEMM_REFUSAL(invalid_argument, "B has %" PRId64 " columns, but the epilogue takes them in pairs", n);
  if (chain.combines && c.geometry.cols != n / 2) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "C has %" PRId64 " columns, but the epilogue combines the product's %" PRId64
                            " into %" PRId64,
                            c.geometry.cols, n, n / 2);
  }
  if (beta_of(arguments.options) != 0 && (discards || chain.combines)) {
    const double beta = arguments.options.beta;
    return TILEGEMM_REFUSAL(invalid_argument, "%s is %g, but must be 0 %s", beta != 0 ? "beta" : "beta_imag",
                            beta != 0 ? beta : arguments.options.beta_imag,
                            chain.combines ? "when the epilogue combines pairs" : "when C is discarded");
  }
  ErasedView product = c;
  if (chain.combines) product.geometry.cols = n;
  TILEGEMM_TRY(check_shapes(arguments.a, arguments.b, product));
  TILEGEMM_TRY(check_entry_count(product));
  return check_options(arguments.options, arguments.a.is_complex);
}

// `wanted` has the sizes of the matrix where the link stands in its chain.
TILEGEMM_OUTLINE inline Status check_store(const ErasedView& view, const Geometry& wanted) {
  const Geometry g = view.other_side().geometry;
  TILEGEMM_TRY(check_geometry(view));
  TILEGEMM_TRY(check_same_groups(view, wanted.side));
  if (g.rows == wanted.rows && g.cols == wanted.cols && g.batch_count == wanted.batch_count) return {};
  return TILEGEMM_REFUSAL(invalid_argument,
                          "S is %" PRId64 " x %" PRId64 "x%" PRId64 " but is given %" PRId64 " x %" PRId64 "x%" PRId64,
                          g.batch_count, g.rows, g.cols, wanted.batch_count, wanted.rows, wanted.cols);
}

// Says which link an output's letter belongs to.
TILEGEMM_OUTLINE inline Status in_link_of(const ErasedView& output, const Status& status) {
  if (status.ok() || output.name == 'C') return status;
  return TILEGEMM_REFUSAL(invalid_argument, "in the epilogue %s, %s", output.name == 'S' ? "store(S)" : "reduce(op, R)",
                          status.message());
}

TILEGEMM_OUTLINE inline Status check_outputs(Arguments& arguments, bool planning) {
  const Fusion& fusion = *arguments.fusion;
  const bool reads_inputs =
      alpha_of(arguments.options) != 0 && !arguments.a.other_side().empty() && arguments.has_entries();
  const ErasedView* const inputs[] = {&arguments.a, fusion.interleaved ? &fusion.halves[0] : &arguments.b,
                                      &fusion.halves[1]};
  const int input_count = !reads_inputs ? 0 : fusion.interleaved ? 3 : 2;
  // Even an empty product's reductions stop at the last group's end.
  const Geometry& c = arguments.c.geometry;
  const bool reduces_lines = (cut_in(c) == Cut::m && c.rows > 0 && fusion.facts.state_bytes[each_row] > 0) ||
                             (cut_in(c) == Cut::n && c.cols > 0 && fusion.facts.state_bytes[each_col] > 0);
  for (const ErasedView* view : {&arguments.a, &arguments.b})
    TILEGEMM_TRY(check_ends(*view, planning || !(arguments.has_entries() || reduces_lines)));
  for (int i = 0; i < input_count; ++i) TILEGEMM_TRY(check_pointer(*inputs[i], planning));
  return arguments.for_each_output([&](const ErasedView& output) {
    if (output.is_gathered()) TILEGEMM_TRY(in_link_of(output, check_index_pointers(output, planning)));
    if (output.empty()) return Status{};
    TILEGEMM_TRY(in_link_of(output, check_output(output, planning)));
    for (int i = 0; i < input_count; ++i) TILEGEMM_TRY(in_link_of(output, check_apart(*inputs[i], output)));
    bool is_earlier = true;
    return arguments.for_each_output([&](const ErasedView& other) {
      is_earlier &= &other != &output;
      return is_earlier ? in_link_of(other, check_apart(other, output, "another output")) : Status{};
    });
  });
}

// A reduction's results for a matrix of these sizes, as a row in each batch.
inline ErasedView results_of(const Link& link, const Geometry& sizes) {
  const Reduced kind = link.spec.reduced();
  const int64_t count = kind == each_row ? sizes.rows : kind == each_col ? sizes.cols : 1;
  const Geometry row{1, count, count, results_span_groups(kind, cut_in(sizes)) ? 1 : sizes.batches_or_groups(),
                     link.batch_stride == packed_results ? count : link.batch_stride};
  ErasedView results{'R',
                     reinterpret_cast<uintptr_t>(link.pointee.data),
                     link.pointee.size,
                     Layout::row_major,
                     Structure::dense,
                     row,
                     link.pointee.alignment};
  replace_unused_strides(results);
  return results;
}

// Checks each link against the sizes that reach it, and notes what the reductions need.
TILEGEMM_OUTLINE inline Status check_links(const Links& links, Geometry sizes, bool checks_operands,
                                           FusionFacts& facts) {
  for (int i = 0; i < links.size(); ++i) {
    Link& link = links[i];
    if (checks_operands) TILEGEMM_TRY(check_operands(link, sizes));
    if (facts_of(link.spec).combines) sizes.cols /= 2;
    if (link.spec.kind == LinkKind::store) TILEGEMM_TRY(in_link_of(link.view, check_store(link.view, sizes)));
    if (!link.spec.reduces()) continue;
    link.view = results_of(link, sizes);
    TILEGEMM_TRY(in_link_of(link.view, check_geometry(link.view)));
    facts.reductions += 1;
    facts.state_bytes[link.spec.reduced()] += link.state_bytes;
  }
  return {};
}

// Leaves the call with a C that is discarded, and has the sizes and groups of its own.
inline void discard_c(Call& call) {
  const Geometry g = call.c.values.other_side().geometry;
  Geometry sizes{g.rows, g.cols, g.cols, g.batch_count};
  sizes.side = IndexedSide{g.side.groups, {}, 0, g.side.has_groups() && g.side.of_cols};
  call.c.values = {'C', 0, 1, Layout::row_major, Structure::dense, sizes};
  replace_unused_strides(call.c.values);
}

TILEGEMM_OUTLINE inline Status with_fused_arguments(const CallSpec& spec, const Call& call, UseArguments use) {
  Fusion fusion{{.exists = true, .window_unit = {1, 2}}};
  if (spec.quantizes() && is_quantized_later(spec.c.format, spec.c.computes_scales)) {
    fusion.facts.quantizes_later = true;
    fusion.facts.window_unit = {max_scale_side, 2 * max_scale_side};
  }
  Arguments arguments{call.a.values, call.b.values, call.c.values, call.options, call.links};
  if (call.odd_b != nullptr) {
    fusion.interleaved = true;
    fusion.halves[0] = call.b.values;
    fusion.halves[1] = call.odd_b->values;
    TILEGEMM_TRY(check_halves(fusion.halves[0], fusion.halves[1]));
    arguments.b = joined_view(fusion.halves[0], fusion.halves[1]);
    for (ErasedView& half : fusion.halves) half.transpose();
  }
  const ErasedView& stored = call.c.values;
  const bool discards = spec.stored_c().is_discarded();
  TILEGEMM_TRY(check_fused_shapes(arguments, spec.epilogue, discards));

  // Only its sizes and its mask are of use, and to the planner its elements' size.
  const Geometry& g = stored.geometry;
  const int64_t n = arguments.b.other_side().geometry.cols;
  arguments.c = {'C',
                 0,
                 stored.element_bytes,
                 Layout::row_major,
                 stored.structure,
                 {g.rows, n, round_up<int64_t>(n, 128), g.batch_count, 128, g.option}};
  arguments.c.geometry.side = g.side;
  arguments.fusion = &fusion;
  if (!discards) fusion.stored = stored;
  TILEGEMM_TRY(check_links(call.links, arguments.c.geometry, !call.planning && !stored.empty(), fusion.facts));
  TILEGEMM_TRY(check_outputs(arguments, call.planning));
  return use(arguments);
}

// A product with a gathered C is one that discards it, and whose chain adds it first and stores it last.
TILEGEMM_OUTLINE inline Status with_scattering_arguments(const CallSpec& spec, const Call& given, UseArguments use) {
  Call call = given;
  Link first{.spec = spec.first_link(), .view = call.c.values, .scale = beta_of(call.options)};
  Link last{.spec = spec.last_link(), .view = call.c.values};
  first.view.name = 'D';
  last.view.name = 'S';
  call.links.last = &last;
  if (first.spec.kind != LinkKind::identity) {
    call.links.first = &first;
    // A real product goes on to refuse an imaginary beta.
    call.options =
        with_factors(call.options, alpha_of(call.options), {0, first.view.is_complex ? 0 : call.options.beta_imag});
  }
  discard_c(call);
  return with_fused_arguments(spec, call, use);
}

constexpr WithArguments for_wide_views(const CallSpec& spec) {
  return spec.c.is_gathered() ? with_scattering_arguments
         : spec.is_fused()    ? with_fused_arguments
                              : with_plain_arguments;
}

}  // namespace tilegemm::detail
