// Enqueues the passes that round a matrix to codes.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/plan/kernel_list.hpp"

namespace tilegemm::detail {

// A window of some batches. `from` has only those batches, and all the views have the caller's orientation.
struct QuantizeJob {
  ErasedView from;
  ErasedView to = {};
  ErasedScales scales = {};
  Window window = {};
  Range batches = {};
  Cut cut = Cut::none;  // if groups cut the window, only their lines count
  GroupTable table = {};
};

// Calls use(kernel) for each pass in turn. The kernels see row-major codes.
template <class Use>
constexpr void for_each_quantizing_pass(ElementType in, const Destination& to, const Use& use) {
  const Format rows = to.layout == Layout::row_major ? to.format : to.format.transposed();
  const auto pass = [&](QuantizePass kind) {
    use(KernelSpec{Family::quantize, {.a = {in}, .c = {rows}}, {}, 0, static_cast<int>(kind)});
  };
  if (to.computes_scales && rows.block_lines == 1 && QuantizePatches::cols % rows.block_depth == 0)
    return pass(QuantizePass::measure_and_encode);
  if (to.computes_scales) {
    pass(QuantizePass::clear);
    pass(QuantizePass::measure);
  }
  pass(QuantizePass::encode);
}

constexpr void list_quantizing(KernelList& list, ElementType in, const Destination& to) {
  for_each_quantizing_pass(in, to, [&](const KernelSpec& kernel) { list.add(kernel); });
}

TILEGEMM_OUTLINE inline void enqueue_quantizing(QuantizeJob job, ElementType in, const Destination& to, SmLimit limit,
                                                Device& device) {
  job.to.keep_batches(job.batches);
  if (to.layout == Layout::col_major) {
    for (ErasedView* view : {&job.from, &job.to, &job.scales.scales[0], &job.scales.zeros[0]}) view->transpose();
    swap_values(job.window.rows, job.window.cols);
    job.cut = flipped(job.cut);
  }
  const QuantizePatches patches{job.window, job.batches.count};
  Params params(device_matrix<const char>(job.from), job.from.layout == Layout::col_major, device_matrix<char>(job.to));
  add_block_scales(params, to.format, job.scales, job.batches);
  params.add(patches, job.cut, job.table);
  constexpr int threads = QuantizePatches::threads;
  const Grid grid = limit.grid_for(ceil_div<int64_t>(patches.count(), threads / warp_size), threads);
  for_each_quantizing_pass(in, to, [&](const KernelSpec& kernel) { device.launch(kernel, grid, params); });
}

}  // namespace tilegemm::detail
