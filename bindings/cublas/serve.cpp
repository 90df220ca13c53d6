#include "serve.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>

#include "check.hpp"
#include "environment.hpp"
#include "peer.hpp"
#include "report.hpp"
#include "steps.hpp"

namespace drop_in {
namespace {

// The pool keeps at most 1 GiB, and the program is to have as much again.
bool is_short_of_memory() {
  size_t free = 0;
  size_t total = 0;
  return cudaMemGetInfo(&free, &total) != cudaSuccess || free < size_t{2} << 30U;
}

// What this thread's calls have taken from a GPU's pool since it was last released. Asking how much memory is free
// takes up to 100 µs, so a call that needs no more than this asks only after its kernels have started.
int64_t& pooled_bytes() {
  thread_local std::map<int, int64_t> of_gpu;
  int gpu = 0;
  cudaGetDevice(&gpu);
  return of_gpu[gpu];
}

// False if memory is short, and the pool has given back what it could.
bool keep_pool(int64_t bytes) {
  const bool is_short = is_short_of_memory();
  if (is_short) tilegemm_release_scratch();
  pooled_bytes() = is_short ? 0 : std::max(pooled_bytes(), bytes);
  return !is_short;
}

bool is_capturing(const Call& call) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return cudaStreamIsCapturing(static_cast<cudaStream_t>(call.setting.stream), &status) != cudaSuccess ||
         status != cudaStreamCaptureStatusNone;
}

// The program's workspace is used where it is enough. A graph gets no allocations, since not every graph can hold them.
Verdict plan(const Call& call, Means& means, Estimate& estimate) {
  const Verdict verdict = plan_steps(call, means, estimate);
  if (verdict != Verdict::served) return verdict;
  means.keeps_to_workspace = true;
  if (estimate.scratch_bytes <= call.setting.workspace_bytes) return verdict;
  if (!is_capturing(call)) {
    means.keeps_to_workspace = estimate.scratch_bytes > pooled_bytes() && !keep_pool(estimate.scratch_bytes);
    if (!means.keeps_to_workspace) return verdict;
  }
  return plan_steps(call, means, estimate);
}

// A list has no plan. Only a large product in it can use scratch memory.
Verdict decide_on_list(const Call& call, Means& means) {
  const Environment& environment = Environment::get();
  if (environment.is_batch_invariant) return Verdict::refused;
  if (!environment.serves_all && !is_gpu_known()) return Verdict::unknown_gpu;
  means.math = environment.emulates && !is_16_bit(call.list.input_type) ? TILEGEMM_EMULATED : TILEGEMM_NATIVE;
  const auto is_small = [](const tilegemm_product& product) { return terms_in(product) < 0x1p30; };
  means.keeps_to_workspace = std::ranges::all_of(call.list.products, is_small) || is_capturing(call) || !keep_pool(0);
  return Verdict::served;
}

Verdict decide(const Call& call, Means& means) {
  const Environment& environment = Environment::get();
  if (call.verdict != Verdict::served) return call.verdict;
  if (call.step_count == 0) return decide_on_list(call, means);
  const Step& step = call.main_step();
  if (step.alpha.is(0)) return Verdict::no_faster;
  const bool emulates = environment.emulates && !is_16_bit(step.a.type);
  means.math = emulates ? TILEGEMM_EMULATED : TILEGEMM_NATIVE;
  means.is_batch_invariant = environment.is_batch_invariant;
  if (!environment.serves_all) {
    if (!may_be_faster(call, emulates)) return Verdict::no_faster;
    if (!is_gpu_known()) return Verdict::unknown_gpu;
  }
  Estimate estimate;
  if (const Verdict verdict = plan(call, means, estimate); verdict != Verdict::served) return verdict;
  return environment.serves_all || is_faster(call, estimate) ? Verdict::served : Verdict::no_faster;
}

}  // namespace

bool passes_unread(double terms) {
  const Environment& environment = Environment::get();
  return is_too_small(terms) && !environment.reports && !environment.serves_all;
}

cublasStatus_t serve_or_pass_on(const char* routine, const Call& call, PassOn pass_on) {
  Means means;
  Verdict verdict = decide(call, means);
  if (verdict == Verdict::served) {
    const auto serve = [&] { return run_steps(call, means); };
    verdict = Environment::get().checks && !is_capturing(call) ? run_both(routine, call, serve, pass_on) : serve();
    if (!means.keeps_to_workspace) keep_pool(0);
  }
  if (Environment::get().reports) count_call(routine, verdict, work_of(call));
  if (verdict == Verdict::served) return CUBLAS_STATUS_SUCCESS;
  if (Environment::get().is_batch_invariant && verdict != Verdict::failed) warn_of_variance(routine, verdict);
  return verdict == Verdict::failed ? CUBLAS_STATUS_EXECUTION_FAILED : pass_on();
}

}  // namespace drop_in
