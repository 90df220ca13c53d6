// A policy's block product, for your own kernels. docs/block-gemm.md is the manual.
#pragma once

#include "tilegemm/block/blocks.cuh"
#include "tilegemm/block/checked_view.cuh"
#include "tilegemm/block/shared_operand.cuh"
#include "tilegemm/epilogue/add.hpp"
#include "tilegemm/epilogue/fused/chunk.cuh"
#include "tilegemm/epilogue/links.hpp"
#include "tilegemm/epilogue/operands.cuh"

namespace tilegemm::device {

// One tile of a product, whose sums lie in the registers of a block's threads. All of them make every call, with the
// same arguments.
template <Policy P, class In, Layout LayoutA = Layout::row_major, Layout LayoutB = Layout::col_major>
class BlockGemm {
  static constexpr detail::Signature given = detail::block_signature(detail::element_type_of<In>, LayoutA, LayoutB);
  static constexpr int broken_rule = detail::check_block_policy<0>(P, given).rule;
  // A faulty policy is replaced, so that the constructor's complaint is the only one.
  using Element = std::conditional_t<detail::ElementTraits<In>::is_element, In, float>;
  static constexpr Policy filled =
      detail::block_policy(broken_rule == 0 ? P : Policy{}, detail::element_type_of<Element>);
  using Shape = detail::TileShapeOf<detail::tile_of(filled)>;
  using Block =
      typename detail::BlockOf<filled.engine, Shape,
                               detail::block_signature(detail::element_type_of<Element>, LayoutA, LayoutB)>::type;
  using Workers = detail::Team<Shape::threads>;
  static constexpr bool is_compiled = detail::arch::is_compiled(Block::needs);

 public:
  using Scalar = detail::ScalarOf<Element>;

  static constexpr int rows = Shape::m;
  static constexpr int cols = Shape::n;
  static constexpr int threads = Shape::threads;

  // The stages that views pass through. They are free again when a call returns.
  struct TempStorage {
    alignas(Block::alignment) char bytes[Block::shared_bytes];
  };

  // rows x Depth and Depth x cols in shared memory, with the entries at (row, col).
  template <int Depth>
  using SharedA = detail::SharedOperand<typename Block::TileA, Operand::a, rows, Depth, Block::alignment>;

  template <int Depth>
  using SharedB = detail::SharedOperand<typename Block::TileB, Operand::b, cols, Depth, Block::alignment>;

  // Starts with zeros, for the tile of an m x n product whose first entry is `corner`.
  TILEGEMM_DEVICE BlockGemm(std::int64_t m, std::int64_t n, Coord corner)
      : m_(m), n_(n), corner_(corner), rows_(within(m - corner.row, rows)), cols_(within(n - corner.col, cols)) {
    if constexpr (broken_rule != 0) static_cast<void>(&detail::check_block_policy<broken_rule>);
    TILEGEMM_EXPECT(is_compiled, "this build lacks the policy's instructions; wgmma needs -arch=sm_90a");
    check_call(corner);
  }

  // Adds the tile's part of a * b, each of which is a whole view or a shared operand.
  template <class A, class B>
  TILEGEMM_DEVICE void accumulate(const A& a, const B& b, TempStorage& temp) {
    if constexpr (detail::is_shared_operand<A> && detail::is_shared_operand<B>) {
      accumulate(a, b);
    } else {
      auto left = input<typename Block::TileA, Operand::a>(a, m_, corner_.batch);
      auto right = input<typename Block::TileB, Operand::b>(b, n_, corner_.batch);
      const int k = detail::AnyView<A> ? left.cols : right.cols;
      TILEGEMM_EXPECT(
          detail::AnyView<A> && detail::AnyView<B> ? k == right.cols : k == detail::min(left.cols, right.cols),
          "the inner sizes differ, or a view's is above a shared operand's depth");
      check_alignment(temp);
      left.cols = right.cols = k;
      if (k == 0 || rows_ == 0 || cols_ == 0) return;
      if constexpr (is_compiled)
        block_.accumulate(left, right, {.row = corner_.row, .col = corner_.col, .steps = detail::ceil_div(k, Shape::k)},
                          temp.bytes);
    }
  }

  // Two shared operands need no stages.
  template <int Depth>
  TILEGEMM_DEVICE void accumulate(const SharedA<Depth>& a, const SharedB<Depth>& b) {
    check_alignment(a);
    check_alignment(b);
    if constexpr (is_compiled) block_.accumulate(a, b);
  }

