// Brings tiles of an input from global to shared memory, with zeros for what is out of range or masked.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/tile/repair.cuh"
#include "tilegemm/tile/shared_tile.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// Shares the vectors of Width in a Rows x Cols array among a team, row by row.
template <int Threads, int Rows, int Cols, int Width>
struct VectorLayout {
  static constexpr int per_row = Cols / Width;
  static constexpr int passes = ceil_div(Rows * per_row, Threads);
  static constexpr bool keeps_column = Threads % per_row == 0;
  static constexpr int row_step = Threads / per_row;

  // The row of a thread's vector in a pass. It may be Rows or more in the last pass.
  static TILEGEMM_DEVICE int row(unsigned member, int pass) {
    if constexpr (keeps_column) {
      return static_cast<int>(member / per_row) + pass * row_step;
    } else {
      return static_cast<int>((member + pass * Threads) / per_row);
    }
  }

  static TILEGEMM_DEVICE int col(unsigned member, int pass) {
    return static_cast<int>((keeps_column ? member : member + pass * Threads) % per_row) * Width;
  }
};

// Most tiles are plain: aligned, full depth and clear of any diagonal. Their copies are free of branches, so the
// compiler can spread them between the multiplications. All other tiles take the careful path.
template <class Tile, class Team, int WantedVector, bool Masked, bool KnownAligned = false,
          int Vector = min(WantedVector, Tile::max_vector)>
class TileLoader {
  using T = typename Tile::Element;
  template <int Width>
  using Layout = VectorLayout<Team::size, Tile::rows, Tile::cols, Width>;
  using Vectors = Layout<Vector>;

  static constexpr bool k_major = Tile::major == Major::k;
  // Whether a thread walks down one column of the tile with constant strides.
  template <int Width>
  static constexpr bool regular = Layout<Width>::keeps_column;
  // Two 16-bit elements are the least that an asynchronous copy moves.
  static constexpr int pair = Vector == 8 ? 2 : 1;
  static constexpr bool can_shift = !KnownAligned && Vector == 8 && regular<Vector> && Vectors::row_step % Vector == 0;

 public:
  // The first tile is at (line, k).
  TILEGEMM_DEVICE TileLoader(const DeviceMatrix<const T>& input, int batch, int64_t line, int k)
      : line_(static_cast<int>(line)), lines_(static_cast<int>(min<int64_t>(Tile::lines, input.rows - line))) {
    const T* const first = input.of_batch(batch) + input_offset<Tile::major>(line, k, input.ld);
    mine_ = first + own_offset(input.ld);
    aligned_ = KnownAligned || arch::uniform(rows_aligned(first, input.ld, arch::word_bytes<T, Vector>)) != 0;
    starts_aligned_ = rows_aligned(first, 0, vector_bytes);
  }

  // Whether the next tile is plain. It begins at `k`, with `k_left` to go.
  [[nodiscard]] TILEGEMM_DEVICE bool is_plain(const Mask& mask, int k, int k_left) const {
    // A vector may run into a row's padding, but the last row of a user's matrix need not have any.
    const int rows_after = KnownAligned || k_major || lines_ % Vector == 0 ? 0 : 1;
    return regular<Vector> && aligned_ && k_left >= Tile::depth + rows_after && !meets_diagonal(mask, k);
  }

  // Starts share `share` of `shares` of a plain tile. Lines past the edge are skipped: they only reach outputs that
  // are never stored.
  TILEGEMM_DEVICE void copy_plain(T* shared, int64_t ld, bool wanted, int share, int shares) const {
    if constexpr (regular<Vector>) {
      const int row = Vectors::row(Team::member(), 0);
      const int col = Vectors::col(Team::member(), 0);
      const int rows_left = wanted ? rows_from(row, col) : 0;
      const T* from = mine_;
      TILEGEMM_UNROLL
      for (int pass = 0; pass < Vectors::passes; ++pass, from += Vectors::row_step * ld) {
        if (pass * shares / Vectors::passes != share) continue;
        const int down = pass * Vectors::row_step;
        const bool in_range = (!k_major && Tile::rows % Vectors::row_step == 0 ? 0 : down) < rows_left;
        from = arch::opaque(from);  // or each row's offset would hold registers of its own
        copy_vector<Vector, arch::Otherwise::skip>(shared, row, col, down, from, in_range);
      }
    }
  }

