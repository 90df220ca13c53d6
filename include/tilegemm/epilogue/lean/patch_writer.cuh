// Stores any tile. A warp lays its sums in shared memory as it holds them, a patch at a time, in the inbox of the block
// that owns the patch. There each lane adds up the parts of two runs, finishes them and stores them. That is a loop, so
// the functor's code does not grow with the tile.
#pragma once

#include "tilegemm/epilogue/lean/warp_tile.cuh"
#include "tilegemm/tile/cluster_sum.cuh"

namespace tilegemm::detail {

template <class Tile, class Sink>
class PatchWriter {
  using Out = typename Sink::Out;
  using Sum = typename Sink::Scalar;
  using Warp = Team<warp_size>;

  static constexpr bool has_addend = Sink::Operands::has_addend;
  // Three warpgroups with an addend have no register to spare in the main loop.
  static constexpr bool keeps_first_entry = !has_addend || Tile::spec.warpgroups() < 3;
  static constexpr int pitch = fragment_pitch(Tile::swapped);
  static constexpr int patch_bytes = patch_fragments * pitch;

  // A lane's entries of a patch: its first run, and then its second.
  static constexpr int entries = 2 * patch_run;
  static constexpr int per_vector = vector_bytes / bytes_of<Out>;
  static constexpr int fetched_bytes = warp_size * entries * bytes_of<Out>;

 public:
  TILEGEMM_DEVICE PatchWriter(const WarpTile<Tile, Sink>& tile, const DeviceMatrix<const Out>& addend,
                              const ClusterSum& cluster)
      : tile_(tile), sink_(tile.sink), output_(tile.output), addend_(addend), cluster_(cluster) {}

  TILEGEMM_DEVICE void prepare() {
    own_slot_ = first_slot_ =
        tile_.warp * static_cast<int>(static_cast<unsigned>(output_.width + patch_cols - 1) / patch_cols);
    if (cluster_.parts > 1) share_patches();
    if constexpr (keeps_first_entry) first_entry_ = arch::opaque(tile_.offset_in(sink_.c, first_run()));
    if (!sink_.reads()) return;
    const bool fetches_now = output_.fetched_at >= output_.stages_end;
    if (fetches_now) fetch();
    if (!fetches_now || !Sink::is_bare) tile_.prefetch();
  }

  // `has_arrived` is whether the warp has yet to wait at the cluster's barrier.
  TILEGEMM_DEVICE void store(const typename Tile::Sums& sums, bool has_arrived) const {
    if (cluster_.parts == 1) {
      if (tile_.stages_in_ring()) arch::sync_group<Tile::consumers>(consumers_barrier);
    } else {
      // The producers have ended, and so count as having arrived.
      if (tile_.stages_in_ring()) arch::arrive_in_cluster();
      if (tile_.stages_in_ring() || has_arrived) arch::wait_for_cluster();
    }
    if (output_.fetched_at > 0 && output_.fetched_at < output_.stages_end) fetch();
    cluster_.parts == 1 ? keep(sums) : send(sums);
    arch::wait_for_copies<0>();
    Warp::sync();
    output_.exit == LeanExit::patches ? store_runs() : store_entries();
  }

 private:
  // The tile's patches are dealt out to the blocks in turn, warp after warp.
  TILEGEMM_DEVICE void share_patches() {
    auto owner = static_cast<uint32_t>(first_slot_);
    first_slot_ = static_cast<int>(output_.by_parts.divide(owner));
    first_owner_ = static_cast<int>(owner);
    const bool wraps = cluster_.part < first_owner_;
    own_slot_ = first_slot_ + (wraps ? 1 : 0);
    own_col_ = (cluster_.part - first_owner_ + (wraps ? cluster_.parts : 0)) * patch_cols;
    int fragments = 0;
    TILEGEMM_NO_UNROLL
    for (int col = own_col_; col < tile_.cols; col += col_step()) fragments += fragments_sent(col);
    if (arch::is_elected())
      arch::arrive_expecting(tile_.barrier_of(tile_.warp), fragments * fragment_bytes * (cluster_.parts - 1));
  }

