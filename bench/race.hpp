// Times several ways of computing one product against each other.
#pragma once

#include <vector>

#include "support/cublas_peer.hpp"
#include "support/form.hpp"
#include "support/trial.hpp"

namespace bench {

// These throw if a call is refused.
support::Routine routine_of(const support::Runner& runner);
support::Routine routine_of(const support::Runner& runner, const tilegemm::detail::Candidate& option);

class Race {
 public:
  // Takes a product that has its data. If that fits in L2, runs rotate through copies of it, unless it is to be warm.
  explicit Race(const support::Product& product, bool warm = false);

  // The median milliseconds of each routine. They warm up and then take turns, for about `seconds` in all. If any
  // is under 50 microseconds, all are timed as graph replays.
  [[nodiscard]] std::vector<double> run(const std::vector<support::Routine>& routines, double seconds) const;

  // The same with a given number of rounds. Each routine is a graph of `calls` calls, or is called directly for 0.
  [[nodiscard]] std::vector<double> run(const std::vector<support::Routine>& routines, int calls, int rounds) const;

 private:
  std::vector<support::Product> copies_;
  std::vector<support::Buffer> buffers_;
};

}  // namespace bench
