// Refuses the arguments of a fused call. Each of its outputs is checked as C is, and against all the others.
#pragma once

#include "tilegemm/epilogue/link_rules.hpp"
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

TILEGEMM_OUTLINE inline Status check_outputs(const Arguments& arguments, bool planning) {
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
  for (int i = 0; i < fusion.output_count; ++i) {
    const ErasedView& output = fusion.outputs[i];
    if (output.is_gathered()) TILEGEMM_TRY(in_link_of(output, check_index_pointers(output, planning)));
    if (output.empty()) continue;
    TILEGEMM_TRY(in_link_of(output, check_output(output, planning)));
    for (int j = 0; j < input_count; ++j) TILEGEMM_TRY(in_link_of(output, check_apart(*inputs[j], output)));
    for (int j = 0; j < i; ++j) {
      const ErasedView& other = fusion.outputs[j];
      if (!other.empty()) TILEGEMM_TRY(in_link_of(other, check_apart(other, output, "another output")));
    }
  }
  return {};
}

// Goes along a chain, checks each link against the sizes that reach it, and notes its output.
template <class X>
class LinkSurvey {
 public:
  LinkSurvey(Fusion& fusion, const Geometry& product, bool checks_operands)
      : fusion_(fusion), sizes_(product), checks_operands_(checks_operands) {}

  [[nodiscard]] const Status& status() const { return status_; }

  template <class Functor>
  void operator()(const Functor& functor) {
    if constexpr (requires { functor.add_outputs_to(fusion_); }) functor.add_outputs_to(fusion_);
    if (checks_operands_) note(EpilogueCheck<Functor>::of(functor, sizes_));
  }

  template <class Functor, bool Combines>
  void operator()(const PairLink<Functor, Combines>& /*link*/) {
    if (Combines) sizes_.cols /= 2;
  }

  template <class V>
  void operator()(const StoreLink<V>& link) {
    const ErasedView& view = add(erase('S', link.view));
    note(in_link_of(view, check_store(view, sizes_)));
  }

  template <Reduced Kind, class Op, class Result>
  void operator()(const ReduceLink<Kind, Op, Result>& link) {
    const int64_t batches = results_span_groups(Kind, cut_in(sizes_)) ? 1 : sizes_.batches_or_groups();
    ErasedView& view = add(erase('R', link.view(sizes_.rows, sizes_.cols, batches)));
    view.struct_alignment = alignof(Result);
    note(in_link_of(view, check_geometry(view)));
    fusion_.facts.reductions += 1;
    fusion_.facts.state_bytes[Kind] += bytes_of<StateOf<Op, X>>;
  }

 private:
  ErasedView& add(const ErasedView& output) { return fusion_.outputs[fusion_.output_count++] = output; }

  void note(const Status& status) {
    if (status_.ok()) status_ = status;
  }

  Fusion& fusion_;
  Geometry sizes_;
  bool checks_operands_;
  Status status_;
};

// A fused call's arguments, with the verdict on them.
template <int MaxOutputs>
class FusedArguments {
 public:
  template <class A, class B, class C, class Epilogue>
  FusedArguments(const A& a, const B& b, const C& c, const Options& options, const Epilogue& chain, bool planning)
      : arguments{erase('A', a), {}, erase('C', c), options} {
    if constexpr (is_interleaved<B>) {
      fusion_.interleaved = true;
      fusion_.halves[0] = erase('B', b.even);
      fusion_.halves[1] = erase('B', b.odd);
      status = check_halves(fusion_.halves[0], fusion_.halves[1]);
      if (!status.ok()) return;
      arguments.b = joined_view(fusion_.halves[0], fusion_.halves[1]);
      for (ErasedView& half : fusion_.halves) half.transpose();
    } else {
      arguments.b = erase('B', b);
    }
    const ErasedView stored = arguments.c;
    status = check_fused_shapes(arguments, chain_facts<Epilogue>, is_discarded<C>);
    if (!status.ok()) return;

    // Only its sizes and its mask are of use, and to the planner its elements' size.
    const int64_t n = arguments.b.other_side().geometry.cols;
    arguments.c = {'C',
                   0,
                   stored.element_bytes,
                   Layout::row_major,
                   stored.structure,
                   {c.rows(), n, round_up<int64_t>(n, 128), c.batch_count(), 128, stored.geometry.option}};
    arguments.c.geometry.side = stored.geometry.side;
    arguments.fusion = &fusion_;
    LinkSurvey<Seen<ScalarOf<ValueOf<A>>>> survey(fusion_, arguments.c.geometry, !planning && !stored.empty());
    for_each_link(chain, survey);
    if (!is_discarded<C>) outputs_[fusion_.output_count++] = stored;
    status = survey.status().ok() ? check_outputs(arguments, planning) : survey.status();
  }

  FusedArguments(const FusedArguments&) = delete;
  FusedArguments& operator=(const FusedArguments&) = delete;

  Arguments arguments;
  Status status;

 private:
  ErasedView outputs_[MaxOutputs] = {};
  Fusion fusion_{.facts = {.exists = true}, .outputs = outputs_};
};

// A product with a gathered C is one that discards it, and whose chain adds it first and stores it last.
template <class C, class Epilogue>
auto as_scattering(const C& c, Options options, const Epilogue& functor, const auto& multiply) {
  const auto discarded = discarded_like(c, geometry_of(c));
  const ChainEpilogue<Epilogue, StoreLink<C>> rest{functor, {c}};
  if constexpr (chain_facts<Epilogue>.combines) {
    return multiply(discarded, options, rest);
  } else {
    const auto old = epilogue::add(c, factor_as<FactorFor<ValueOf<C>>>(beta_of(options)));
    // A real product goes on to refuse an imaginary beta.
    options = with_factors(options, alpha_of(options), {0, IsComplex<ValueOf<C>> ? 0 : options.beta_imag});
    return multiply(discarded, options,
                    ChainEpilogue<AddGathered<C>, ChainEpilogue<Epilogue, StoreLink<C>>>{old, rest});
  }
}

}  // namespace tilegemm::detail
