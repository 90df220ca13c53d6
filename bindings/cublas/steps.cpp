#include "steps.hpp"

#include <algorithm>
#include <cstdio>
#include <span>

namespace drop_in {
namespace {

using Kind = Step::Kind;

// A step's options, and the links that they point to.
class StepOptions {
 public:
  StepOptions(const Call& call, const Step& step, Means means) {
    const Setting& setting = call.setting;
    options_.stream = setting.stream;
    options_.max_sms = setting.max_sms;
    options_.math = means.math;
    options_.batch_invariant = means.is_batch_invariant ? 1 : 0;
    if (means.keeps_to_workspace) {
      options_.has_workspace = 1;
      options_.workspace = setting.workspace;
      options_.workspace_bytes = setting.workspace_bytes;
    }
    options_.alpha = step.alpha.value.real();
    options_.alpha_imag = step.alpha.value.imag();
    if (step.kind == Kind::product) add_links(step, call.epilogue);
  }

  StepOptions(const StepOptions&) = delete;
  StepOptions& operator=(const StepOptions&) = delete;

  [[nodiscard]] const tilegemm_options* get() const { return &options_; }

 private:
  tilegemm_link& add(const tilegemm_link& link) {
    options_.links = links_.data();
    return links_.at(options_.link_count++) = link;
  }

  tilegemm_link& add(int32_t kind, const Factor& factor) {
    tilegemm_link& link = add(tilegemm_link_of(kind));
    link.data = factor.on_device;
    link.type = factor.type;
    link.conjugates_data = factor.conjugated ? 1 : 0;
    return link;
  }

  // Once alpha is in a link, C's part must follow it there.
  void add_links(const Step& step, const Epilogue& epilogue) {
    const auto& [kind, a, b, c, alpha, beta] = step;
    const bool has_addend = epilogue.addend.size != 0;
    if (alpha.on_device != nullptr) add(TILEGEMM_SCALE, alpha);
    if (alpha.on_device == nullptr && beta.on_device == nullptr && !has_addend) {
      options_.beta = beta.value.real();
      options_.beta_imag = beta.value.imag();
    } else if (!beta.is(0)) {
      tilegemm_link& link = add(beta.on_device == nullptr ? TILEGEMM_ADD : TILEGEMM_SCALED_ADD, beta);
      link.matrix = has_addend ? &epilogue.addend : &c;
      link.scale = beta.value.real();
      link.scale_imag = beta.value.imag();
    }
    if (epilogue.bias.size != 0) add(epilogue.bias);
    if (epilogue.activation != 0) add(tilegemm_link_of(epilogue.activation));
  }

  tilegemm_options options_ = tilegemm_default_options();
  std::array<tilegemm_link, 4> links_ = {};
};

tilegemm_status run(const Step& step, const tilegemm_options* options) {
  // clang-format off
  switch (step.kind) {
    case Kind::product:           return tilegemm_gemm(&step.a, &step.b, &step.c, options);
    case Kind::solve:             return tilegemm_solve(&step.a, &step.c, options);
    case Kind::multiply_in_place: return tilegemm_multiply_in_place(&step.a, &step.c, options);
    case Kind::keep_real_part:    return tilegemm_change_entries(&step.c, TILEGEMM_KEEP_REAL_PART, nullptr, options);
    case Kind::scale:             return tilegemm_change_entries(&step.c, TILEGEMM_SCALE_ENTRIES, step.alpha.on_device, options);
    default:                      return tilegemm_change_entries(&step.c, TILEGEMM_CLEAR_IF_ZERO, step.alpha.on_device, options);
  }
  // clang-format on
}

Verdict verdict_of(const tilegemm_status& status) {
  if (status.code == TILEGEMM_OK) return Verdict::served;
  const bool lacks_memory = status.code == TILEGEMM_WORKSPACE_TOO_SMALL || status.code == TILEGEMM_OUT_OF_MEMORY;
  return lacks_memory ? Verdict::no_memory : Verdict::refused;
}

Verdict failure(const tilegemm_status& status) {
  std::fprintf(stderr, "tilegemm: a call of cuBLAS failed: %s\n", status.message);
  return Verdict::failed;
}

}  // namespace

Verdict plan_steps(const Call& call, Means means, Estimate& estimate) {
  estimate = {};
  for (const Step& step : std::span(call.steps.data(), call.step_count)) {
    if (step.a.size == 0) continue;
    const StepOptions options(call, step, means);
    tilegemm_policy policy = tilegemm_policy_of(0);
    tilegemm_plan plan = tilegemm_empty_plan();
    plan.policy = &policy;
    const bool is_product = step.kind == Kind::product;
    const tilegemm_status status = is_product ? tilegemm_plan_gemm(&step.a, &step.b, &step.c, options.get(), &plan)
                                              : tilegemm_plan_solve(&step.a, &step.c, options.get(), &plan);
    if (status.code != TILEGEMM_OK) return verdict_of(status);
    if (is_product) estimate.clocks += plan.estimated_clocks;
    estimate.scratch_bytes = std::max(estimate.scratch_bytes, static_cast<int64_t>(plan.workspace_bytes));
    estimate.is_emulated = estimate.is_emulated || policy.math == TILEGEMM_EMULATED;
  }
  return Verdict::served;
}

Verdict run_steps(const Call& call, Means means) {
  if (const List& list = call.list; call.step_count == 0) {
    const tilegemm_status status = tilegemm_gemm_list(list.products.data(), std::ssize(list.products), list.input_type,
                                                      list.output_type, StepOptions(call, {}, means).get());
    // Only what is refused at once has launched nothing.
    return status.code == TILEGEMM_OK || status.code == TILEGEMM_INVALID_ARGUMENT ? verdict_of(status)
                                                                                  : failure(status);
  }
  for (int i = 0; i < call.step_count; ++i) {
    const Step& step = call.steps.at(i);
    const tilegemm_status status = run(step, StepOptions(call, step, means).get());
    if (status.code == TILEGEMM_OK) continue;
    // A product that is refused has launched nothing, but what is done in place takes many products.
    const bool is_untouched =
        status.code == TILEGEMM_INVALID_ARGUMENT || (step.kind == Kind::product && status.code != TILEGEMM_CUDA_ERROR);
    if (i == 0 && is_untouched) return verdict_of(status);
    return failure(status);
  }
  return Verdict::served;
}

}  // namespace drop_in