  // Starts the whole of any tile.
  TILEGEMM_DEVICE void copy_carefully(T* shared, int64_t ld, const Mask& mask, int k, int k_left) const {
    if constexpr (can_shift) {
      // Shifting reads a little before and after each vector, so the matrix must go on at both ends.
      const bool inner = k_left >= Tile::depth + 2 * Vector && (k > 0 || line_ > 0 || starts_aligned_);
      if (!aligned_ && !has_pairs(ld) && inner && !meets_diagonal(mask, k))
        return copy_shifted(shared, ld, k_left - Tile::depth);
    }
    const T* const first = mine_ - own_offset(ld);
    const int depth = min(Tile::depth, k_left);
    const int rows = k_major ? lines_ : depth;
    const int cols = k_major ? depth : lines_;
    if (meets_diagonal(mask, k)) {
      copy_masked(shared, first, ld, rows, cols, mask, line_ - k);
    } else if (Vector == 1 || (aligned_ && cols % Vector == 0)) {
      copy_clipped<Vector>(shared, first, ld, rows, cols);
    } else if (pair > 1 && has_pairs(ld) && cols % pair == 0) {
      copy_clipped<pair>(shared, first, ld, rows, cols);
    } else {
      copy_clipped<1>(shared, first, ld, rows, cols);
    }
  }

  // Starts the whole of any tile by the quickest way, and moves on.
  TILEGEMM_DEVICE void copy_next(T* shared, const DeviceMatrix<const T>& input, int k) {
    if (is_plain(input.mask, k, input.cols - k)) {
      copy_plain(shared, input.ld, true, 0, 1);
    } else {
      copy_carefully(shared, input.ld, input.mask, k, max(input.cols - k, 0));
    }
    advance(input.ld);
  }

  TILEGEMM_DEVICE void advance(int64_t ld) { mine_ += input_offset<Tile::major>(0, Tile::depth, ld); }

  // The same for a matrix that lies so many elements further on, and is aligned alike.
  [[nodiscard]] TILEGEMM_DEVICE TileLoader moved_by(int64_t elements) const {
    TileLoader moved = *this;
    moved.mine_ += elements;
    return moved;
  }

 private:
  static TILEGEMM_DEVICE int64_t own_offset(int64_t ld) {
    const int member = Team::member_afresh();
    return Vectors::row(member, 0) * ld + Vectors::col(member, 0);
  }

  // How many rows of a tile of full depth lie in the matrix, from this place down.
  [[nodiscard]] TILEGEMM_DEVICE int rows_from(int row, int col) const {
    return k_major ? lines_ - row : col < lines_ ? Tile::rows - row : 0;
  }

  [[nodiscard]] TILEGEMM_DEVICE bool has_pairs(int64_t ld) const { return KnownAligned || rows_aligned(mine_, ld, 4); }

  [[nodiscard]] TILEGEMM_DEVICE bool meets_diagonal(const Mask& mask, int k) const {
    if (!Masked || mask.side == Structure::dense) return false;
    return mask.side == Structure::lower ? line_ - k < Tile::depth : k - line_ < Tile::lines;
  }

  template <int Width, arch::Otherwise Otherwise = arch::Otherwise::zero>
  static TILEGEMM_DEVICE void copy_vector(T* shared, int row, int col, int down, const T* from, bool in_range) {
    constexpr int bytes = arch::word_bytes<T, Width>;
    TILEGEMM_UNROLL
    for (int i = 0; i < Width; i += bytes / bytes_of<T>) {
      arch::copy_if<bytes, Otherwise>(in_range, Tile::stored_at(shared, row, col, down, i), from + i);
    }
  }

  template <int Width>
  static TILEGEMM_DEVICE void copy_clipped(T* shared, const T* first, int64_t ld, int rows, int cols) {
    using Vs = Layout<Width>;
    const int member = Team::member_afresh();
    if constexpr (regular<Width>) {
      const int row = Vs::row(member, 0);
      const int col = Vs::col(member, 0);
      const int rows_left = col < cols ? rows - row : 0;
      const T* from = first + row * ld + col;
      TILEGEMM_PRAGMA(unroll 16)
      for (int pass = 0; pass < Vs::passes; ++pass, from = arch::opaque(from + Vs::row_step * ld)) {
        const int down = pass * Vs::row_step;
        if (Tile::rows % Vs::row_step != 0 && row + down >= Tile::rows) break;
        copy_vector<Width>(shared, row, col, down, from, down < rows_left);
      }
    } else {
      TILEGEMM_PRAGMA(unroll 4)
      for (int pass = 0; pass < Vs::passes; ++pass) {
        const int row = Vs::row(member, pass);
        const int col = Vs::col(member, pass);
        if (row >= Tile::rows) break;
        copy_vector<Width>(shared, row, col, 0, first + row * ld + col, row < rows && col < cols);
      }
    }
  }

