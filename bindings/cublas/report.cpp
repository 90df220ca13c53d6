#include "report.hpp"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace drop_in {
namespace {

constexpr const char* verdict_names[] = {
    "served",
    "passed on: arguments that tilegemm does not take",
    "passed on: pedantic math, or math that rounds its inputs",
    "passed on: tilegemm has no timings for this GPU",
    "passed on: it would not be faster",
    "passed on: tilegemm refused it, or could not compile it",
    "passed on: no memory for it",
    "FAILED",
};

struct Total {
  int64_t calls = 0;
  double work = 0;
};

struct Report {
  // A static object's destructor may still make a call.
  static Report& get() {
    static Report* const report = [] {
      std::atexit([] { get().print(); });
      return new Report;
    }();
    return *report;
  }

  void print() {
    // A forked child has its parent's counts, and cannot have used the GPU.
    if (getpid() != process) return;
    const std::scoped_lock lock(mutex);
    std::fprintf(stderr, "tilegemm: calls of cuBLAS in process %d\n%-32s %10s %12s\n", process, "routine", "calls",
                 "GFLOP");
    for (const auto& [key, total] : totals) {
      std::fprintf(stderr, "%-32s %10" PRId64 " %12.3f  %s\n", std::string(key.first).c_str(), total.calls,
                   total.work / 1e9, verdict_names[static_cast<int>(key.second)]);
    }
    for (const auto& [routine, worst] : differences) {
      std::fprintf(stderr, "%s: largest difference from cuBLAS %.3g, ", std::string(routine).c_str(), worst.size);
      if (worst.bound)
        std::fprintf(stderr, "%s its bound of %.3g, ", worst.share() <= 1 ? "within" : "BEYOND", *worst.bound);
      std::fprintf(stderr, "among entries up to %.3g\n", worst.largest_entry);
    }
  }

  pid_t process = getpid();
  std::mutex mutex;
  std::map<std::pair<std::string_view, Verdict>, Total> totals;
  std::map<std::string_view, Difference> differences;
};

}  // namespace

void count_call(const char* routine, Verdict verdict, double work) {
  Report& report = Report::get();
  const std::scoped_lock lock(report.mutex);
  Total& total = report.totals[{routine, verdict}];
  ++total.calls;
  total.work += work;
}

void warn_of_variance(const char* routine, Verdict verdict) {
  static std::mutex mutex;
  static auto* const said = new std::set<std::pair<std::string_view, Verdict>>;
  const std::scoped_lock lock(mutex);
  if (said->emplace(routine, verdict).second)
    std::fprintf(stderr, "tilegemm: a call of %s is not batch-invariant, since it was %s\n", routine,
                 verdict_names[static_cast<int>(verdict)]);
}

void count_difference(const char* routine, const Difference& difference) {
  Report& report = Report::get();
  const std::scoped_lock lock(report.mutex);
  Difference& worst = report.differences[routine];
  if (difference.share() >= worst.share()) worst = difference;
}

}  // namespace drop_in
