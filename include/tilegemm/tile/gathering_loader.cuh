// Loads an input whose rows of memory go through an index, be they its lines or its values of k. They are whole,
// aligned vectors.
#pragma once

#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

// Stands in for TileLoader. It keeps no index in registers, since L1 has them, and the copies go past it.
template <class Operand, class Tile, class Team>
class GatheringLoader {
  using T = typename Tile::Element;
  static constexpr bool k_major = Tile::major == Major::k;
  using Vectors = VectorLayout<Team::size, Tile::rows, Tile::cols, vector_bytes / bytes_of<T>>;

 public:
  TILEGEMM_DEVICE GatheringLoader(const Operand& input, int batch, int64_t line, int k)
      : input_(input), matrix_(input.of_batch(batch)), line_(static_cast<int>(line)), k_(k) {}

  static TILEGEMM_DEVICE bool is_plain(const Mask& /*mask*/, int /*k*/, int k_left) { return k_left > 0; }
  static TILEGEMM_DEVICE void copy_carefully(const auto&... /*all*/) {}

  TILEGEMM_DEVICE void copy_plain(T* shared, int64_t ld, bool wanted, int share, int shares) const {
    const int lines_left = input_.rows - line_;
    const auto k_left = static_cast<int>(input_.cols - k_);
    const int member = Team::member_afresh();
    TILEGEMM_UNROLL
    for (int pass = 0; pass < Vectors::passes; ++pass) {
      const int row = Vectors::row(member, pass);
      const int col = Vectors::col(member, pass);
      if (pass * shares / Vectors::passes != share || !wanted || row >= Tile::rows) continue;
      const bool is_inside = row < (k_major ? lines_left : k_left) && col < (k_major ? k_left : lines_left);
      const int source = is_inside ? input_.side.row_in_memory((k_major ? line_ : input_.first_k + k_) + row) : -1;
      arch::copy_if<vector_bytes, arch::Otherwise::zero>(source >= 0, Tile::stored_at(shared, row, col),
                                                         matrix_ + max(source, 0) * ld + (k_major ? k_ : line_) + col);
    }
  }

  TILEGEMM_DEVICE void advance(int64_t /*ld*/) { k_ += Tile::depth; }

 private:
  const Operand& input_;
  const T* matrix_;
  int line_;
  int64_t k_;
};

// A gathered input. Its sizes are those of the product, and not of its memory.
template <class T, Major M>
struct GatheredOperand : GlobalOperand<T, M, false> {
  template <class Tile, class Team, int Vector>
  using Loader = GatheringLoader<GatheredOperand, Tile, Team>;

  IndexedSide side;
  int64_t first_k;  // in the index, where a work's group begins
};

template <class T, Major M>
TILEGEMM_DEVICE void skip_terms(GatheredOperand<T, M>& input, int count) {
  input.first_k = count;
}

}  // namespace tilegemm::detail
