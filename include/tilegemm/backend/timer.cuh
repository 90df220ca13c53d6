// Times the ways of running a call, on stand-ins for its outputs.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "tilegemm/runtime/cuda_calls.cuh"
#include "tilegemm/runtime/run.hpp"

namespace tilegemm::detail {

inline Status is_capturing(cudaStream_t stream, bool& answer) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  answer = capture != cudaStreamCaptureStatusNone;
  return cuda_status(error, "asking whether the stream is capturing");
}

// Times one call, whose stream must be a named one that is not capturing.
class Timer {
 public:
  // Gives each option's median. The arguments end as they began.
  Status time(const std::vector<Option>& options, Arguments& arguments, const Signature& signature, Device& device,
              std::vector<double>& milliseconds) {
    size_t outputs = 0;
    TILEGEMM_TRY(arguments.for_each_output([&](const ErasedView& output) {
      return outputs++ < stand_ins_.size() ? Status{} : add_stand_in(output, arguments.options.stream);
    }));
    FallbackCounts* fallback = nullptr;
    const auto change_places = [&] {
      swap_values(arguments.options.fallback, fallback);
      auto stand_in = stand_ins_.begin();
      static_cast<void>(arguments.for_each_output([&](ErasedView& output) {
        swap_values(output, *stand_in++);
        return Status{};
      }));
    };
    change_places();
    const Status status = time_by_turns(options, arguments, signature, device, milliseconds);
    change_places();
    return status;
  }

 private:
  static constexpr int rounds = 5;

  // The clock rate drifts, so the options take turns. The first two rounds only find how many calls to time at once.
  Status time_by_turns(const std::vector<Option>& options, const Arguments& arguments, const Signature& signature,
                       Device& device, std::vector<double>& milliseconds) {
    std::vector<std::vector<float>> times(options.size());
    for (int round = 0; round < 2 + rounds; ++round) {
      for (size_t i = 0; i < options.size(); ++i) {
        const int calls = round < 2 ? 1 : static_cast<int>(clamp(0.2F / times[i][1], 1.0F, 16.0F));
        TILEGEMM_TRY(time_calls(times[i].emplace_back(), calls, arguments, signature, options[i].candidate, device));
      }
    }
    for (std::vector<float>& own : times) {
      std::sort(own.begin() + 2, own.end());
      milliseconds.push_back(own[2 + rounds / 2]);
    }
    return {};
  }

  // Replaces an output by zeros that have its strides and alignment.
  Status add_stand_in(const ErasedView& c, cudaStream_t stream) {
    constexpr int64_t line = 128;
    ErasedView stand_in = c;
    Geometry& g = stand_in.geometry;
    g.offset %= line;
    const int64_t span = round_up(((c.outer_size() - 1) * g.ld + c.inner_size() + line) * c.element_bytes, line);
    const int64_t stride = g.indirect ? span : g.batch_stride * c.element_bytes;
    const int64_t bytes = round_up((g.batch_count - 1) * stride + span, line);
    std::vector<char*> pointers(g.indirect ? g.batch_count : 0);
    const size_t array_bytes = pointers.size() * sizeof(char*);
    char* memory = nullptr;
    if (cudaMalloc(reinterpret_cast<void**>(&memory), bytes + array_bytes) != cudaSuccess) {
      return {StatusCode::out_of_memory, cudaGetLastError(),
              "the device has no room for a second %c of %" PRId64 " bytes", c.name, bytes};
    }
    memories_.emplace_back(memory);
    for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = memory + i * stride;
    stand_in.address = reinterpret_cast<uintptr_t>(memory) + (g.indirect ? bytes : c.address % line);
    stand_ins_.push_back(stand_in);
    TILEGEMM_TRY(cuda_status(cudaMemsetAsync(memory, 0, bytes, stream), "clearing a stand-in"));
    return cuda_status(cudaMemcpyAsync(memory + bytes, static_cast<const void*>(pointers.data()), array_bytes,
                                       cudaMemcpyHostToDevice, stream),
                       "copying pointers");
  }

  Status time_calls(float& milliseconds, int calls, const Arguments& arguments, const Signature& signature,
                    const Candidate& candidate, Device& device) {
    cudaStream_t stream = arguments.options.stream;
    for (Event& event : events_) {
      cudaEvent_t created = nullptr;
      if (event != nullptr) continue;
      TILEGEMM_TRY(cuda_status(cudaEventCreate(&created), "creating an event"));
      event.reset(created);
    }
    device.launch({Family::delay}, {1, 1, false}, Params(40000 * calls));
    TILEGEMM_TRY(device.status());
    TILEGEMM_TRY(cuda_status(cudaEventRecord(events_[0].get(), stream), "recording an event"));
    for (int i = 0; i < calls; ++i) {
      Plan plan;
      const Product product = product_of(arguments, signature);
      TILEGEMM_TRY(plan_among(only(candidate), plan, product, arguments.options, device));
      TILEGEMM_TRY(run_plan(plan, product, arguments.options.workspace, device));
      // Other work lies between a program's products, so none of these may start early.
      device.launch({Family::delay}, {1, 1, false}, Params(0));
    }
    TILEGEMM_TRY(cuda_status(cudaEventRecord(events_[1].get(), stream), "recording an event"));
    TILEGEMM_TRY(cuda_status(cudaEventSynchronize(events_[1].get()), "waiting for the kernels"));
    TILEGEMM_TRY(
        cuda_status(cudaEventElapsedTime(&milliseconds, events_[0].get(), events_[1].get()), "reading a time"));
    milliseconds /= static_cast<float>(calls);
    return {};
  }

  struct Release {
    void operator()(char* memory) const { cudaFree(memory); }
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };
  using Event = std::unique_ptr<CUevent_st, Release>;

  std::vector<std::unique_ptr<char, Release>> memories_;
  std::vector<ErasedView> stand_ins_;
  Event events_[2];
};

}  // namespace tilegemm::detail
