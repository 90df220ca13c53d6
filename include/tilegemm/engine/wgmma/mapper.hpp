// Makes the tensor maps of one launch.
#pragma once

#include "tilegemm/engine/wgmma/map_arrays.cuh"
#include "tilegemm/epilogue/tma_sink.hpp"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

// An interleaved input as a map has it: each plane is one pair of lines, and they run on through the batches. `even`
// has the even lines, and `gap` is the elements from each to the next line.
inline ErasedView as_pairs_of_lines(ErasedView even, int64_t gap) {
  const Geometry g = even.geometry;
  even.geometry = {2, g.cols, gap, (g.batch_count - 1) * (g.batch_stride / g.ld) + g.rows, g.ld};
  return even;
}

// A map clips only at its own ends. So in the map of a MN-major input whose k is in groups, each plane is the
// box_side rows from a value of k on, and a step is cut short by beginning before row 0. Its zeros then come first, in
// both inputs alike.
inline ErasedView as_ragged_map(ErasedView input) {
  const Geometry g = input.geometry;
  input.geometry = {g.rows, box_side, g.ld, g.cols + 1, g.ld};
  return input;
}

inline constexpr BufferName map_arrays;

inline void add_map_arrays(Buffers& buffers, const PieceSize& piece) {
  const Request& request = piece.request;
  if (!request.a.indirect && !request.b.indirect && !request.c.indirect) return;
  const Policy::Inputs copies = copied_inputs(piece.candidate, request);
  if (copies.a || copies.b || piece.candidate.method->planes > 0)
    buffers.add(buffer_of(map_arrays, maps_per_batch * bytes_of<arch::TensorMap>, false));
}

struct Loading {
  int planes = 1;
  bool rounds_floats = false;
  bool whole_tiles = false;
  int row_bytes = swizzle_bytes;
  bool in_one_box = false;  // each block loads its share as a single box
};

class Mapper {
 public:
  Mapper(const Piece& piece, Device& device) : piece_(piece), device_(device) {}

  TILEGEMM_OUTLINE void map_input(TmaSource& source, const PieceInput& input, int tile_lines, int sharers,
                                  const Loading& loading) {
    if (input.source.empty() || input.readable().is_gathered()) return;
    if (input.gap != 0) return map_interleaved(source, input, tile_lines, sharers, loading);
    map_source(source, piece_.product.cut == Cut::k ? as_ragged_map(input.readable()) : input.readable(),
               input.first_line, tile_lines, sharers, loading);
    if (!input.standby) return;
    Job& job = arrays_.jobs[jobs_ - 1];
    job.standby = in_bytes<const char>(input.copy);
    encode(job.like_standby, first_matrix(input.copy), {1, source.box_rows, loading.rounds_floats, loading.row_bytes});
  }

  TILEGEMM_OUTLINE MappedBoxes map_output(BatchMap& c, TmaSource& old, TmaSource* addend, bool is_pure) {
    const Request& request = piece_.decision.request;
    const Policy& policy = piece_.candidate.policy;
    const bool finds_addend = addend == nullptr || (piece_.addend.is_located() && facts_of(piece_.addend).mappable);
    // A pointer array's maps have scratch memory only if the inputs need some anyway.
    const bool finds_c = request.c.mappable && (!request.c.indirect || piece_.a.copied || piece_.b.copied);
    // Mirroring takes a whole warpgroup, but in a cluster that shares k the warps store one by one.
    const bool lacks_warps = policy.cluster_k > 1 && request.shape.c.option == MaskOption::mirror_rest;
    if (!finds_c || !finds_addend || lacks_warps || piece_.candidate.kernel.swapped) return MappedBoxes::none;
    map(c, piece_.c, output_box_rows, {});
    if (request.reads_c) map_source(old, piece_.c, 0, policy.block.m, 1, {});
    if (addend != nullptr) map_source(*addend, piece_.addend, 0, policy.block.m, 1, {});
    // The TMA clips at whole vectors, and coordinates must not wrap.
    const Shape& shape = request.shape;
    const bool clips = shape.n % (vector_bytes / request.c.element_bytes) == 0 && max(shape.m, shape.n) < 1 << 30;
    return is_pure && clips && !cuts_c(shape.cut) ? MappedBoxes::all : MappedBoxes::whole;
  }

