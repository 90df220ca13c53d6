// The names of release 0.2.0 that need a GPU. Without one it checks the refusal, and ends as skipped.
#include <tilegemm/device.cuh>
#include <tilegemm/narrow.cuh>
#include <tilegemm/solve.cuh>
#include <tilegemm/tilegemm.cuh>
#include <tilegemm/tune.cuh>

#include "program.hpp"

namespace {

constexpr tg::Policy small{.engine = tg::Engine::simt, .block = {16, 16, 16}, .threads = {4, 8}};
using Gemm = tg::device::BlockGemm<small, float, tg::Layout::row_major, tg::Layout::row_major>;
using Rows = tg::View<float, tg::Layout::row_major>;

struct Storage {
  Gemm::TempStorage temp;
  Gemm::SharedA<16> a;
  Gemm::SharedB<16> b;
};

// c = relu(a * b) * b
__global__ void two_products(Rows a, Rows b, Rows c, float* total) {
  auto& storage = tg::device::dynamic_shared<Storage>();
  Gemm::prefetch(storage.b, b, {});
  Gemm first(2, 2, {});
  first.accumulate(a, b, storage.temp);
  first.apply(tg::epilogue::Relu{});
  first.store(storage.a);
  Gemm::load(storage.b, b);
  Gemm second(2, 2, {});
  second.accumulate(storage.a, storage.b);
  second.for_each([&](Gemm::Scalar x, tg::Coord /*at*/) { atomicAdd(total, x); });
  second.store(c);
}

// The numbers from 1 to 8, and then zeros.
template <class T>
T* numbers() {
  T* memory = nullptr;
  EXPECT(cudaMallocManaged(&memory, 16 * sizeof(T)) == cudaSuccess);
  for (int i = 0; i < 16; ++i) memory[i] = static_cast<T>(i < 8 ? i + 1 : 0);
  return memory;
}

bool has_run(const tg::Status& status) { return status.ok() && cudaDeviceSynchronize() == cudaSuccess; }

void check_block_gemm(float* p) {
  static_assert(Gemm::rows == 16 && Gemm::cols == 16);
  two_products<<<1, Gemm::threads, sizeof(Storage)>>>(tg::row_major(p, 2, 2), tg::row_major(p + 4, 2, 2),
                                                      tg::row_major(p + 8, 2, 2), p + 12);
  EXPECT(has_run({}) && holds(p + 8, {249, 290, 565, 658, 1762}));
}

void check_solves(float* p) {
  const auto a = tg::row_major(p, 2, 2).lower();
  const auto b = tg::row_major(p + 4, 2, 2);
  EXPECT(tg::plan_solve(a, b).status.ok());
  EXPECT(has_run(tg::multiply_in_place(a, b)) && holds(p + 4, {5, 6, 43, 50}));
  EXPECT(has_run(tg::solve(a, b, {.alpha = 2})) && holds(p + 4, {10, 12, 14, 16}));
}

void check_tuning(float* p) {
  const tg::Tuning tuning =
      tg::tune<small>(tg::row_major(p, 2, 2), tg::row_major(p + 4, 2, 2), tg::row_major(p + 8, 2, 2));
  EXPECT(tuning.status.ok() && tuning.times.size() == 1 && !tuning.describe().empty());
  const tg::Tuning::Time& time = tuning.times[0];
  EXPECT(time.policy == tuning.best && time.milliseconds > 0 && holds(p + 8, {0, 0, 0, 0}));
}

void check_quantizing(float* p, std::int8_t* codes) {
  p[8] = 0.5;
  const auto to = tg::scaled<tg::whole, tg::whole>(tg::row_major(codes, 2, 2), tg::row_major(p + 8, 1, 1));
  EXPECT(has_run(tg::quantize(tg::row_major(p, 2, 2), to)) && holds(codes, {2, 4, 6, 8}));
}

}  // namespace

int main() {
  const auto nowhere = tg::row_major<float>(nullptr, 2, 2);
  if (const tg::Plan plan = tg::plan<small>(nowhere, nowhere, nowhere); !plan.status.ok()) {
    std::puts(plan.describe().c_str());
    EXPECT(plan.status.code() == tg::StatusCode::cuda_error && std::getenv("TILEGEMM_REQUIRE_GPU") == nullptr);
    return 77;
  }
  check_block_gemm(numbers<float>());
  check_solves(numbers<float>());
  check_tuning(numbers<float>());
  check_quantizing(numbers<float>(), numbers<std::int8_t>());
  check_emulation(numbers<float>());
  check_blas(numbers<double>());
  return 0;
}