  [[nodiscard]] TILEGEMM_DEVICE int fragments_sent(int col) const {
    return col + patch_cols / 2 < tile_.cols ? patch_fragments : patch_fragments / 2;
  }

  // The columns from one of a block's own patches to the next.
  [[nodiscard]] TILEGEMM_DEVICE int col_step() const { return cluster_.parts * patch_cols; }

  [[nodiscard]] TILEGEMM_DEVICE int inbox(int slot) const {
    return output_.staging_at + slot * cluster_.parts * patch_bytes;
  }

  // Where the lane's first run begins, in its first patch.
  [[nodiscard]] TILEGEMM_DEVICE Cell first_run() const {
    const unsigned lane = Warp::member();
    return {16 * tile_.warp + static_cast<int>(Tile::swapped ? lane % 2 * patch_run : lane / 4),
            own_col_ + static_cast<int>(Tile::swapped ? lane / 2 * 2 : lane % 4 * patch_run)};
  }

  // The offset of that run in C.
  [[nodiscard]] TILEGEMM_DEVICE int64_t first_entry() const {
    return keeps_first_entry ? first_entry_ : tile_.offset_in(sink_.c, first_run());
  }

  static TILEGEMM_DEVICE Cell second_run(Cell first) {
    return Tile::swapped ? Cell{first.row, first.col + 1} : Cell{first.row + 8, first.col};
  }

  // The elements of a matrix from one of those patches to the next, and from a first run to one of the lane's entries.
  [[nodiscard]] TILEGEMM_DEVICE int64_t patch_stride(int64_t ld) const {
    return Tile::swapped ? col_step() * ld : col_step();
  }
  static TILEGEMM_DEVICE int64_t offset_of(int entry, int64_t ld) {
    return entry / patch_run * (Tile::swapped ? ld : 8 * ld) + entry % patch_run;
  }

