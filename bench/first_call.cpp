// The time of a process's first call through the runtime library, once it has a context. Run it with an empty
// TILEGEMM_CACHE, and then again.
#include <cuda_runtime_api.h>

#include <chrono>
#include <map>
#include <tilegemm/complex.cuh>
#include <tilegemm/narrow.cuh>

namespace tg = tilegemm;

namespace {

constexpr std::int64_t n = 4096;
constexpr std::int64_t matrix_bytes = n * n * 16;

template <class T>
auto square(char* memory, int index) {
  return tg::row_major(reinterpret_cast<T*>(memory + index * matrix_bytes), n, n);
}

template <class T, tg::Math M = tg::Math::native>
tg::Status plain(char* memory) {
  return tg::gemm<M>(square<T>(memory, 0), square<T>(memory, 1), square<T>(memory, 2));
}

tg::Status fused(char* memory) {
  using namespace tg::epilogue;
  using T = __nv_bfloat16;
  return tg::gemm(square<T>(memory, 0), square<T>(memory, 1), square<T>(memory, 2), {},
                  chain(col_bias(square<T>(memory, 0).data()), store(square<T>(memory, 3)), Gelu{}));
}

tg::Status four_bits(char* memory) {
  const auto weights = tg::scaled<1, 128>(square<tg::s4>(memory, 1), square<__half>(memory, 3).block(0, 0, n, n / 128));
  return tg::gemm(square<__half>(memory, 0), weights.transposed(), square<__half>(memory, 2));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, tg::Status (*)(char*)> kinds{{"f32", plain<float>},
                                                           {"bf16", plain<__nv_bfloat16>},
                                                           {"f32_emulated", plain<float, tg::Math::emulated>},
                                                           {"c64_emulated", plain<double2, tg::Math::emulated>},
                                                           {"fused", fused},
                                                           {"four_bits", four_bits}};
  void* memory = nullptr;
  if (argc != 2 || !kinds.contains(argv[1]) || cudaMalloc(&memory, 4 * matrix_bytes) != cudaSuccess) {
    std::fputs("usage, on a GPU: first_call KIND, which is one of", stderr);
    for (const auto& [name, call] : kinds) std::fprintf(stderr, " %s", name.c_str());
    std::fputs("\n", stderr);
    return 2;
  }
  cudaMemset(memory, 0, 4 * matrix_bytes);
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  const tg::Status status = kinds.at(argv[1])(static_cast<char*>(memory));
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %.1f ms, %s\n", argv[1], time.count(), status.message());
  return status.ok() && cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
