// The part of a product that goes through scratch memory at once: usually all of it.
#pragma once

#include "tilegemm/plan/grid.hpp"
#include "tilegemm/plan/plan.hpp"

namespace tilegemm::detail {

// The lines of an input that a piece reads.
struct PieceInput {
  ErasedView source;
  ErasedView copy;  // its first plane, if `copied`; the others follow within each batch
  char* side_data;
  int first_line;
  bool copied;
  bool standby;    // the copy has only the matrices that are not aligned
  bool first_use;  // false if the piece before made the same copy
  bool last_use;   // false if the next piece reads it too

  [[nodiscard]] const ErasedView& readable() const { return copied && !standby ? copy : source; }
  [[nodiscard]] int batches_to_copy() const {
    return copied && first_use ? static_cast<int>(source.geometry.batch_count) : 0;
  }
};

class Piece {
 public:
  // Pieces go down C, then across it, then through the batches.
  TILEGEMM_OUTLINE Piece(const Product& whole, const Decision& decided, char* scratch, int64_t index)
      : product(whole),
        decision(decided),
        candidate(decided.choice.best.candidate),
        c(whole.c),
        addend(whole.addend),
        scratch_(scratch) {
    const Place place = place_of(index);
    const Place before = place_of(index - 1);
    const Place after = place_of(index + 1);
    window = place.window;
    batches = place.batches;
    c.keep_batches(batches);
    addend.keep_batches(batches);
    schedule =
        index == 0 ? decision.schedule : arrange(candidate, window, batches.count, decision.request, decision.facts);

    const auto input = [&](const ErasedView& view, const MatrixFacts& facts, Range Window::* lines, ScratchPart part,
                           ScratchPart side, bool copied, bool packed) {
      const auto differs = [&](const Place& other) {
        return other.batches.count <= 0 || other.window.*lines != window.*lines ||
               (!facts.shared && other.batches != batches);
      };
      PieceInput result{view,
                        {},
                        at(side),
                        (window.*lines).first,
                        copied,
                        copied && has_standby_copy(facts, packed, candidate),
                        differs(before),
                        differs(after)};
      result.source.keep_batches(batches);
      result.source.keep_rows(window.*lines);
      result.copy = copy_at(part, result.source, facts);
      return result;
    };
    a = input(whole.a, decision.request.a, &Window::rows, a_copy, a_side, layout().copies.a, candidate.policy.pack.a);
    b = input(whole.b, decision.request.b, &Window::cols, b_copy, b_side, layout().copies.b, candidate.policy.pack.b);
  }

  [[nodiscard]] char* at(ScratchPart part) const { return scratch_ + layout().offsets[part]; }

  // Under max_sms, blocks that started early would wait on the multiprocessors that are to stay free.
  [[nodiscard]] bool capped() const { return is_capped(decision.request, decision.facts); }

  // Blocks that start early crowd onto whichever multiprocessors fall free first. That can double the time of a
  // kernel with few blocks, unless two such kernels fit side by side and are short.
  [[nodiscard]] TILEGEMM_OUTLINE Grid product_grid() const {
    const DeviceFacts& facts = decision.facts;
    const int resident = resident_tiles(candidate.kernel, decision.request, facts) / candidate.kernel.teams;
    const int size = cluster_size(candidate.policy);
    Grid grid{blocks_for(candidate, schedule), !capped(), candidate.kernel.shared_bytes, size};
    const int each = ceil_div(grid.blocks / size, usable_clusters(candidate.policy, decision.request, facts));
    if (resident == 1 || each >= 3 * resident || facts.code.sm < 90) return grid;
    if (each <= resident && resident < 2 * each) {
      // Shared memory that they do not need keeps more from fitting.
      grid.shared_bytes = max(grid.shared_bytes, facts.shared_bytes_per_sm / (each + 1) - 768);
    } else if (roofline_clocks() > 12000) {
      grid.starts_early = false;
    }
    return grid;
  }

  // For kernels that loop over their work. Uncapped, the hardware hands blocks out as multiprocessors fall free.
  [[nodiscard]] Grid grid_for(int64_t work, int shared_bytes = 0) const {
    return {static_cast<int>(min<int64_t>(work, capped() ? decision.request.max_sms : max_blocks)), !capped(),
            shared_bytes};
  }

  const Product& product;
  const Decision& decision;
  const Candidate& candidate;
  Window window;
  Range batches;
  Schedule schedule;
  PieceInput a = {};
  PieceInput b = {};
  ErasedView c;  // all of each matrix
  ErasedView addend;

 private:
  struct Place {
    Window window;
    Range batches;  // none before the first piece and after the last
  };

  [[nodiscard]] const ScratchLayout& layout() const { return decision.choice.best.scratch; }

  [[nodiscard]] double roofline_clocks() const {
    const Shape& shape = decision.request.shape;
    const DeviceFacts& facts = decision.facts;
    const double terms = 1.0 * shape.m * shape.n * shape.k;
    const double bytes = (1.0 * shape.m + shape.n) * shape.k * decision.request.a.element_bytes;
    return shape.batches * max(terms / facts.peak_rate(candidate.kernel.throughput) / facts.multiprocessors,
                               bytes / facts.memory_bytes_per_clock);
  }

  [[nodiscard]] TILEGEMM_OUTLINE Place place_of(int64_t index) const {
    const Shape& shape = decision.request.shape;
    if (index < 0 || index >= layout().pieces(shape)) return {};
    const auto range = [](int64_t number, int length, int size) {
      const auto first = static_cast<int>(number * length);
      return Range{first, min(length, size - first)};
    };
    const int down = layout().pieces_down(shape);
    return {{range(index % down, layout().piece_rows, shape.m),
             range(index / down % layout().pieces_across(shape), layout().piece_cols, shape.n)},
            range(index / layout().windows(shape), layout().piece_batches, shape.batches)};
  }

  [[nodiscard]] ErasedView copy_at(ScratchPart part, const ErasedView& source, const MatrixFacts& facts) const {
    ErasedView copy = copy_of(facts, static_cast<int>(source.geometry.rows), decision.request.shape.k, candidate);
    copy.address = reinterpret_cast<uintptr_t>(at(part));
    copy.structure = source.structure;
    copy.geometry.option = source.geometry.option;
    copy.geometry.batch_count = source.geometry.batch_count;
    if (!facts.shared)
      copy.geometry.batch_stride = copy.outer_size() * copy.geometry.ld * max(candidate.method->planes, 1);
    return copy;
  }

  char* scratch_;
};

}  // namespace tilegemm::detail
