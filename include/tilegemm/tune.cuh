// Finds the fastest policy for a product by timing the candidates on the caller's own inputs.
#pragma once

#ifndef __CUDACC__
#error "tilegemm: compile a file that tunes as CUDA"
#endif

#include "tilegemm/algorithm/delay.cuh"
#include "tilegemm/backend/timer.cuh"
#include "tilegemm/plan/options.hpp"
#include "tilegemm/tilegemm.cuh"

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

// Gathers the times of one call under several selections of kernels.
class Tuner {
 public:
  // An Action for `call`, which times the product in place of running it once.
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
  Status time_options(Plan& plan, Arguments& arguments, const Program& program, Device& device) {
    bool captures = false;
    TILEGEMM_TRY(is_capturing(arguments.options.stream, captures));
    if (captures) return TILEGEMM_REFUSAL(invalid_argument, "tune waits for the GPU, but its stream is capturing");
    TILEGEMM_TRY(plan_only(plan, arguments, program, device));
    const std::vector<Option> options =
        program.count == 1 ? std::vector{plan.decision.choice.best} : promising_options(plan.decision, 2, 100);
    std::vector<double> milliseconds;
    TILEGEMM_TRY(timer_.time(options, arguments, program.signature, device, milliseconds));
    for (size_t i = 0; i < options.size(); ++i) tuning_.times.push_back({options[i].candidate.policy, milliseconds[i]});
    return {};
  }

  Timer timer_;
  Tuning tuning_;
  Status unfit_;
};

template <class... Selectors, class A, class B, class C, class Epilogue>
static Tuning tune(const A& a, const B& b, const C& c, Options options, const Epilogue& functor) {
  options.stream = named_stream(options.stream);
  Tuner tuner;
  (tuner.note(call<Selectors, Gpu<>, Purpose::tune>(a, b, c, options, functor, tuner.action()).status), ...);
  return tuner.result();
}

}  // namespace detail

// Takes gemm's arguments, and times the kernels that automatic choice has. No output is read or written. It waits for
// the stream, which must not be capturing.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::tune<detail::Automatic<M>>(a, b, c, options, functor);
}

// The same for these policies. One that cannot run here is left out.
template <Policy First, Policy... Rest, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::tune<detail::Explicit<First>, detail::Explicit<Rest>...>(a, b, c, options, functor);
}

}  // namespace tilegemm