  // Calls visit(x, at) for each of this thread's entries that lies in the product.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(Visit&& visit) {
    for_each_sum([&](auto& sum, Coord at) { visit(static_cast<Scalar>(sum), at); });
  }

  // Replaces the same entries by functor(x, at).
  template <class Epilogue>
  TILEGEMM_DEVICE void apply(const Epilogue& functor) {
    if constexpr (detail::chain_facts<Epilogue>.is_fused()) {
      static_assert(!sizeof(Epilogue),
                    "tilegemm: BlockGemm applies functors of one entry; store and reduce with its own members");
    } else {
      for_each_sum([&](auto& sum, Coord at) { sum = detail::call_epilogue(functor, static_cast<Scalar>(sum), at); });
    }
  }

  // Writes the tile to its place in an m x n view.
  template <class Out, Layout L, Structure S>
  TILEGEMM_DEVICE void store(const View<Out, L, S>& view) {
    static_assert(detail::ElementTraits<Out>::is_element,
                  "tilegemm: BlockGemm stores to a view of float, double, __half or __nv_bfloat16 that is not const");
    TILEGEMM_EXPECT(view.rows() == m_ && view.cols() == n_, "the output does not have the product's size");
    TILEGEMM_EXPECT(corner_.batch < view.batch_count(), "the output does not have the tile's batch");
    const detail::DeviceMatrix<Out> matrix = detail::checked_matrix<Out>(view, corner_.batch);
    if constexpr (Block::holds_chunks && Block::own.n % 8 == 0 && L == Layout::row_major) {
      if (is_whole()) return store_chunks(matrix);
    }
    for_each_guarded([&](auto& sum, Coord at) {
      matrix.data[L == Layout::row_major ? at.row * matrix.ld + at.col : at.col * matrix.ld + at.row] =
          detail::convert<Out>(static_cast<Scalar>(sum));
    });
  }

