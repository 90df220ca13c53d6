// The names of release 0.1.0 that need a GPU. Without one it checks the refusal, and ends as skipped.
#include <tilegemm/tilegemm.cuh>

#include "program.hpp"

namespace {

namespace ep = tg::epilogue;

constexpr tg::Policy simt{.engine = tg::Engine::simt, .block = {16, 16, 8}, .threads = {4, 8}};

struct AddBias {
  const float* bias;
  __host__ __device__ float operator()(float x, tg::Coord at) const { return x + bias[at.col]; }
};

// Two matrices, and room for a third.
template <class T>
T* managed() {
  T* memory = nullptr;
  EXPECT(cudaMallocManaged(&memory, 12 * sizeof(T)) == cudaSuccess);
  for (int i = 0; i < 12; ++i) memory[i] = static_cast<T>(i < 8 ? static_cast<float>(i + 1) : 0.0F);
  return memory;
}

bool finished(const tg::Status& status) { return status.ok() && cudaDeviceSynchronize() == cudaSuccess; }

template <tg::Policy P, class In>
void check_policy(float* c) {
  const In* const p = managed<In>();
  const auto a = tg::row_major(p, 2, 2);
  const auto b = tg::row_major(p + 4, 2, 2);
  const tg::Plan plan = tg::plan<P>(a, b, tg::row_major(c, 2, 2));
  if (plan.status.code() == tg::StatusCode::unsupported && P.engine != tg::Engine::simt) return;
  c[0] = 0;
  EXPECT(plan.policy.engine == P.engine && finished(tg::gemm<P>(a, b, tg::row_major(c, 2, 2))) &&
         holds(c, 19, 22, 43, 50));
}

void check_epilogues(float* p) {
  const auto a = tg::row_major(p, 2, 2);
  const auto b = tg::row_major(p + 4, 2, 2);
  const auto c = tg::row_major(p + 8, 2, 2);
  const auto linear =
      ep::chain(ep::row_bias(p), ep::col_bias(p, 0), ep::row_scale(p), ep::col_scale(p), ep::add(a, -1), AddBias{p});
  const auto activations = ep::chain(ep::Relu{}, ep::Clamp{0, 200}, ep::Silu{}, ep::Gelu{}, ep::GeluTanh{});
  EXPECT(finished(tg::gemm<simt>(a, b, c, {}, ep::chain(linear, activations))));
  const float expected[] = {21, 50, 90, 200};
  for (int i = 0; i < 4; ++i) EXPECT(p[8 + i] > expected[i] - 1e-3F && p[8 + i] < expected[i] + 1e-3F);
  EXPECT(finished(tg::gemm<simt>(a, b, c, {}, [] __device__(float x, tg::Coord /*at*/) { return -x; })) &&
         holds(p + 8, -19, -22, -43, -50));
}

}  // namespace

int main() {
  const auto nowhere = tg::row_major<float>(nullptr, 2, 2);
  if (const tg::Plan plan = tg::plan<tg::Math::tf32>(nowhere, nowhere, nowhere); !plan.status.ok()) {
    std::puts(plan.describe().c_str());
    EXPECT(plan.status.code() == tg::StatusCode::cuda_error && std::getenv("TILEGEMM_REQUIRE_GPU") == nullptr);
    return 77;
  }
  auto* const p = managed<float>();
  const tg::Plan plan = tg::plan(nowhere, nowhere, nowhere, {.stream = nullptr, .max_sms = 4});
  EXPECT(plan.status.ok() && plan.workspace_bytes == 0 && !tg::to_string(plan.policy).empty());
  EXPECT(finished(emulated_product(tg::row_major(p, 2, 2), tg::row_major(p + 4, 2, 2), tg::row_major(p + 8, 2, 2))) &&
         holds(p + 8, 19, 22, 43, 50));

  check_policy<simt, float>(p + 8);
  check_policy<tg::Policy{.engine = tg::Engine::mma, .math = tg::Math::tf32, .block = {32, 32, 16}, .split_k = 2},
               float>(p + 8);
  check_policy<tg::Policy{.engine = tg::Engine::small_k}, __half>(p + 8);
  check_policy<tg::Policy{.engine = tg::Engine::wgmma, .cluster = {2, 1}}, __nv_bfloat16>(p + 8);
  check_epilogues(p);
  check_dense_blas(managed<double>());
  check_triangular_blas(managed<double>());
  EXPECT(tg::release_scratch().ok());
  return 0;
}
