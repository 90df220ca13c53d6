// The C++ names that release 0.3.0 added, from a host compiler and tilegemm::runtime. Without a GPU it ends as skipped.
#include <new>
#include <tilegemm/blas.cuh>
#include <tilegemm/narrow.cuh>
#include <tilegemm/tilegemm.cuh>

#include "../0.2/program.hpp"

static_assert(TILEGEMM_VERSION >= 300);
static_assert(tg::StatusCode::compile_error != tg::StatusCode::cuda_error);
static_assert(tg::Policy{.engine = tg::Engine::wgmma, .lean = true, .split_in_registers = {.a = false}}.lean);

// Returns the line that failed, or 0.
extern "C" int check_c_interface(float* memory);

namespace {

struct Memory {
  float a[4] = {1, 2, 3, 4};
  float c[64] = {};
  float scales[2] = {2, 0.5F};
  const float* inputs[2] = {a, a};
  float* outputs[2] = {c, c + 4};
  __nv_fp8_e4m3 tokens[2] = {__nv_fp8_e4m3(3), __nv_fp8_e4m3(-1)};
  tg::s4 weights[1] = {tg::s4{0xE5}};  // 5 and -2
};

bool ran(const tg::Status& status) { return status.ok() && cudaDeviceSynchronize() == cudaSuccess; }

}  // namespace

int main() {
  void* managed = nullptr;
  if (cudaMallocManaged(&managed, sizeof(Memory)) != cudaSuccess) {
    const char* const required = std::getenv("TILEGEMM_REQUIRE_GPU");
    return required != nullptr && required[0] == '1' ? 1 : 77;
  }
  Memory& x = *new (managed) Memory;

  const auto a = tg::row_major(x.a, 2, 2);
  EXPECT(ran(tg::gemm(a, a, tg::row_major(x.c, 2, 2), {.batch_invariant = true})) && holds(x.c, {7, 10, 15, 22}));

  EXPECT(ran(tg::gemm(tg::scaled<1, tg::whole>(tg::row_major(x.tokens, 1, 2), tg::row_major(x.scales, 1, 1)),
                      tg::scaled<128, 1>(tg::col_major(x.weights, 2, 1), tg::row_major(x.scales + 1, 1, 1)),
                      tg::row_major(x.c, 1, 1))) &&
         holds(x.c, {17}));

  const tg::blas::Op ops[] = {tg::blas::Op::n, tg::blas::Op::n};
  const int sides[] = {2, 1};
  const int counts[] = {1, 1};
  const float alphas[] = {1, -3};
  const float betas[] = {0, 0};
  EXPECT(ran(tg::blas::gemm_grouped_batched(nullptr, ops, ops, sides, sides, sides, alphas, x.inputs, sides, x.inputs,
                                            sides, betas, x.outputs, sides, 2, counts)) &&
         holds(x.c, {7, 10, 15, 22, -3}));

  EXPECT(check_c_interface(x.c) == 0);
}