  // Writes the tile to any BlockGemm's shared operand, from (row, col) on, with zeros for what is outside the product.
  template <class Shared>
    requires detail::is_shared_operand<Shared>
  TILEGEMM_DEVICE void store(Shared& to, int row = 0, int col = 0) {
    using T = typename Shared::Element;
    constexpr int width = Block::holds_chunks && Shared::keeps_pairs ? 2 : 1;
    TILEGEMM_EXPECT(
        row >= 0 && row <= Shared::rows - rows && col >= 0 && col <= Shared::cols - cols && col % width == 0,
        "the tile does not fit the shared operand there, or the column is odd");
    const auto write = [&](bool whole) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Block::own.m; ++i) {
        TILEGEMM_UNROLL
        for (int j = 0; j < Block::own.n; j += width) {
          detail::Array<Scalar, width> values;
          TILEGEMM_UNROLL
          for (int w = 0; w < width; ++w)
            values[w] = whole || has(i, j + w) ? static_cast<Scalar>(block_.sum(i, j + w)) : 0;
          detail::arch::store_array(&to(row + block_.row(i), col + block_.col(j)), detail::convert_array<T>(values));
        }
      }
    };
    is_whole() ? write(true) : write(false);
    Workers::sync();
  }

  // Fills a shared operand with a view's entries from `corner` on, and with zeros past the view's end along k.
  template <class Shared, detail::AnyView V>
    requires detail::is_shared_operand<Shared>
  static TILEGEMM_DEVICE void load(Shared& to, const V& view, Coord corner = {}) {
    using Tile = typename Shared::Tile;
    constexpr bool is_a = Shared::side == Operand::a;
    check_call(corner);
    auto from = detail::checked_input<Tile, Shared::side>(view, corner.batch);
    const std::int64_t line = detail::min<std::int64_t>(is_a ? corner.row : corner.col, from.rows);
    const int k = within(is_a ? corner.col : corner.row, from.cols);
    detail::TileLoader<Tile, Workers, Shape::vector, false> loader(from, 0, line, k);
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < Shared::steps; ++step)
      loader.copy_next(to.tile(step), from, within(std::int64_t{k} + step * Tile::depth, from.cols));
    detail::arch::commit_copies();
    detail::arch::wait_for_copies<0>();
    Workers::sync();
  }

  // Starts to bring what `load` would read into L2.
  template <class Shared, detail::AnyView V>
    requires detail::is_shared_operand<Shared>
  static TILEGEMM_DEVICE void prefetch(const Shared& /*to*/, const V& view, Coord corner) {
    check_call(corner);
    const detail::PrefetchShare share{{corner.row, corner.col, 0},
                                      within(view.rows() - corner.row, Shared::rows),
                                      within(view.cols() - corner.col, Shared::cols),
                                      1,
                                      Workers::member(),
                                      threads};
    if (share.rows == 0 || share.cols == 0) return;
    (V::layout == Layout::row_major ? share : share.transposed())
        .prefetch(detail::checked_matrix<const detail::ValueOf<V>>(view, corner.batch));
  }

 private:
  static TILEGEMM_DEVICE int within(std::int64_t x, int limit) {
    return static_cast<int>(detail::clamp<std::int64_t>(x, 0, limit));
  }

  static TILEGEMM_DEVICE void check_call(Coord corner) {
    TILEGEMM_EXPECT(detail::arch::block_size() == threads, "blockDim.x must be BlockGemm::threads");
    TILEGEMM_EXPECT((corner.row | corner.col | corner.batch) >= 0, "the corner is negative");
  }

  static TILEGEMM_DEVICE void check_alignment(const auto& storage) {
    TILEGEMM_EXPECT(detail::arch::is_aligned_in_shared(&storage, Block::alignment),
                    "storage must be in shared memory, and aligned as its type says");
  }

  template <class Tile, Operand Side, class T>
  static TILEGEMM_DEVICE auto input(const T& operand, [[maybe_unused]] std::int64_t lines,
                                    [[maybe_unused]] std::int64_t batch) {
    if constexpr (detail::AnyView<T>) {
      const auto matrix = detail::checked_input<Tile, Side>(operand, batch);
      TILEGEMM_EXPECT(matrix.rows == lines, "A must have the product's rows, and B its columns");
      return matrix;
    } else {
      static_assert(std::is_same_v<T, std::conditional_t<Side == Operand::a, SharedA<T::depth>, SharedB<T::depth>>>,
                    "tilegemm: accumulate takes views, or this BlockGemm's own SharedA and then SharedB");
      check_alignment(operand);
      return detail::ResidentOperand<T>{operand, T::depth};
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE bool is_whole() const { return rows_ == rows && cols_ == cols; }
  [[nodiscard]] TILEGEMM_DEVICE bool has(int i, int j) const { return block_.row(i) < rows_ && block_.col(j) < cols_; }

  template <bool Whole = false, class Visit>
  TILEGEMM_DEVICE void for_each_guarded(const Visit& visit) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Block::own.m; ++i) {
      TILEGEMM_UNROLL
      for (int j = 0; j < Block::own.n; ++j) {
        if (Whole || has(i, j))
          visit(block_.sum(i, j), Coord{corner_.row + block_.row(i), corner_.col + block_.col(j), corner_.batch});
      }
    }
  }

  // Without guards the compiler can gather a functor's loads.
  template <class Visit>
  TILEGEMM_DEVICE void for_each_sum(const Visit& visit) {
    if (is_whole()) {
      for_each_guarded<true>(visit);
    } else {
      for_each_guarded(visit);
    }
  }

  template <class Out>
  TILEGEMM_DEVICE void store_chunks(const detail::DeviceMatrix<Out>& matrix) {
    using Chunk = detail::Chunk<Scalar, 2, true>;
    const int lane = detail::Team<detail::warp_size>::member();
    TILEGEMM_UNROLL
    for (int i = 0; i < Block::own.m; i += 2) {
      TILEGEMM_UNROLL
      for (int j = 0; j < Block::own.n; j += Chunk::per_row) {
        Chunk chunk{
            {corner_.row + block_.row(i) - lane / 4, corner_.col + block_.col(j) - lane % 4 * 2, 0}, lane, 0, {}};
        TILEGEMM_UNROLL
        for (int v = 0; v < Chunk::count; ++v)
          chunk.values[Chunk::index_of(v % 2, v / 2)] = static_cast<Scalar>(block_.sum(i + v % 2, j + v / 2));
        detail::store_chunk<Layout::row_major>(matrix, chunk);
      }
    }
  }

  Block block_;
  std::int64_t m_;
  std::int64_t n_;
  Coord corner_;
  int rows_;  // the rows of the tile that lie in the product
  int cols_;
};

#ifdef __CUDACC__

// The kernel's dynamic shared memory, which must be launched with sizeof(Storage) bytes.
template <class Storage>
TILEGEMM_DEVICE Storage& dynamic_shared() {
  extern __shared__ __align__(1024) char tilegemm_block_shared[];
  TILEGEMM_EXPECT(detail::arch::dynamic_shared_bytes() >= sizeof(Storage),
                  "the launch has too little dynamic shared memory");
  return *reinterpret_cast<Storage*>(tilegemm_block_shared);
}

#endif

}  // namespace tilegemm::device
