// Arrays that both the host and the GPU can reach, so that a call and the reference can take the same arguments.
#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <functional>
#include <span>
#include <tilegemm/complex.cuh>
#include <tilegemm/narrow.cuh>
#include <tilegemm/testing/scaled_reference.hpp>

#include "support/cases.hpp"
#include "support/require_ok.hpp"

namespace support {

// Two of these give the same values in the same order.
class SharedMemory {
 public:
  // Element i is value(i), in the guard bands too.
  template <class T>
  T* array(int64_t count, const auto& value) {
    constexpr int64_t guard = 64;
    void* memory = nullptr;
    REQUIRE(cudaMallocManaged(&memory, (count + 2 * guard) * sizeof(T), cudaMemAttachGlobal) == cudaSuccess);
    T* const all = static_cast<T*>(buffers_.emplace_back(memory, cudaFree).get());
    for (int64_t i = 0; i < count + 2 * guard; ++i) all[i] = value(i - guard);
    readers_.emplace_back([=]([[maybe_unused]] std::vector<double>& numbers) {
      for ([[maybe_unused]] const T& x : std::span(all, count + 2 * guard)) {
        if constexpr (sizeof(T) == 1) {
          numbers.push_back(std::bit_cast<uint8_t>(x));
        } else if constexpr (!std::is_pointer_v<T>) {
          numbers.insert(numbers.end(), {tg::detail::widened(x).re, tg::detail::widened(x).im});
        }
      }
    });
    return all + guard;
  }

  // The numbers are signed eighths, so that their sums are exact.
  template <class T>
  T* numbers(int64_t count) {
    const auto draw = [&] { return static_cast<float>(random_.below(9) - 4) / 8; };
    return array<T>(count, [&](int64_t) {
      if constexpr (tg::detail::IsComplex<T>) {
        return T{draw(), draw()};
      } else if constexpr (std::is_enum_v<T>) {
        return static_cast<T>(random_.below(256));
      } else {
        return static_cast<T>(std::is_integral_v<T> ? 8 * draw() : draw());
      }
    });
  }

  template <class T>
  auto matrix(int64_t rows, int64_t cols, int64_t batches = 1) {
    return tg::row_major(numbers<T>(batches * rows * cols), rows, cols).batched(batches, rows * cols);
  }

  template <class T>
  auto poisoned(int64_t rows, int64_t cols, int64_t batches = 1) {
    return tg::row_major(array<T>(batches * rows * cols, [](int64_t) { return static_cast<T>(NAN); }), rows, cols)
        .batched(batches, rows * cols);
  }

  [[nodiscard]] std::vector<double> contents() const {
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    std::vector<double> numbers;
    for (const auto& read : readers_) read(numbers);
    return numbers;
  }

 private:
  Random random_{1};
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> buffers_;
  std::vector<std::function<void(std::vector<double>&)>> readers_;
};

// Each is given a SharedMemory, and returns a status.
void check_same(const auto& tested, const auto& expected, double tolerance = 0) {
  SharedMemory memories[2];
  require_ok(tested(memories[0]));
  require_ok(expected(memories[1]));
  const std::vector<double> found = memories[0].contents();
  const std::vector<double> wanted = memories[1].contents();
  REQUIRE(found.size() == wanted.size());
  for (size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(wanted[i]) ? std::isnan(found[i])
                              : std::abs(found[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])))
      continue;
    FAIL("number " << i << " is " << found[i] << ", but should be " << wanted[i]);
  }
}

// `arguments` makes a tuple of gemm's from a SharedMemory.
template <tg::Math M = tg::Math::native>
static void check_product(const auto& arguments, double tolerance = 0) {
  check_same(
      [&](SharedMemory& memory) {
        return std::apply([](const auto&... all) { return tg::gemm<M>(all...); }, arguments(memory));
      },
      [&](SharedMemory& memory) {
        return std::apply([](const auto&... all) { return tg::testing::reference(all...); }, arguments(memory));
      },
      tolerance);
}

}  // namespace support
