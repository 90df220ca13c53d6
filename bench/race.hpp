// Times several ways of computing one product against each other.
#pragma once

#include <vector>

#include "support/cublas_peer.hpp"
#include "support/registry.hpp"
#include "support/trial.hpp"

namespace bench {

// These throw if a call is refused.
support::Routine routine_of(const support::Runner& runner);
support::Routine routine_of(const support::Runner& runner, const tilegemm::detail::Candidate& option);

// Puts an empty kernel after each routine, so that none can start early.
std::vector<support::Routine> apart(const std::vector<support::Routine>& routines);

// Times in milliseconds. `apart` includes the empty kernel, and is 0 for a long product.
struct Time {
  double chained = 0;
  double apart = 0;
};

// Products that take less than this are timed as graphs.
inline constexpr double short_milliseconds = 0.05;

class Race {
 public:
  // Takes a product that has its data. If that fits in L2, runs rotate through copies of it, unless it is to be warm.
  explicit Race(const support::Product& product, bool warm = false);

  // The median milliseconds of each routine. They warm up and then take turns, for about `seconds` in all. If any
  // is under 50 microseconds, all are timed as graph replays.
  [[nodiscard]] std::vector<double> run(const std::vector<support::Routine>& routines, double seconds) const;

  // The same twice over if any is that short: first chained, and then apart, with an empty kernel after each call.
  [[nodiscard]] std::vector<Time> run_chained_and_apart(const std::vector<support::Routine>& routines,
                                                        double seconds) const;

  // As `run`, with a given number of rounds. Each routine is a graph of `calls` calls, or is called directly for 0.
  [[nodiscard]] std::vector<double> run(const std::vector<support::Routine>& routines, int calls, int rounds) const;

 private:
  struct Pace {
    int calls;
    int rounds;
  };

  [[nodiscard]] Pace pace_for(const std::vector<support::Routine>& routines, double seconds) const;

  std::vector<support::Product> copies_;
  std::vector<support::Buffer> buffers_;
};

}  // namespace bench