  TILEGEMM_DEVICE void keep_patch(const typename Tile::Sums& sums, int col, int to) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < patch_fragments; ++i) {
      const Sum* const four = &sums[col / 2 + 4 * i];
      arch::store_array(reinterpret_cast<Sum*>(tile_.shared + to + i * pitch),
                        Array<Sum, 4>{{four[0], four[1], four[2], four[3]}});
    }
  }

  TILEGEMM_DEVICE void keep(const typename Tile::Sums& sums) const {
    const int to = output_.staging_at + first_slot_ * patch_bytes + Warp::member() * vector_bytes;
    TILEGEMM_UNROLL
    for (int col = 0; col < Tile::cols; col += patch_cols) {
      if (col >= tile_.cols) break;
      keep_patch(sums, col, to + col / patch_cols * patch_bytes);
    }
  }

  // Also waits for what the other blocks send. Exact sums are never shared.
  TILEGEMM_DEVICE void send(const typename Tile::Sums& sums) const {
    if constexpr (std::is_same_v<Sum, float>) {
      const uint32_t barrier = tile_.barrier_of(tile_.warp);
      const uint32_t here = arch::shared_address(tile_.shared);
      int owner = first_owner_;
      int to = inbox(first_slot_) + cluster_.part * patch_bytes + Warp::member() * vector_bytes;
      TILEGEMM_UNROLL
      for (int col = 0; col < Tile::cols; col += patch_cols) {
        if (col >= tile_.cols) break;
        if (owner == cluster_.part) {
          keep_patch(sums, col, to);
        } else {
          const uint32_t there = arch::address_in_block(here, cluster_.rank_of(owner));
          TILEGEMM_UNROLL
          for (int i = 0; i < patch_fragments; ++i) {
            if (i < fragments_sent(col))
              arch::send_to_block(there + to + i * pitch, &sums[col / 2 + 4 * i], there + (barrier - here));
          }
        }
        const bool wraps = ++owner == cluster_.parts;
        owner = wraps ? 0 : owner;
        to += wraps ? cluster_.parts * patch_bytes : 0;
      }
      arch::wait_for_phase(barrier, 0);
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE Array<Sum, entries> read_sums(int offset) const {
    const auto* const from = reinterpret_cast<const Sum*>(tile_.shared + offset);
    Array<Sum, entries> sums;
    if constexpr (Tile::swapped) {
      TILEGEMM_UNROLL
      for (int i = 0; i < patch_run; ++i) {
        const Array<Sum, 2> two = arch::load_array<2>(from + 16 * i);
        sums[i] = two[0];
        sums[patch_run + i] = two[1];
      }
    } else {
      const auto quad = arch::load_array<entries>(from);
      TILEGEMM_UNROLL
      for (int i = 0; i < entries; ++i) sums[i / 2 % 2 * patch_run + i / 4 * 2 + i % 2] = quad[i];
    }
    return sums;
  }

  // A lane has its own vectors of what is fetched: for each patch C's, if beta is not 0, and then the addend's.
  [[nodiscard]] TILEGEMM_DEVICE int first_fetched() const {
    const int matrices = has_addend && sink_.beta != 0 ? 2 : 1;
    return output_.fetched_at + own_slot_ * matrices * fetched_bytes + Warp::member() * vector_bytes;
  }

  [[nodiscard]] TILEGEMM_DEVICE Out* fetched(int first, int entry) const {
    return reinterpret_cast<Out*>(tile_.shared + first + entry / per_vector * fragment_bytes);
  }

  TILEGEMM_DEVICE void fetch() const {
    const Out* old = sink_.c.data + first_entry();
    const Out* added = has_addend ? addend_.data + tile_.offset_in(addend_, first_run()) : nullptr;
    int to = first_fetched();
    TILEGEMM_NO_UNROLL
    for (Cell at = first_run(); tile_.is_used(at); at.col += col_step()) {
      const auto copy = [&](const Out*& from, int64_t ld) {
        TILEGEMM_UNROLL
        for (int i = 0; i < entries; i += per_vector)
          arch::copy_if<vector_bytes, arch::Otherwise::skip>(i < patch_run || tile_.is_used(second_run(at)),
                                                             fetched(to, i), from + offset_of(i, ld));
        from += patch_stride(ld);
        to += fetched_bytes;
      };
      if (sink_.beta != 0) copy(old, sink_.c.ld);
      if constexpr (has_addend) copy(added, addend_.ld);
    }
    arch::commit_copies();
  }

  // Reads the lane's entries from what was fetched, or else from the matrix.
  [[nodiscard]] TILEGEMM_DEVICE Array<Out, entries> read_entries(int& offset, const auto& matrix, Cell at) const {
    Array<Array<Out, per_vector>, entries / per_vector> vectors = {};
    if (output_.fetched_at > 0) {
      TILEGEMM_UNROLL
      for (int i = 0; i < entries; i += per_vector)
        vectors[i / per_vector] = arch::load_array<per_vector>(fetched(offset, i));
      offset += fetched_bytes;
    } else {
      const Out* const from = matrix.data + tile_.offset_in(matrix, at);
      TILEGEMM_UNROLL
      for (int i = 0; i < entries; i += per_vector) {
        if (i < patch_run || tile_.is_used(second_run(at)))
          vectors[i / per_vector] = arch::load_array<per_vector>(from + offset_of(i, matrix.ld));
      }
    }
    return arch::bit_cast<Array<Out, entries>>(vectors);
  }

  TILEGEMM_DEVICE void store_runs() const {
    const unsigned lane = Warp::member();
    int from = inbox(own_slot_) +
               static_cast<int>(Tile::swapped ? lane / 8 * pitch + lane % 8 * 8 : lane % 4 * pitch + lane / 4 * 64);
    int next_fetched = first_fetched();
    Out* to = sink_.c.data + first_entry();
    TILEGEMM_NO_UNROLL
    for (Cell at = first_run(); tile_.is_used(at); at.col += col_step(), to += patch_stride(sink_.c.ld)) {
      Array<Sum, entries> values = read_sums(from);
      from += patch_bytes;
      TILEGEMM_NO_UNROLL
      for (int part = 1; part < cluster_.parts; ++part, from += patch_bytes) {
        const Array<Sum, entries> more = read_sums(from);
        TILEGEMM_UNROLL
        for (int i = 0; i < entries; ++i) values[i] += more[i];
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < entries; ++i) values[i] *= sink_.alpha;
      if (sink_.beta != 0) {
        const Array<Out, entries> old = read_entries(next_fetched, sink_.c, at);
        TILEGEMM_UNROLL
        for (int i = 0; i < entries; ++i) values[i] += sink_.beta * convert<Sum>(old[i]);
      }
      Array<Out, entries> added = {};
      if constexpr (has_addend) added = read_entries(next_fetched, addend_, at);
      TILEGEMM_UNROLL
      for (int first = 0; first < entries; first += patch_run) {
        const Cell cell = first == 0 ? at : second_run(at);
        if (!tile_.is_used(cell)) break;
        const Coord corner = Sink::is_bare ? Coord{} : sink_.callers_coord(tile_.in_c(cell));
        Array<Sum, patch_run> run;
        TILEGEMM_UNROLL
        for (int i = 0; i < patch_run; ++i)
          run[i] =
              sink_.apply_epilogue(values[first + i], {corner.row, corner.col + i, corner.batch}, added[first + i]);
        arch::store_array(to + offset_of(first, sink_.c.ld), convert_array<Out>(run));
      }
    }
  }

  // Neighbouring lanes take neighbouring entries, and each a few at once.
  TILEGEMM_DEVICE void store_entries() const {
    constexpr int together = 4;
    const unsigned lane = Warp::member_afresh();
    Out* const matrix = sink_.c.of_batch(tile_.work.batch);
    TILEGEMM_NO_UNROLL
    for (int first_col = own_col_, slot = own_slot_; first_col < tile_.cols; first_col += col_step(), ++slot) {
      TILEGEMM_NO_UNROLL
      for (unsigned first = 0; first < entries; first += together) {
        Cell cells[together] = {};
        int offsets[together];
        Array<Out, 1> old[together] = {};
        const auto place_of = [&](int i) {
          return matrix + tile_.in_c(cells[i]).row * sink_.c.ld + tile_.in_c(cells[i]).col;
        };
        TILEGEMM_UNROLL
        for (int i = 0; i < together; ++i) {
          const unsigned row = Tile::swapped ? lane % 16 : first + i;
          const unsigned col = Tile::swapped ? 2 * (first + i) + lane / 16 : lane;
          const unsigned within = row % 8 * 16 + col % 8 / 2 * 4 + row / 8 * 2 + col % 2;
          cells[i] = {16 * tile_.warp + static_cast<int>(row), first_col + static_cast<int>(col)};
          offsets[i] = inbox(slot) + static_cast<int>(col / 8 * pitch + within * bytes_of<Sum>);
          if (sink_.beta != 0 && tile_.is_used(cells[i])) old[i][0] = *place_of(i);
        }
        TILEGEMM_UNROLL
        for (int i = 0; i < together; ++i) {
          if (tile_.is_used(cells[i]))
            *place_of(i) =
                convert<Out>(sink_.template finish<true>(total_at(offsets[i]), old[i], tile_.in_c(cells[i]))[0]);
        }
      }
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE Array<Sum, 1> total_at(int offset) const {
    const auto read = [&](int part) {
      return arch::load_array<1>(reinterpret_cast<const Sum*>(tile_.shared + offset + part * patch_bytes));
    };
    Array<Sum, 1> total = read(0);
    TILEGEMM_NO_UNROLL
    for (int part = 1; part < cluster_.parts; ++part) total[0] += read(part)[0];
    return total;
  }

  const WarpTile<Tile, Sink>& tile_;
  const Sink& sink_;
  const LeanOutput& output_;
  const DeviceMatrix<const Out>& addend_;
  ClusterSum cluster_;

  // The slot of the warp's first patch.
  int first_slot_ = 0;
  int first_owner_ = 0;

  // The slot of the first of the warp's patches that this block owns.
  int own_slot_ = 0;
  int own_col_ = 0;
  int64_t first_entry_ = 0;
};

}  // namespace tilegemm::detail
