// The part of a product that goes through scratch memory at once: usually all of it.
#pragma once

#include "tilegemm/plan/device.hpp"
#include "tilegemm/plan/plan.hpp"
#include "tilegemm/schedule/group_schedule.hpp"

namespace tilegemm::detail {

// The lines of an input that a piece reads.
struct PieceInput {
  ErasedView source;
  ErasedView copy;  // its first plane, if `copied`; the others follow within each batch
  char* side_data;
  int64_t side_bytes;  // of each matrix
  int first_line;
  bool copied;
  bool standby;     // the copy has only the matrices that are not aligned
  bool first_use;   // false if the piece before made the same copy
  bool last_use;    // false if the next piece reads it too
  int64_t gap = 0;  // if the source is the even lines of an interleaved input: the elements from each to the next line
  bool is_reversed = false;         // those lines come odd first
  char* gathered_scales = nullptr;  // where their copies are, if it has any

  [[nodiscard]] const ErasedView& readable() const { return copied && !standby ? copy : source; }
  [[nodiscard]] int batches_to_copy() const {
    return copied && first_use ? static_cast<int>(source.geometry.batch_count) : 0;
  }
};

// How `prepare` lays out an input: the planes of all its matrices, and then their side data.
class PreparedLayout {
 public:
  PreparedLayout(const ErasedView& input, const MethodModel& method)
      : copy_(copy_of(facts_of(input), static_cast<int>(input.geometry.rows), static_cast<int>(input.geometry.cols),
                      method)),
        matrices_(input.is_shared() ? 1 : input.geometry.batch_count),
        copy_bytes_(copy_bytes(copy_, method)),
        side_bytes_(method.side_bytes(static_cast<int>(input.geometry.rows), static_cast<int>(input.geometry.cols))) {}

  [[nodiscard]] const ErasedView& copy() const { return copy_; }
  [[nodiscard]] int64_t copy_offset(int64_t matrix) const { return matrix * copy_bytes_; }
  [[nodiscard]] int64_t side_offset(int64_t matrix) const {
    return round_up(copy_offset(matrices_), scratch_alignment) + matrix * side_bytes_;
  }
  [[nodiscard]] int64_t side_bytes() const { return side_bytes_; }
  [[nodiscard]] int64_t bytes() const { return side_offset(matrices_); }

 private:
  ErasedView copy_;
  int64_t matrices_;
  int64_t copy_bytes_;
  int64_t side_bytes_;
};

// Gives a copy from copy_of its place, and the source's mask, conjugation and batches.
inline ErasedView copy_at(const char* address, ErasedView copy, const ErasedView& source, const MethodModel& method) {
  copy.address = reinterpret_cast<uintptr_t>(address);
  copy.structure = source.structure;
  copy.geometry.option = source.geometry.option;
  copy.geometry.conjugated = source.geometry.conjugated;
  copy.geometry.batch_count = source.geometry.batch_count;
  if (!source.is_shared()) copy.geometry.batch_stride = copy_bytes(copy, method) / copy.element_bytes;
  return copy;
}

// Some batches of a prepared input, with all their lines. No piece makes these planes, or may overwrite them.
TILEGEMM_OUTLINE inline PieceInput prepared_input(ErasedView input, const MethodModel& method, Range batches) {
  const PreparedLayout layout(input, method);
  char* const memory = input.geometry.planes.memory;
  const int first = input.is_shared() ? 0 : batches.first;
  input.keep_batches(batches);
  return {input,
          copy_at(memory + layout.copy_offset(first), layout.copy(), input, method),
          memory + layout.side_offset(first),
          layout.side_bytes(),
          0,
          true,
          false,
          false,
          false};
}

class Piece {
 public:
  // Pieces go down and up C by turns, which keeps a copy of A for the next column, and then through the batches.
  TILEGEMM_OUTLINE Piece(const Product& whole, const Decision& decided, char* scratch, int64_t index)
      : product(whole),
        decision(decided),
        candidate(decided.choice.best.candidate),
        c(whole.c),
        addend(whole.addend),
        alpha(whole.alpha),
        beta(whole.beta),
        links(whole.links),
        scratch_(scratch),
        index_(index) {
    const Place place = place_of(index);
    const Place before = place_of(index - 1);
    const Place after = place_of(index + 1);
    window = place.window;
    batches = place.batches;
    c.keep_batches(batches);
    addend.keep_batches(batches);
    schedule =
        index == 0 ? decision.schedule : arrange(candidate, window, batches.count, decision.request, decision.facts);

    const auto input = [&](const ErasedView& view, const MatrixFacts& facts, Range Window::* lines, int side,
                           bool copied, bool packed) {
      const MethodModel& method = candidate.method_for(facts);
      if (has_planes_already(facts, candidate)) return prepared_input(view, method, batches);
      const auto differs = [&](const Place& other) {
        return other.batches.count <= 0 || other.window.*lines != window.*lines ||
               (!facts.shared && other.batches != batches);
      };
      PieceInput result{
          view,
          {},
          at(side_data[side]),
          method.side_bytes == nullptr ? 0 : method.side_bytes((window.*lines).count, decision.request.shape.k),
          (window.*lines).first,
          copied,
          copied && has_standby_copy(facts, packed, candidate),
          differs(before),
          differs(after)};
      result.source.keep_batches(batches);
      result.source.keep_rows(window.*lines);
      result.copy =
          copy_at(at(input_copies[side]), copy_of(facts, (window.*lines).count, decision.request.shape.k, candidate),
                  result.source, method);
      return result;
    };
    a = input(whole.a, decision.request.a, &Window::rows, 0, layout().copies.a, candidate.policy.pack.a);
    b = input(whole.b, decision.request.b, &Window::cols, 1, layout().copies.b, candidate.policy.pack.b);
  }

