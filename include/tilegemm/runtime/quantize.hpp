// Rounds a matrix to codes, apart from any product.
#pragma once

#include "tilegemm/method/narrow/quantize.hpp"
#include "tilegemm/runtime/check_scaled.hpp"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline Status check_quantizing(const QuantizeJob& job, bool writes_scales, const Options& options) {
  const Geometry& from = job.from.geometry;
  const Geometry& to = job.to.geometry;
  TILEGEMM_TRY(check_geometry(job.from));
  TILEGEMM_TRY(check_options(options));
  if (from.rows != to.rows || from.cols != to.cols) {
    return TILEGEMM_REFUSAL(invalid_argument, "X is %" PRId64 "x%" PRId64 " but C is %" PRId64 "x%" PRId64, from.rows,
                            from.cols, to.rows, to.cols);
  }
  for (const ErasedView* part : {&job.scales.scales[0], &job.scales.zeros[0]}) {
    if (to.side.has_groups() && part->geometry.batch_count > 1)
      return TILEGEMM_REFUSAL(unsupported,
                              "quantize does not read the groups, so they cannot have a batch of scales each");
  }
  if (options.alpha != 1 || options.beta != 0)
    return TILEGEMM_REFUSAL(invalid_argument, "quantize takes no alpha or beta");
  TILEGEMM_TRY(check_input(job.from, {.batch_count = to.batch_count}));
  if (job.to.empty()) return {};
  TILEGEMM_TRY(check_pointer(job.from, false));
  TILEGEMM_TRY(check_apart(job.from, job.to));
  return writes_scales ? check_apart(job.from, job.scales.scales[0]) : Status{};
}

constexpr Destination destination_of(const ViewSpec& to) { return {to.format, to.layout, 0, to.computes_scales}; }

TILEGEMM_OUTLINE inline Status run_quantizing(const ErasedView& x, ElementType in, ErasedMatrix to,
                                              const ViewSpec& spec, const Options& options, Device& device) {
  QuantizeJob job{x};
  TILEGEMM_TRY(check_destination(to, spec, false, job.scales));
  const Geometry& g = to.values.geometry;
  job.to = to.values;
  job.window = {{0, static_cast<int>(g.rows)}, {0, static_cast<int>(g.cols)}};
  job.batches = {0, static_cast<int>(g.batch_count)};
  TILEGEMM_TRY(check_quantizing(job, spec.computes_scales, options));
  if (job.to.empty()) return {};
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  enqueue_quantizing(job, in, destination_of(spec), sm_limit(options.max_sms, facts), device);
  return device.status();
}

}  // namespace tilegemm::detail
