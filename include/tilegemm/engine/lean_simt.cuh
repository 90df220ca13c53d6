// The simt engine's kernel for the smallest products, whose time is that of their longest chain of instructions. A
// block computes one tile and a thread one entry. Elements move singly, so no size or alignment has a slower path.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/engine/global_params.cuh"

namespace tilegemm::detail {

inline constexpr Policy::Block lean_simt_block{16, 16, 64};

// Lines in shared memory are an odd number of vectors apart, so that a column of them falls in different banks.
TILEGEMM_HOST_DEVICE constexpr int lean_simt_pitch(int sum_bytes) { return 64 + vector_bytes / sum_bytes; }

constexpr int lean_simt_blocks_per_sm(int sum_bytes) { return sum_bytes == 4 ? 4 : sum_bytes == 8 ? 3 : 2; }

template <class OperandA, class OperandB, class Sink>
struct LeanSimtKernel {
  using In = typename OperandA::Element;
  using Out = typename Sink::Out;
  using Sum = ScalarOf<In>;

  static constexpr int side = lean_simt_block.m;
  static constexpr int depth = lean_simt_block.k;
  static constexpr int width = vector_bytes / bytes_of<Sum>;
  static constexpr int pitch = lean_simt_pitch(bytes_of<Sum>);

  static constexpr Target needs{75};
  static constexpr int threads = side * side;
  static constexpr int blocks_per_sm = lean_simt_blocks_per_sm(bytes_of<Sum>);

  struct Params {
    Cell origin;  // of the grid's first tile, from which x goes down C and y across it
    int first_batch;
    OperandA a;
    OperandB b;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Sink& sink = params.sink;
    const arch::ClusterPlace place = arch::cluster_place();
    const Cell corner{params.origin.row + arch::block_index() * side,
                      params.origin.col + static_cast<int>(place.y) * side};
    const int batch = params.first_batch + static_cast<int>(place.z);
    const unsigned member = Team<threads>::member();
    const Cell own{static_cast<int>(member / side), static_cast<int>(member % side)};
    Sum* const a_tile = reinterpret_cast<Sum*>(shared);
    Sum* const b_tile = a_tile + side * pitch;

    arch::wait_for_previous_kernel();
    int left = params.a.cols;
    Loader<OperandA> a(params.a, batch, corner.row, sink.c.rows - corner.row, own, left);
    Loader<OperandB> b(params.b, batch, corner.col, sink.c.cols - corner.col, own, left);
    const bool is_inside = own.row < sink.c.rows - corner.row && own.col < sink.c.cols - corner.col;
    const Coord at{int64_t{corner.row} + own.row, int64_t{corner.col} + own.col, batch};
    Out* const entry = sink.c.of_batch(batch) + at.row * sink.c.ld + at.col;
    Array<Out, 1> old = {};
    if (is_inside && sink.beta != 0) old[0] = *entry;

    Array<Sum, 2> sums = {};
    TILEGEMM_NO_UNROLL
    for (; left > 0; left -= depth) {
      a.put(a_tile);
      b.put(b_tile);
      arch::sync_block();
      if (left > depth) {
        a.load(left - depth);
        b.load(left - depth);
      }
      add_terms(sums, a_tile + own.row * pitch, b_tile + own.col * pitch, min(left, depth));
      if (left > depth) arch::sync_block();
    }
    if (is_inside) *entry = convert<Out>(sink.template finish<true>(Array<Sum, 1>{{sums[0] + sums[1]}}, old, at)[0]);
  }

 private:
  // A thread's elements of one input's next step. Neighbouring threads lie along memory.
  template <class Operand>
  class Loader {
   public:
    TILEGEMM_DEVICE Loader(const Operand& input, int batch, int first_line, int lines, Cell own, int k)
        : input_(input),
          line_(Operand::major == Major::k ? own.row : own.col),
          first_k_(Operand::major == Major::k ? own.col : own.row),
          is_inside_(line_ < lines) {
      // With no terms an input may be a null pointer.
      if (k == 0) return;
      from_ = input.of_batch(batch) + input_offset<Operand::major>(int64_t{first_line} + line_, first_k_, input.ld);
      load(k);
    }

    // Past the last of `left` values of k there are zeros.
    TILEGEMM_DEVICE void load(int left) {
      TILEGEMM_UNROLL
      for (int i = 0; i < depth / side; ++i, from_ += input_offset<Operand::major>(0, side, input_.ld))
        elements_[i] = is_inside_ && first_k_ + i * side < left ? *from_ : In{};
    }

    TILEGEMM_DEVICE void put(Sum* tile) const {
      TILEGEMM_UNROLL
      for (int i = 0; i < depth / side; ++i)
        tile[line_ * pitch + first_k_ + i * side] = conjugate_if(input_.conjugated, convert<Sum>(elements_[i]));
    }

   private:
    const Operand& input_;
    int line_;
    int first_k_;
    bool is_inside_;
    const In* from_ = nullptr;
    In elements_[depth / side] = {};
  };

  static TILEGEMM_DEVICE void add_terms(Array<Sum, 2>& sums, const Sum* a, const Sum* b, int count) {
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < count; first += 4 * width) {
      const auto x = arch::load_array<4 * width>(a + first);
      const auto y = arch::load_array<4 * width>(b + first);
      TILEGEMM_UNROLL
      for (int i = 0; i < 4 * width; ++i) sums[i % 2] = arch::multiply_add(x[i], y[i], sums[i % 2]);
    }
  }
};

template <>
struct KernelFamily<Family::lean_simt> {
  template <KernelSpec S, class Links>
  using Kernel = LeanSimtKernel<GlobalA<S.signature>, GlobalB<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
