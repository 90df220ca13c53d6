#include "peer.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "tilegemm/plan/device_facts.hpp"

namespace drop_in {
namespace {

constexpr int multiprocessors = 132;
constexpr double clocks_per_second = 1.98e9;

// Below about 25 us, what a plan and a pass cost is as much as could be gained.
constexpr double least_clocks = 5e4;
constexpr double complex_float_rate = 55e12;

// In bytes, up to 16. cuBLAS must assume the worst of a pointer array's matrices, but asks that they are aligned.
int alignment_of(const tilegemm_matrix& x) {
  const uintptr_t address = (x.flags & TILEGEMM_POINTER_ARRAY) != 0 ? 0 : reinterpret_cast<uintptr_t>(x.data);
  return 1 << std::countr_zero(address | static_cast<uintptr_t>((x.ld | x.batch_stride) * bytes_of(x.type)) | 16U);
}

// The highest rates in the benchmark's rows and sweeps on an H200, in operations a second.
double best_rate(const Step& step) {
  if (is_16_bit(step.a.type)) {
    const int alignment = std::min({alignment_of(step.a), alignment_of(step.b), alignment_of(step.c)});
    return alignment == 2 ? 160e12 : alignment == 4 ? 250e12 : INFINITY;
  }
  return step.a.type == TILEGEMM_F32 ? 53e12 : step.a.type == TILEGEMM_C32 ? complex_float_rate : 66e12;
}

// Under an SM target both sides slow down, but only our plan is known to.
double least_peer_clocks(const Call& call) { return work_of(call) / best_rate(call.main_step()) * clocks_per_second; }

// cuBLAS substitutes slowly, but the gain on a few long columns is too small to be sure of.
bool is_worth_in_place(const Call& call) {
  const Step& step = call.main_step();
  const int64_t order = step.c.rows;
  return step.kind == Step::Kind::solve ? order >= 512 && step.c.cols >= 128
                                        : order >= 2048 && step.c.cols >= 2048 && step.a.type == TILEGEMM_F32;
}

bool is_known(int device) {
  cudaDeviceProp properties = {};
  return cudaGetDeviceProperties(&properties, device) == cudaSuccess && properties.major == 9 &&
         properties.multiProcessorCount == multiprocessors && tilegemm::detail::has_fast_fp64(properties.name, 2);
}

}  // namespace

// No type takes longer for a term.
bool is_too_small(double terms) { return 8 * terms / complex_float_rate * clocks_per_second < least_clocks; }

bool may_be_faster(const Call& call, bool emulates) {
  const Step& step = call.main_step();
  if (step.kind != Step::Kind::product) return is_worth_in_place(call);
  const bool is_double = step.a.type == TILEGEMM_F64 || step.a.type == TILEGEMM_C64;
  return (emulates || !is_double) && least_peer_clocks(call) >= least_clocks;
}

bool is_gpu_known() {
  enum Answer { unasked, no, yes };
  static std::array<std::atomic<Answer>, 64> answers;
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess || device >= std::ssize(answers)) return false;
  std::atomic<Answer>& answer = answers.at(device);
  if (answer == unasked) answer = is_known(device) ? yes : no;
  return answer == yes;
}

// Emulation may have to compute some tiles again, so it must promise more.
bool is_faster(const Call& call, const Estimate& estimate) {
  return estimate.clocks * (estimate.is_emulated ? 1.15 : 1) <= least_peer_clocks(call);
}

}  // namespace drop_in
