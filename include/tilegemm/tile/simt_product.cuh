// The simt engine's arithmetic: each thread keeps a small tile of C in registers and adds outer products to it.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

// One input as a thread sees it: Lines / Threads of the tile's lines.
template <class T, Major Given, int Lines, int Depth, int Threads, bool Transposes>
struct SimtReader {
  static constexpr Major major = Transposes ? Major::mn : Given;
  static constexpr SimtReads reads = simt_reads(bytes_of<T>, major, Lines, Depth, Threads);
  static constexpr int count = reads.count;
  static constexpr int width = reads.width;
  static constexpr int depth = reads.depth;
  using Tile =
      std::conditional_t<major == Given, SharedTile<T, major, Lines, Depth, major == Major::k ? vector_bytes : 128>,
                         TransposedTile<T, Lines, Depth>>;
  using Fragment = Array<Array<ScalarOf<T>, depth>, count>;

  // Neighbouring threads read neighbouring rows or vectors of shared memory, which avoids bank conflicts.
  static TILEGEMM_DEVICE int line(int thread, int i) {
    return major == Major::k ? i * Threads + thread : (i / width * Threads + thread) * width + i % width;
  }

  static TILEGEMM_DEVICE void read(Fragment& fragment, const T* tile, int thread, int k) {
    if constexpr (major == Major::k) {
      if (k % depth != 0) return;
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) {
        fragment[i] =
            convert_array<ScalarOf<T>>(arch::load_array<depth>(Tile::at(tile, line(thread, 0), 0, line(0, i), k)));
      }
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < count; i += width) {
        const auto values = arch::load_array<width>(Tile::at(tile, line(thread, 0), 0, line(0, i), k));
        TILEGEMM_UNROLL
        for (int j = 0; j < width; ++j) fragment[i + j][0] = convert<ScalarOf<T>>(values[j]);
      }
    }
  }
};

template <class Tile, class OperandA, class OperandB, bool Transposes>
class SimtProductOf {
  using In = typename OperandA::Element;
  static constexpr int threads_m = Tile::threads_m;
  static constexpr int threads_n = Tile::threads_n;
  using A = SimtReader<In, OperandA::major, Tile::m, Tile::k, threads_m, Transposes>;
  using B = SimtReader<In, OperandB::major, Tile::n, Tile::k, threads_n, Transposes>;

 public:
  using Sum = ScalarOf<In>;
  using TileA = typename A::Tile;
  using TileB = typename B::Tile;

  struct Fragments {
    typename A::Fragment a;
    typename B::Fragment b;
  };

  static constexpr ProductFacts facts =
      simt_facts(Tile::spec(), element_type_of<In>, OperandA::major, OperandB::major, OperandA::masked, Transposes);
  static constexpr int parts = Tile::k;

  TILEGEMM_DEVICE explicit SimtProductOf(unsigned thread) {
    if constexpr (threads_m % 4 == 0 && threads_n % 8 == 0) {
      // A warp covers 4 x 8 threads in a zigzag, in which shared memory serves a 16-byte read in half the time.
      const unsigned warp = thread / warp_size;
      const unsigned lane = thread % warp_size;
      m_ = static_cast<int>(warp / (threads_n / 8) * 4 + lane / 16 * 2 + lane % 2);
      n_ = static_cast<int>(warp % (threads_n / 8) * 8 + lane / 2 % 8);
    } else {
      m_ = static_cast<int>(thread / threads_n);
      n_ = static_cast<int>(thread % threads_n);
    }
  }

  TILEGEMM_DEVICE void read(Fragments& fragments, const In* a, const In* b, int k) const {
    A::read(fragments.a, a, m_, k);
    B::read(fragments.b, b, n_, k);
  }

  TILEGEMM_DEVICE void multiply(const Fragments& fragments, int k) {
    TILEGEMM_UNROLL
    for (int i = 0; i < A::count; ++i) {
      TILEGEMM_UNROLL
      for (int step = 0; step < B::count; ++step) {
        // Back and forth, so that each instruction reuses an operand of the one before.
        const int j = i % 2 == 0 ? step : B::count - 1 - step;
        sums_[i][j] = arch::multiply_add(fragments.a[i][k % A::depth], fragments.b[j][k % B::depth], sums_[i][j]);
      }
    }
  }

  // The thread's own sums, and their places in the tile.
  static constexpr Policy::Grid own{A::count, B::count};
  static constexpr bool holds_chunks = false;
  TILEGEMM_DEVICE Sum& sum(int i, int j) { return sums_[i][j]; }
  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const { return A::line(m_, i); }
  [[nodiscard]] TILEGEMM_DEVICE int col(int j) const { return B::line(n_, j); }

  // Lays slab `index` in the staging tile, from `row` down.
  template <class Staging>
  TILEGEMM_DEVICE void lay_out(const Staging& staging, int row, int index) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < A::width; ++i) {
      // One by one: a vector store would tie the sums to neighbouring registers, and so to conflicting banks.
      TILEGEMM_UNROLL
      for (int j = 0; j < B::count; ++j)
        *staging.at(row + A::line(m_, i), B::line(n_, j)) = sums_[index * A::width + i][j];
    }
  }

 private:
  Sum sums_[A::count][B::count] = {};
  int m_;
  int n_;
};

template <class Tile, class A, class B>
using SimtProduct = SimtProductOf<Tile, A, B, simt_transposes(Tile::spec(), element_type_of<typename A::Element>)>;

}  // namespace tilegemm::detail