  // Maps C for a tile's ragged last box. False if there is none, or it must be staged.
  TILEGEMM_OUTLINE bool map_tail(arch::TensorMap& tail) {
    const ErasedView& c = piece_.c;
    const int bytes = piece_.candidate.policy.block.n * c.element_bytes % swizzle_bytes;
    if (bytes == 0 || c.geometry.indirect || c.geometry.option == MaskOption::mirror_rest) return false;
    encode(tail, c, {1, output_box_rows, false, bytes});
    return true;
  }

  // Launches the kernel that maps pointer arrays. False if there are none.
  TILEGEMM_OUTLINE bool enqueue_map_arrays() {
    if (jobs_ == 0) return false;
    device_.launch({Family::map_arrays},
                   piece_.limit().grid_for(ceil_div(piece_.batches.count, warp_size), MapArrayKernel<>::threads),
                   Params(arrays_));
    return true;
  }

 private:
  using Job = MapArrayKernel<>::Job;

  void encode(arch::TensorMap& map, const ErasedView& view, const MapBoxes& boxes) {
    device_.encode(map, tensor_layout(view, boxes));
  }

  // One matrix of the view's size and strides, at some aligned address.
  [[nodiscard]] ErasedView first_matrix(ErasedView view) const {
    view.geometry.batch_count = 1;
    view.address = reinterpret_cast<uintptr_t>(piece_.at(map_arrays));
    return view;
  }

  TILEGEMM_OUTLINE void map_source(TmaSource& source, const ErasedView& view, int first_line, int tile_lines,
                                   int sharers, const Loading& loading) {
    const int64_t lines = loading.whole_tiles ? INT64_MAX / 2 : view.geometry.rows;
    source.first_line = first_line;
    source.end_line = first_line + lines;
    source.box_rows = input_box_rows(view.major(), lines, tile_lines, sharers, loading.in_one_box);
    source.k = static_cast<int>(view.geometry.cols);
    source.mask = view.mask();
    map(source, view, source.box_rows, loading);
  }

  TILEGEMM_OUTLINE void map_interleaved(TmaSource& source, const PieceInput& input, int tile_lines, int sharers,
                                        const Loading& loading) {
    const Geometry& even = input.source.geometry;
    source.first_line = 2 * input.first_line;
    source.end_line = source.first_line + 2 * even.rows;
    source.box_rows = input_box_rows(Major::k, 2 * even.rows, tile_lines, sharers);
    source.k = static_cast<int>(even.cols);
    source.planes_per_batch = static_cast<int>(even.batch_stride / even.ld);
    encode(source.map, as_pairs_of_lines(input.source, input.gap),
           {1, 2, loading.rounds_floats, loading.row_bytes, source.box_rows / 2});
  }

  TILEGEMM_OUTLINE void map(BatchMap& map, const ErasedView& view, int box_rows, const Loading& loading) {
    const bool indirect = view.geometry.indirect;
    map.planes_per_batch = view.is_shared() ? 0 : loading.planes;
    encode(map.map, indirect ? first_matrix(view) : view,
           {loading.planes, box_rows, loading.rounds_floats, loading.row_bytes});
    if (!indirect) return;
    auto* const maps =
        reinterpret_cast<arch::TensorMap*>(piece_.at(map_arrays)) + int64_t{jobs_} * piece_.batches.count;
    arrays_.jobs[jobs_++] = {map.map, {},   in_bytes<const char>(view),
                             {},      maps, static_cast<int>(view.geometry.batch_count)};
    map.each = maps;
  }

  const Piece& piece_;
  Device& device_;
  MapArrayKernel<>::Params arrays_;
  int jobs_ = 0;
};

}  // namespace tilegemm::detail
