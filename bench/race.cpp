#include "race.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <numeric>

#include "empty_kernel.hpp"

namespace bench {
namespace {

using std::int64_t;
using support::require;
using Sample = std::function<void()>;

cudaStream_t race_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) require(cudaStreamCreate(&stream));
  return stream;
}

int64_t padded_bytes(const support::Matrix& matrix) {
  return tilegemm::detail::round_up<int64_t>(matrix.buffer_bytes(), 512);
}

// Everything is enqueued before anything is waited for, so the host's time stays out of the figures.
std::vector<double> median_milliseconds(const std::vector<Sample>& samples, int rounds) {
  std::vector<cudaEvent_t> events(samples.size() * rounds + 1);
  for (cudaEvent_t& event : events) require(cudaEventCreate(&event));
  samples.back()();
  require(cudaEventRecord(events[0], race_stream()));
  for (size_t i = 1; i < events.size(); ++i) {
    samples[(i - 1) % samples.size()]();
    require(cudaEventRecord(events[i], race_stream()));
  }
  require(cudaStreamSynchronize(race_stream()));

  std::vector<double> medians;
  for (size_t first = 0; first < samples.size(); ++first) {
    std::vector<float> times;
    for (size_t i = first; i + 1 < events.size(); i += samples.size()) {
      require(cudaEventElapsedTime(&times.emplace_back(), events[i], events[i + 1]));
    }
    std::sort(times.begin(), times.end());
    medians.push_back(times[times.size() / 2]);
  }
  for (cudaEvent_t event : events) require(cudaEventDestroy(event));
  return medians;
}

Sample as_graph(const Sample& sample, int calls) {
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(race_stream(), cudaStreamCaptureModeGlobal));
  for (int i = 0; i < calls; ++i) sample();
  require(cudaStreamEndCapture(race_stream(), &graph));
  cudaGraphExec_t raw = nullptr;
  require(cudaGraphInstantiate(&raw, graph, 0));
  require(cudaGraphDestroy(graph));
  const std::shared_ptr<CUgraphExec_st> executable(raw, cudaGraphExecDestroy);
  return [executable] { require(cudaGraphLaunch(executable.get(), race_stream())); };
}

}  // namespace

support::Routine routine_of(const support::Runner& runner) {
  return [run = runner.run](const support::Product& product) {
    if (const tilegemm::Status status = run(product); !status.ok()) throw std::runtime_error(status.message());
  };
}

support::Routine routine_of(const support::Runner& runner, const tilegemm::detail::Candidate& option) {
  return [run = runner.run_as, option](const support::Product& product) {
    if (const tilegemm::Status status = run(product, option); !status.ok()) throw std::runtime_error(status.message());
  };
}

std::vector<support::Routine> apart(const std::vector<support::Routine>& routines) {
  std::vector<support::Routine> separated;
  separated.reserve(routines.size());
  for (const support::Routine& routine : routines) {
    separated.emplace_back([routine](const support::Product& product) {
      routine(product);
      enqueue_empty_kernel(product.options.stream);
    });
  }
  return separated;
}

Race::Race(const support::Product& product, bool warm) {
  int device = 0;
  int l2_bytes = 0;
  require(cudaGetDevice(&device));
  require(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, device));
  int64_t bytes = 0;
  for (support::Product sized = product; const support::Matrix* matrix : sized.matrices())
    bytes += padded_bytes(*matrix);
  copies_.assign(warm ? 1 : std::min<int64_t>(64, 3 * int64_t{l2_bytes} / bytes + 1), product);
  for (support::Product& copy : copies_) copy.options.stream = race_stream();
  if (copies_.size() == 1) return;

  auto* next = static_cast<char*>(buffers_.emplace_back(support::allocate(bytes * std::ssize(copies_), 0)).get());
  for (support::Product& copy : copies_) {
    for (support::Matrix* matrix : copy.matrices()) {
      // A bias stays in the cache, as it would in a program.
      if (matrix == &copy.links[0].matrix && copy.links[0].has_row()) continue;
      require(cudaMemcpyAsync(next, matrix->buffer, matrix->buffer_bytes(), cudaMemcpyDefault, race_stream()));
      matrix->buffer = next;
      next += padded_bytes(*matrix);
    }
    if (product.b.buffer == product.a.buffer) copy.b.buffer = copy.a.buffer;
  }
}

Race::Pace Race::pace_for(const std::vector<support::Routine>& routines, double seconds) const {
  const std::vector<double> rough = run(routines, 0, 3);
  const bool short_calls = *std::min_element(rough.begin(), rough.end()) < short_milliseconds;
  const int calls = short_calls ? tilegemm::detail::round_up(16, static_cast<int>(copies_.size())) : 0;
  const double round_seconds = std::accumulate(rough.begin(), rough.end(), 0.0) * std::max(calls, 1) / 1e3;
  return {calls, static_cast<int>(std::clamp(seconds / round_seconds, 5.0, 101.0))};
}

std::vector<double> Race::run(const std::vector<support::Routine>& routines, double seconds) const {
  const auto [calls, rounds] = pace_for(routines, seconds);
  return run(routines, calls, rounds);
}

std::vector<Time> Race::run_chained_and_apart(const std::vector<support::Routine>& routines, double seconds) const {
  const auto [calls, rounds] = pace_for(routines, seconds);
  const std::vector<double> chained = run(routines, calls, rounds);
  const std::vector<double> separated =
      calls > 0 ? run(apart(routines), calls, rounds) : std::vector<double>(routines.size());
  std::vector<Time> times;
  times.reserve(routines.size());
  for (size_t i = 0; i < routines.size(); ++i) times.push_back({chained[i], separated[i]});
  return times;
}

std::vector<double> Race::run(const std::vector<support::Routine>& routines, int calls, int rounds) const {
  size_t turn = 0;
  std::vector<Sample> samples;
  samples.reserve(routines.size());
  for (const support::Routine& routine : routines) {
    const Sample call = [&] { routine(copies_[turn++ % copies_.size()]); };
    samples.push_back(calls > 0 ? as_graph(call, calls) : call);
  }
  for (const Sample& sample : samples) sample();
  std::vector<double> medians = median_milliseconds(samples, rounds);
  for (double& median : medians) median /= std::max(calls, 1);
  return medians;
}

}  // namespace bench
