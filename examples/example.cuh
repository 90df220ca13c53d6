// What the examples share: memory, checks and timing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <tilegemm/tilegemm.cuh>
#include <vector>

namespace tg = tilegemm;

inline void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", otherwise);
  std::exit(1);
}

inline void require(const tg::Status& status) { require(status.ok(), status.message()); }
inline void require(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

// Ends the program if there is none.
inline int gpu_count() {
  int devices = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&devices); error != cudaSuccess) {
    std::printf("This example needs a GPU: %s\n", cudaGetErrorString(error));
    const char* const required = std::getenv("TILEGEMM_REQUIRE_GPU");
    std::exit(required != nullptr && required[0] == '1' ? 1 : 77);
  }
  return devices;
}

// Device memory, filled with normal random numbers times `scale`.
template <class T>
class Array {
 public:
  explicit Array(std::size_t count, float scale = 1) : count_(count) {
    gpu_count();
    static std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs should repeat
    std::normal_distribution<float> normal;
    std::vector<T> values(count);
    if (scale != 0)
      std::generate(values.begin(), values.end(), [&] { return static_cast<T>(scale * normal(generator)); });
    T* memory = nullptr;
    require(cudaMalloc(&memory, count * sizeof(T)));
    memory_.reset(memory, cudaFree);
    require(cudaMemcpy(memory, values.data(), count * sizeof(T), cudaMemcpyDefault));
    require(cudaDeviceSynchronize());
  }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return count_; }

  // Waits for the GPU.
  [[nodiscard]] std::vector<float> to_host() const {
    std::vector<T> values(count_);
    require(cudaDeviceSynchronize());
    require(cudaMemcpy(values.data(), data(), count_ * sizeof(T), cudaMemcpyDefault));
    return {values.begin(), values.end()};
  }

 private:
  std::size_t count_;
  std::shared_ptr<T> memory_;
};

// The norm of the difference over the norm of `expected`.
inline double distance(const std::vector<float>& found, const std::vector<float>& expected) {
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    difference += std::pow(found[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / norm);
}

inline void require_close(const std::vector<float>& found, const std::vector<float>& expected,
                          double tolerance = 1e-5) {
  std::printf("relative error %.2g\n", distance(found, expected));
  require(distance(found, expected) <= tolerance, "the result is wrong");
}

template <class Enqueue>
cudaGraphExec_t capture(cudaStream_t stream, const Enqueue& enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue();
  require(cudaStreamEndCapture(stream, &graph));
  require(cudaGraphInstantiate(&executable, graph, 0));
  require(cudaGraphDestroy(graph));
  return executable;
}

// Times two ways of doing one job on a stream, by turns, prints the medians and returns their ratio. `prepare` runs
// before each, untimed.
inline float race(
    cudaStream_t stream, const std::function<void()>& ours, const std::function<void()>& theirs,
    const char* their_name = "cuBLAS", std::size_t rounds = 31, const std::function<void()>& prepare = [] {}) {
  std::vector<cudaEvent_t> events(4 * rounds);
  for (cudaEvent_t& event : events) require(cudaEventCreate(&event));
  for (std::size_t i = 0; i < 2 * rounds; ++i) {
    prepare();
    require(cudaEventRecord(events[2 * i], stream));
    i % 2 == 0 ? ours() : theirs();
    require(cudaEventRecord(events[2 * i + 1], stream));
  }
  require(cudaStreamSynchronize(stream));
  std::vector<float> times[2];
  for (std::size_t i = 0; i < 2 * rounds; ++i)
    require(cudaEventElapsedTime(&times[i % 2].emplace_back(), events[2 * i], events[2 * i + 1]));
  for (cudaEvent_t event : events) require(cudaEventDestroy(event));
  for (std::vector<float>& list : times) std::sort(list.begin(), list.end());
  const float our_ms = times[0][rounds / 2];
  const float their_ms = times[1][rounds / 2];
  std::printf("tilegemm %.3f ms, %s %.3f ms: %.2f times as fast\n", our_ms, their_name, their_ms, their_ms / our_ms);
  return their_ms / our_ms;
}
