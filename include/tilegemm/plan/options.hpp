// The ways of running a product that are worth timing.
#pragma once

#include <algorithm>
#include <vector>

#include "tilegemm/plan/choose.hpp"
#include "tilegemm/plan/plan.hpp"

namespace tilegemm::detail {

// The options of an automatic call, cheapest first: at least those that are estimated at under `slack` times their
// entry's best.
inline std::vector<Option> ranked_options(const Decision& decision, double slack) {
  std::vector<Option> all;
  const auto keep = [](void* list, const Option& option) {
    static_cast<std::vector<Option>*>(list)->push_back(option);
  };
  for (const Latitude latitude : latitudes) {
    for (int i = 0; i < decision.candidates.count; ++i)
      Search(decision.request, decision.facts, latitude, {keep, &all, slack}).try_entries(decision.candidates, i, 1);
    if (!all.empty()) break;
  }
  std::sort(all.begin(), all.end(), [](const Option& x, const Option& y) { return x.clocks < y.clocks; });
  return all;
}

// Up to `most` that are estimated at under `slack` times the best of all, and each entry's own best.
inline std::vector<Option> promising_options(const Decision& decision, double slack, size_t most = SIZE_MAX) {
  const std::vector<Option> all = ranked_options(decision, slack);
  std::vector<Option> promising;
  std::vector<bool> seen(decision.candidates.count);
  for (const Option& option : all) {
    if ((option.clocks < slack * all[0].clocks && promising.size() < most) || !seen[option.candidate.entry])
      promising.push_back(option);
    seen[option.candidate.entry] = true;
  }
  return promising;
}

}  // namespace tilegemm::detail
