// Times the ways of running a call, on stand-ins for its outputs.
#pragma once

#include <memory>

#include "tilegemm/algorithm/delay.cuh"
#include "tilegemm/plan/options.hpp"
#include "tilegemm/runtime/cuda_calls.cuh"
#include "tilegemm/runtime/run.hpp"

namespace tilegemm {

struct Tuning {
  struct Time {
    Policy policy;
    double milliseconds;
  };

  Status status;
  Policy best = {};
  std::vector<Time> times = {};  // fastest first; none if C is empty

  // The times as comments, and then a definition of the best policy.
  [[nodiscard]] std::string describe() const {
    if (!status.ok()) return std::string("refused: ") + status.message();
    std::string lines;
    for (const Time& time : times) {
      detail::Text line;
      line.add("// %.4f ms: ", time.milliseconds);
      lines += line.c_str() + to_string(time.policy) + "\n";
    }
    return lines + "constexpr tg::Policy tuned" + to_string(best) + ";\n";
  }
};

namespace detail {

// The stream must be a named one.
class Timer {
 public:
  // For `call`, in place of running the product once.
  auto action() {
    return [this](Plan& plan, Arguments& arguments, const Program& program, Device& device) {
      return arguments.has_entries() ? time_options(plan, arguments, program, device) : Status{};
    };
  }

  // A kernel that cannot run is a failure only if none can.
  void note(const Status& status) {
    const bool unfit = status.code() == StatusCode::unsupported || status.code() == StatusCode::workspace_too_small;
    Status& first = unfit ? unfit_ : tuning_.status;
    if (first.ok()) first = status;
  }

  Tuning result() {
    std::ranges::sort(tuning_.times, {}, &Tuning::Time::milliseconds);
    if (!tuning_.times.empty()) {
      tuning_.best = tuning_.times[0].policy;
    } else if (tuning_.status.ok()) {
      tuning_.status = unfit_;
    }
    return tuning_;
  }

 private:
  // Options that the cost model puts at over twice the best are not timed, unless they are their kernel's best.
  static constexpr double slack = 2;
  static constexpr int rounds = 5;

  Status time_options(Plan& plan, Arguments& arguments, const Program& program, Device& device) {
    cudaStream_t stream = arguments.options.stream;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TILEGEMM_TRY(cuda_status(cudaStreamIsCapturing(stream, &capture), "asking whether the stream is capturing"));
    if (capture != cudaStreamCaptureStatusNone)
      return TILEGEMM_REFUSAL(invalid_argument, "tune waits for the GPU, but its stream is capturing");
    TILEGEMM_TRY(plan_only(plan, arguments, program, device));
    const std::vector<Option> options =
        program.count == 1 ? std::vector{plan.decision.choice.best} : promising_options(plan.decision, slack);
    size_t outputs = 0;
    TILEGEMM_TRY(arguments.for_each_output([&](ErasedView& output) {
      if (outputs == stand_ins_.size()) TILEGEMM_TRY(add_stand_in(output, stream));
      output = stand_ins_[outputs++];
      return Status{};
    }));
    arguments.options.fallback = nullptr;

    // The options take turns, since the clock rate drifts. The first round only finds how many calls to time at once.
    std::vector<std::vector<float>> times(options.size());
    for (int round = 0; round < 2 + rounds; ++round) {
      for (size_t i = 0; i < options.size(); ++i) {
        const int calls = round < 2 ? 1 : static_cast<int>(clamp(0.2F / times[i][1], 1.0F, 16.0F));
        TILEGEMM_TRY(
            time_calls(times[i].emplace_back(), calls, arguments, program.signature, options[i].candidate, device));
      }
    }
    for (size_t i = 0; i < options.size(); ++i) {
      std::sort(times[i].begin() + 2, times[i].end());
      tuning_.times.push_back({options[i].candidate.policy, times[i][2 + rounds / 2]});
    }
    return {};
  }

  // Zeros, with the output's strides and alignment.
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
    if (cudaMalloc(&memory, bytes + array_bytes) != cudaSuccess) {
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
    device.launch({Family::delay}, {1, 1, false}, Params(30000 * calls));
    TILEGEMM_TRY(device.status());
    TILEGEMM_TRY(cuda_status(cudaEventRecord(events_[0].get(), stream), "recording an event"));
    for (int i = 0; i < calls; ++i) {
      Plan plan;
      const Product product = product_of(arguments, signature);
      TILEGEMM_TRY(plan_among(only(candidate), plan, product, arguments.options, device));
      TILEGEMM_TRY(run_plan(plan, product, arguments.options.workspace, device));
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

  Tuning tuning_;
  Status unfit_;
  std::vector<std::unique_ptr<char, Release>> memories_;
  std::vector<ErasedView> stand_ins_;
  Event events_[2];
};

}  // namespace detail
}  // namespace tilegemm
