#include "tuning.hpp"

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "cache.hpp"
#include "kernels.hpp"
#include "tilegemm/backend/timer.cuh"
#include "tilegemm/plan/options.hpp"

namespace tilegemm::detail {
namespace {

// A program whose shapes never end gets the planner's choice after so many.
constexpr int max_winners = 10000;

struct Question {
  const Program* program;
  const LinkTypes* links;
  Request request;
  DeviceFacts facts;
  friend bool operator==(const Question&, const Question&) = default;

  [[nodiscard]] size_t hash() const {
    const Shape& s = request.shape;
    return hash_of(reinterpret_cast<uintptr_t>(program), s.m, s.n, s.k, s.batches);
  }

  // The question as text, which is the same in any process.
  [[nodiscard]] std::string text() const {
    std::string words = "winner " + declaration_of({Family::probe, program->signature}, *links);
    const auto add = [&](auto... numbers) { ((words += " " + std::to_string(static_cast<int64_t>(numbers))), ...); };
    const Shape& s = request.shape;
    add(program->selection.policy.math, s.m, s.n, s.k, s.batches, request.reads_c, request.workspace_limit,
        request.max_sms, request.batch_invariant);
    for (const Mask& mask : {s.a, s.b, s.c}) add(mask.side, mask.option);
    for (const MatrixFacts& x : {request.a, request.b, request.c})
      add(x.alignment, x.shared, x.indirect, x.prepared, x.interleaving);
    add(facts.sm, facts.multiprocessors, facts.memory_bytes_per_clock, facts.l2_bytes, facts.fast_fp64);
    return words;
  }
};

Registry<Question, Candidate> winners;
std::atomic<int> winner_count = 0;

const Candidate* remember(const Question& question, const Candidate& winner) {
  ++winner_count;
  return &winners.add(question.hash(), question, winner);
}

// The cache holds only this name, so a stale entry can at worst name no option.
std::string name_of_option(const Option& option) {
  return std::to_string(option.candidate.entry) + to_string(option.candidate.policy);
}

std::vector<Option> leading_options(const Decision& decision) {
  constexpr double slack = 1.5;
  std::vector<Option> options = ranked_options(decision, slack);
  options.resize(std::min<size_t>(options.size(), 40));
  std::erase_if(options, [limit = slack * options[0].clocks](const Option& option) { return option.clocks > limit; });
  return options;
}

Status compile_side_by_side(const std::vector<Option>& options, const Question& question) {
  const auto kernels = std::make_unique<KernelList>();
  kernels->add({Family::delay});
  for (const Option& option : options)
    list_kernels(*kernels, question.program->signature, option.candidate, needs_of(option, question.request));
  return precompile(*kernels, *question.links, question.facts.best_code());
}

// Leaves `winner` null if that is not known, and may not be found out now.
Status find_winner(const Question& question, const Decision& decision, bool runs, Arguments& arguments, Device& device,
                   const Candidate*& winner) {
  winner = winners.find(question.hash(), question);
  if (winner != nullptr || winner_count >= max_winners) return {};
  const std::vector<Option> options = leading_options(decision);
  const Cache cache = Cache::of_user();
  if (const std::optional<std::string> name = cache.read(question.text())) {
    if (const auto kept = std::ranges::find(options, *name, name_of_option); kept != options.end()) {
      winner = remember(question, kept->candidate);
      return {};
    }
  }
  bool captures = false;
  if (runs) TILEGEMM_TRY(is_capturing(arguments.options.stream, captures));
  if (!runs || captures) return {};

  std::vector<double> times{0};
  if (options.size() > 1) {
    times.clear();
    TILEGEMM_TRY(compile_side_by_side(options, question));
    const Status status = Timer().time(options, arguments, question.program->signature, device, times);
    if (status.code() == StatusCode::out_of_memory) return {};
    TILEGEMM_TRY(status);
  }
  const Option& fastest = options[std::ranges::min_element(times) - times.begin()];
  static_cast<void>(cache.write(question.text(), name_of_option(fastest)));
  winner = remember(question, fastest.candidate);
  return {};
}

}  // namespace

bool is_tuning_on() {
  static const char* const setting = std::getenv("TILEGEMM_TUNE");
  static const bool is_on = setting != nullptr && std::string_view(setting) == "1";
  return is_on;
}

Status TunedAction::operator()(Plan& plan, Arguments& arguments, const Program& program, Device& device) const {
  // A user's functor may write memory of its own, which must happen once.
  const bool has_own_functor = std::ranges::any_of(links, [](const auto& link) { return !link.name.empty(); });
  if (!arguments.has_entries() || !program.selection.is_automatic || has_own_functor)
    return (runs ? plan_and_run : plan_only)(plan, arguments, program, device);

  TILEGEMM_TRY(plan_only(plan, arguments, program, device));
  const Candidate* winner = nullptr;
  TILEGEMM_TRY(find_winner({&program, &links, plan.decision.request, plan.decision.facts}, plan.decision, runs,
                           arguments, device, winner));
  if (winner != nullptr) {
    decide(plan, only(*winner));
    // If the device turns out to be full, the call plans again among them all.
    plan.decision.candidates = program.candidates();
  }
  TILEGEMM_TRY(plan.status);
  return runs ? run_plan(plan, product_of(arguments, program.signature), arguments.options.workspace, device)
              : Status{};
}

}  // namespace tilegemm::detail
