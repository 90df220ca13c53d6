// The operators' two kernels that are not products.
#pragma once

#include <tilegemm/tilegemm.cuh>

// Contiguous tensors of one size. With no gradient, `first` becomes silu(gate) * up. With one, `first` and `second`
// become the gradients of gate and up.
template <class T>
struct Gating {
  const T* gate;
  const T* up;
  T* first;
  const T* gradient = nullptr;
  T* second = nullptr;
};

template <class T, int Width>
static __global__ void gating_kernel(Gating<T> gating, std::int64_t vectors) {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  struct alignas(Width * sizeof(T)) Vector {
    T values[Width];
  };
  const std::int64_t at = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= vectors) return;
  const auto load = [&](const T* from) {
    return from == nullptr ? Vector{} : reinterpret_cast<const Vector*>(from)[at];
  };
  const Vector gates = load(gating.gate);
  const Vector ups = load(gating.up);
  const Vector gradients = load(gating.gradient);
  Vector first;
  Vector second;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    const auto gate = static_cast<Real>(gates.values[i]);
    const auto up = static_cast<Real>(ups.values[i]);
    const auto gradient = static_cast<Real>(gradients.values[i]);
    const Real share = 1 / (1 + exp(-gate));
    first.values[i] =
        static_cast<T>(up * share * (gating.gradient == nullptr ? gate : gradient * (1 + gate * (1 - share))));
    second.values[i] = static_cast<T>(gradient * gate * share);
  }
  reinterpret_cast<Vector*>(gating.first)[at] = first;
  if (gating.second != nullptr) reinterpret_cast<Vector*>(gating.second)[at] = second;
}

template <class T>
static cudaError_t enqueue_gating(const Gating<T>& gating, std::int64_t count, cudaStream_t stream) {
  constexpr int widest = 16 / sizeof(T);
  constexpr int threads = 256;
  const auto address = [](const T* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const bool aligned =
      count % widest == 0 && (address(gating.gate) | address(gating.up) | address(gating.gradient)) % 16 == 0;
  const std::int64_t vectors = aligned ? count / widest : count;
  const auto kernel = aligned ? gating_kernel<T, widest> : gating_kernel<T, 1>;
  kernel<<<vectors / threads + 1, threads, 0, stream>>>(gating, vectors);
  return cudaGetLastError();
}

// A group's end is clamped from below by the one before, so the last is the largest.
template <class T>
static __global__ void clearing_kernel(T* c, std::int64_t rows, std::int64_t cols, tilegemm::Groups groups) {
  long long end = 0;
  for (std::int64_t i = threadIdx.x % warpSize; i < groups.count; i += warpSize)
    end = max(end, static_cast<long long>(groups.ends[i]));
  for (int distance = 1; distance < warpSize; distance *= 2) end = max(end, __shfl_xor_sync(~0U, end, distance));
  if (end >= rows) return;
  for (std::int64_t i = end * cols + blockIdx.x * blockDim.x + threadIdx.x; i < rows * cols;
       i += gridDim.x * blockDim.x)
    c[i] = T{};
}

// C is contiguous.
template <class T>
static cudaError_t clear_past_groups(const tilegemm::View<T, tilegemm::Layout::row_major>& c,
                                     const tilegemm::Groups& groups, cudaStream_t stream) {
  clearing_kernel<<<128, 512, 0, stream>>>(c.data(), c.rows(), c.cols(), groups);
  return cudaGetLastError();
}