  [[nodiscard]] char* at(const BufferName& buffer) const { return scratch_ + layout().offset_of(buffer); }

  // Under max_sms, blocks that started early would wait on the multiprocessors that are to stay free.
  [[nodiscard]] bool capped() const { return is_capped(decision.request, decision.facts); }

  // Blocks that start early crowd onto whichever multiprocessors fall free first. That can double the time of a
  // kernel with few blocks, unless two such kernels fit side by side and are short.
  [[nodiscard]] TILEGEMM_OUTLINE Grid product_grid() const {
    const DeviceFacts& facts = decision.facts;
    const int resident = resident_tiles(candidate.kernel, decision.request, facts) / candidate.kernel.teams;
    const int size = cluster_size(candidate.policy);
    Grid grid{blocks_for(candidate, schedule), candidate.kernel.threads, !capped(), candidate.kernel.shared_bytes,
              size};
    const int each = ceil_div(grid.blocks / size, usable_clusters(candidate.policy, decision.request, facts));
    if (resident == 1 || each >= 3 * resident || facts.code.sm < 90) return grid;
    if (each <= resident && resident < 2 * each) {
      if (candidate.kernel.needs_l1) return grid;
      // Asking for shared memory that the blocks do not need keeps more of them from fitting.
      grid.shared_bytes = max(grid.shared_bytes, facts.shared_bytes_per_sm / (each + 1) - 768);
    } else if (roofline_clocks() > 12000) {
      grid.starts_early = false;
    }
    return grid;
  }

  [[nodiscard]] SmLimit limit() const { return sm_limit(decision.request.max_sms, decision.facts); }

  // Whether any piece before this one, for a `direction` of -1, or after it, for 1, adds to the same results.
  [[nodiscard]] bool shares_results(Reduced kind, int direction) const {
    const Range& cols = window.cols;
    if (kind == each_row) return direction < 0 ? cols.first > 0 : cols.first + cols.count < decision.request.shape.n;
    const Place other = place_of(index_ + direction);
    return other.batches == batches && (kind == each_batch || other.window.cols == cols);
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
  Complex<double> alpha;
  Complex<double> beta;
  Links links;
  GroupTable groups = {};
  TileQueue* queue = nullptr;  // if persistent workers are to take their tiles from it
  void (*add_sink)(Params& params, const Piece& piece) = nullptr;  // as the last member of a kernel's parameters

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
    return (shape.cut == Cut::none ? shape.batches : 1) *
           max(terms / facts.peak_rate(candidate.kernel.throughput) / facts.multiprocessors,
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
    const int64_t column = index / down % layout().pieces_across(shape);
    return {{range(column % 2 == 0 ? index % down : down - 1 - index % down, layout().piece_rows, shape.m),
             range(column, layout().piece_cols, shape.n)},
            range(index / layout().windows(shape), layout().piece_batches, shape.batches)};
  }

  char* scratch_;
  int64_t index_;
};

}  // namespace tilegemm::detail