  // Single 16-bit loads cost ten instructions each, so each vector is cut out of the two aligned words that hold it. A
  // thread's vectors all lie equally far into their words.
  TILEGEMM_DEVICE void copy_shifted(T* shared, int64_t ld, int k_after) const {
    constexpr int together = Vectors::passes % 2 == 0 ? 2 : 1;
    const int member = Team::member_afresh();
    const int row = Vectors::row(member, 0);
    const int col = Vectors::col(member, 0);
    const int rows_left = rows_from(row, col);
    const auto skipped = static_cast<unsigned>(reinterpret_cast<uintptr_t>(mine_) % vector_bytes);
    const T* from = mine_ - skipped / 2;
    TILEGEMM_UNROLL
    for (int pass = 0; pass < Vectors::passes; pass += together) {
      Array<uint32_t, 8> words[together] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < together; ++i, from += Vectors::row_step * ld) {
        if ((pass + i) * Vectors::row_step < rows_left)
          words[i] = arch::load_array<8>(reinterpret_cast<const uint32_t*>(from));
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < together; ++i) {
        const int down = (pass + i) * Vectors::row_step;
        if (Tile::rows % Vectors::row_step != 0 && row + down >= Tile::rows) break;
        arch::store_array(reinterpret_cast<uint32_t*>(Tile::stored_at(shared, row, col, down)),
                          arch::vector_after(words[i], skipped));
      }
      arch::keep_branch();  // or the compiler would load every vector at once, and spill
    }
    // The next step then waits only for L2.
    if (col % 32 == 0 && (!k_major || col < k_after)) {
      from = mine_ + input_offset<Tile::major>(0, Tile::depth, ld);
      TILEGEMM_UNROLL
      for (int pass = 0; pass < Vectors::passes; ++pass, from += Vectors::row_step * ld) {
        if (pass * Vectors::row_step < min(rows_left, k_major ? rows_left : k_after - row)) arch::prefetch_line(from);
      }
    }
  }

  // Masked entries are never read, so they may hold anything.
  static TILEGEMM_DEVICE void copy_masked(T* shared, const T* first, int64_t ld, int rows, int cols, const Mask& mask,
                                          int corner) {
    const int sign = mask.side == Structure::lower ? 1 : -1;
    const int distance = sign * near_corner(corner);
    const int implied = mask.has_unit_diagonal() ? 0 : INT32_MIN;
    const int member = Team::member_afresh();
    TILEGEMM_PRAGMA(unroll 8)
    for (int pass = 0; pass < Layout<1>::passes; ++pass) {
      const int row = Layout<1>::row(member, pass);
      const int col = Layout<1>::col(member, pass);
      if (Tile::rows * Tile::cols % Team::size != 0 && row >= Tile::rows) break;
      const int inside = row < rows && col < cols ? distance + sign * (k_major ? row - col : col - row) : -1;
      // Two predicated writes and no branch.
      if (inside < 0 || inside == implied) *Tile::stored_at(shared, row, col) = convert<T>(inside < 0 ? 0.0F : 1.0F);
      copy_vector<1, arch::Otherwise::skip>(shared, row, col, 0, first + row * ld + col,
                                            inside >= 0 && inside != implied);
    }
  }

  const T* mine_;  // where this thread's first vector of the next tile is
  int line_;
  int lines_;
  bool aligned_;
  bool starts_aligned_;
};

// An input of lines x k in global memory, which a block's own threads load. Its `Loader<SharedTile, Team, Vector>` has
// TileLoader's members, and fills a tile with zeros where the input is masked or has ended along k. If sums may need
// repair, `entries()` reads the same input one entry at a time.
template <class Operand>
concept IsGlobalOperand = requires(const Operand& input) {
  typename Operand::Element;
  Major{Operand::major};
  bool{Operand::masked};
  bool{Operand::needs_repair};
  int{input.cols};
  input.entries();
};

// The usual input: one matrix in memory, in the type that is multiplied.
template <class T, Major M, bool Masked>
struct GlobalOperand : DeviceMatrix<const T> {
  using Element = T;
  static constexpr Major major = M;
  static constexpr bool masked = Masked;
  static constexpr bool needs_repair = Masked;

  template <class Tile, class Team, int Vector>
  using Loader = TileLoader<Tile, Team, Vector, Masked>;

  [[nodiscard]] TILEGEMM_DEVICE Entries<T, M> entries() const { return {*this}; }
};

}  // namespace tilegemm::detail
