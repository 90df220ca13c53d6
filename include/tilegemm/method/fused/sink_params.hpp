// Lays out a FusedSink, whose links are bound to their outputs and to their parts of a piece's scratch memory.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/method/fused/buffers.hpp"

namespace tilegemm::detail {

// The window of a C that is half as wide as the product if pairs combine.
inline Window window_of_c(const Piece& piece) {
  const int narrowing = piece.product.signature.epilogue.combines ? 2 : 1;
  return {piece.window.rows, {piece.window.cols.first / narrowing, piece.window.cols.count / narrowing}};
}

// The same matrix, with its batches counted from the product's first.
inline ErasedView in_all_batches(ErasedView view, const Piece& piece) {
  view.keep_batches({-piece.batches.first, piece.batches.count});
  return view;
}

// Binds links to their outputs. It must be shown each link, from left to right. With no piece it serves an empty
// product, whose reductions have results but no slots.
class Binder {
 public:
  explicit Binder(const Product& product) : product_(product) {}
  explicit Binder(const Piece& piece)
      : product_(piece.product),
        piece_(&piece),
        states_(piece.at(reduction_states)),
        carried_(piece.at(carried_states)) {}

  // The slots of the last reduction that it was shown.
  [[nodiscard]] const Slots& slots() const { return slots_; }

  TILEGEMM_OUTLINE void move_to(const Link& link) {
    if (facts_of(link.spec).combines) narrowing_ = 2;
    if (link.spec.reduces()) slots_ = piece_ != nullptr ? next_slots(link) : empty_slots(link);
  }

  // The BoundLink of the link that it has moved to.
  TILEGEMM_OUTLINE void add_bound(Params& params, const Link& link) const {
    const LinkSpec& spec = link.spec;
    const bool is_functor = facts_of(spec).outputs == 0;
    const auto add_members = [&] {
      if (spec.reduces()) {
        params.add(slots_, device_matrix<char>(link.view), columns());
        params.add_bytes(link.functor);
      } else if (spec.kind == LinkKind::store) {
        params.add(device_matrix<char>(link.view));
        if (spec.view.is_gathered()) params.add(link.view.other_side().geometry.side);
      } else if (spec.kind == LinkKind::quantize || spec.kind == LinkKind::add_quantized) {
        add_quantized(params, link);
      } else {
        add_functor(params, link);
      }
    };
    params.add_struct(add_members, is_functor ? 16 : 1);
  }

  // The BoundLink of the chain from this link on. A chain of functors of one entry counts as one link.
  void add_chain(Params& params, int first) {
    const Links& links = product_.links;
    ChainFacts rest;
    for (int i = first; i < links.size(); ++i) rest = rest.then(facts_of(links[i].spec));
    if (!rest.is_fused()) return add_functors(params, links, first);
    params.add_struct([&] {
      move_to(links[first]);
      add_bound(params, links[first]);
      if (first + 1 < links.size()) add_chain(params, first + 1);
    });
  }

 private:
  [[nodiscard]] int columns() const { return static_cast<int>(product_.c.geometry.cols) / narrowing_; }

  void add_quantized(Params& params, const Link& link) const {
    const bool writes = link.spec.kind == LinkKind::quantize;
    const bool waits = writes && quantizes_later(piece_->candidate, piece_->decision.request);
    params.add(device_matrix<char>(
        waits ? in_all_batches(window_in_scratch(*piece_, unquantized, window_of_c(*piece_)), *piece_) : link.view));
    add_block_scales(params, link.spec.view.format, *link.scales, {0, product_.shape().batches});
    if (!writes) params.add(static_cast<float>(link.scale.re));
  }

  [[nodiscard]] Slots empty_slots(const Link& link) const {
    const Shape shape = product_.shape();
    const SlotGrid grid = SlotGrid::of(link.spec.reduced(), shape.m, columns(), {1, 1}, shape.cut);
    return {.grid = grid, .batches = grid.spans_groups ? 1 : shape.batches, .groups = product_.groups};
  }

  Slots next_slots(const Link& link) {
    const Piece& piece = *piece_;
    const Reduced kind = link.spec.reduced();
    const Request& request = piece.decision.request;
    const ScratchLayout& layout = piece.decision.choice.best.scratch;
    const auto& [rows, cols] = piece.window;
    SlotGrid grid = SlotGrid::of(kind, rows.count, cols.count, slot_cell(piece.candidate, request), request.shape.cut);
    if (kind == each_col) grid.lines /= narrowing_;
    const Slots slots{grid,
                      states_,
                      {rows.first, cols.first, piece.batches.first},
                      kind == each_row   ? rows.first
                      : kind == each_col ? cols.first / narrowing_
                                         : 0,
                      grid.spans_groups ? 1 : piece.batches.count,
                      carried_,
                      carried_states_for(kind, layout.piece_rows, layout.piece_cols, request.shape),
                      !piece.shares_results(kind, -1),
                      !piece.shares_results(kind, 1),
                      piece.groups};
    states_ += grid.states(slots.batches) * link.state_bytes;
    carried_ += slots.carried_stride * slots.batches * link.state_bytes;
    return slots;
  }

  const Product& product_;
  const Piece* piece_ = nullptr;
  char* states_ = nullptr;
  char* carried_ = nullptr;
  int narrowing_ = 1;
  Slots slots_{SlotGrid::of(each_batch, 0, 0, {1, 1})};
};

TILEGEMM_OUTLINE inline void add_fused_sink(Params& params, const Piece& piece) {
  const Product& product = piece.product;
  const Shape& shape = piece.decision.request.shape;
  params.add_struct([&] {
    params.add(shape.m, shape.n, shape.c);
    params.add_scalar(product.signature.scalar(), product.alpha);
    params.add_scalar(product.signature.scalar(), product.beta);
    params.add(piece.batches.first, piece.b.is_reversed, partial_sums_of(piece));
    Binder(piece).add_chain(params, 0);
    params.add(device_matrix<char>(product.fusion->stored));
  });
}

}  // namespace tilegemm::detail
