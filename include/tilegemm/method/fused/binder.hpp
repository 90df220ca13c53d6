// Hands a chain's links, from left to right, their outputs and their parts of a piece's scratch memory.
#pragma once

#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

// For an empty product, whose reductions have results but no slots.
class Binder {
 public:
  Binder(const Product& product, const Shape& shape)
      : shape_(shape), groups_(product.groups), next_output_(product.fusion->outputs) {}

  const ErasedView& next_output() { return *next_output_++; }
  void halve_columns() { narrowing_ = 2; }
  [[nodiscard]] int columns() const { return shape_.n / narrowing_; }

  static const Piece* piece() { return nullptr; }

  [[nodiscard]] Slots next_slots(Reduced kind, int /*state_bytes*/) const {
    const SlotGrid grid = SlotGrid::of(kind, shape_.m, columns(), {1, 1}, shape_.cut);
    return {.grid = grid, .batches = grid.spans_groups ? 1 : shape_.batches, .groups = groups_};
  }

 protected:
  [[nodiscard]] int narrowing() const { return narrowing_; }

 private:
  Shape shape_;
  Groups groups_;
  const ErasedView* next_output_;
  int narrowing_ = 1;
};

class PieceBinder : public Binder {
 public:
  explicit PieceBinder(const Piece& piece)
      : Binder(piece.product, piece.decision.request.shape),
        piece_(piece),
        states_(piece.at(reduction_states)),
        carried_(piece.at(carried_states)) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): links take their binder as a template
  [[nodiscard]] const Piece* piece() const { return &piece_; }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): links take their binder as a template
  TILEGEMM_OUTLINE Slots next_slots(Reduced kind, int state_bytes) {
    const Request& request = piece_.decision.request;
    const ScratchLayout& layout = piece_.decision.choice.best.scratch;
    const auto& [rows, cols] = piece_.window;
    SlotGrid grid = SlotGrid::of(kind, rows.count, cols.count, slot_cell(piece_.candidate, request), request.shape.cut);
    if (kind == each_col) grid.lines /= narrowing();
    const Slots slots{grid,
                      states_,
                      {rows.first, cols.first, piece_.batches.first},
                      kind == each_row   ? rows.first
                      : kind == each_col ? cols.first / narrowing()
                                         : 0,
                      grid.spans_groups ? 1 : piece_.batches.count,
                      carried_,
                      carried_states_for(kind, layout.piece_rows, layout.piece_cols, request.shape),
                      !piece_.shares_results(kind, -1),
                      !piece_.shares_results(kind, 1),
                      piece_.group_table()};
    states_ += grid.states(slots.batches) * state_bytes;
    carried_ += slots.carried_stride * slots.batches * state_bytes;
    return slots;
  }

 private:
  const Piece& piece_;
  char* states_;
  char* carried_;
};

}  // namespace tilegemm::detail
