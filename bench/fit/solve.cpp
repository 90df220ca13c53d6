// Fits the cost model to the times that sample.cpp took, and writes the header that holds every GPU's numbers. Takes
// the samples' file and the header's.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <numeric>
#include <span>
#include <tilegemm/plan/calibration.hpp>
#include <tilegemm/plan/cost.hpp>
#include <tilegemm/testing/simulator.hpp>
#include <vector>

#include "fitted_header.hpp"
#include "least_squares.hpp"
#include "sample.hpp"

namespace bench {
namespace {

using namespace tilegemm::detail;

using Product = std::span<const Sample>;

// The numbers to find: the costs, and then each kernel's timing.
class Model {
 public:
  Model(const SampleHeader& header, const std::vector<Sample>& samples)
      : facts_(header.facts), refitted_(header.refitted) {
    const Calibration& before = calibration_for(facts_.sm);
    if (!fits_all()) costs_ = before.costs;
    for (const Sample& sample : samples) {
      if (is_fitted(sample.key) && index_of(sample.key) == kernels_.size()) kernels_.push_back({sample.key, {}});
    }
    // A GPU with tensor cores may never run a simt kernel that older ones need, so that keeps its numbers.
    for (const TimedKernel& kernel : std::span(before.kernels, before.count)) {
      if ((kernel.key.engine == tilegemm::Engine::simt || !is_fitted(kernel.key)) &&
          index_of(kernel.key) == kernels_.size())
        kernels_.push_back(kernel);
    }
    std::ranges::sort(kernels_, {}, [](const TimedKernel& kernel) {
      const KernelKey& key = kernel.key;
      return std::tuple(key.inputs, key.math, key.engine, key.lean, key.block.m, key.block.n, key.block.k, key.threads,
                        key.stages, key.variant);
    });
  }

  [[nodiscard]] Calibration calibration(const char* gpu) const {
    return {facts_.sm, fits_all() ? gpu : calibration_for(facts_.sm).gpu, costs_, kernels_.data(),
            static_cast<int>(kernels_.size())};
  }

  [[nodiscard]] size_t size() const { return std::size(cost_fields) + kernels_.size() * std::size(timing_fields); }

  double& number(size_t i) {
    if (i < std::size(cost_fields)) return costs_.*cost_fields[i].member;
    i -= std::size(cost_fields);
    return kernels_[i / std::size(timing_fields)].timing.*timing_fields[i % std::size(timing_fields)];
  }

  // The nearest value of a number that keeps its physical meaning: no kernel beats its unit's peak rate or the
  // memory's, and a request that straddles lines is no cheaper than one that does not.
  [[nodiscard]] double bounded(size_t i) {
    const double value = number(i);
    if (i < std::size(cost_fields)) {
      const auto member = cost_fields[i].member;
      if (member == &Costs::straddled_line || member == &Costs::straddled_sector) return max(value, 1.0);
      const bool share = member == &Costs::bandwidth || member == &Costs::overlap || member == &Costs::memory_overlap;
      return share ? min(value, 1.0) : value;
    }
    const auto member = timing_fields[(i - std::size(cost_fields)) % std::size(timing_fields)];
    if (member == &Timing::bandwidth) return min(value, 1 / costs_.bandwidth);
    return member == &Timing::busy || member == &Timing::alone ? min(value, 1.0) : value;
  }

  [[nodiscard]] double clocks(const Sample& sample) const { return clocks(sample, index_of(sample.key)); }

  [[nodiscard]] double clocks(const Sample& sample, size_t kernel) const {
    const Candidate& candidate = sample.candidate;
    const CostModel model(candidate, kernels_[kernel].timing, costs_, sample.request, facts_);
    const double product =
        model.clocks({split_tiles_of(candidate.policy, model.schedule().tiles()), candidate.policy.split_k});
    return product + model.scratch_clocks(sample.scratch, product);
  }

  // The logarithm of estimate over time, and its slope in the logarithm of each number that it depends on.
  Residual residual(const Sample& sample) {
    const size_t kernel = index_of(sample.key);
    const double estimate = clocks(sample, kernel);
    Residual residual{std::log(estimate / sample.clocks), {}};
    const size_t own = std::size(cost_fields) + kernel * std::size(timing_fields);
    if (!is_fitted(sample.key)) return residual;
    for (size_t i = fits_all() ? 0 : std::size(cost_fields); i < std::size(cost_fields) + std::size(timing_fields);
         ++i) {
      constexpr double nudge = 1.01;
      const size_t index = i < std::size(cost_fields) ? i : own + i - std::size(cost_fields);
      const double old = std::exchange(number(index), number(index) * nudge);
      const double slope = std::log(clocks(sample, kernel) / estimate) / std::log(nudge);
      number(index) = old;
      if (slope != 0) residual.slopes.emplace_back(index, slope);
    }
    return residual;
  }

 private:
  [[nodiscard]] bool is_fitted(const KernelKey& key) const {
    return fits_all() ||
           (refitted_ == Refitted::emulated ? key.math == tilegemm::Math::emulated : key.inputs == Inputs::widened);
  }

  [[nodiscard]] bool fits_all() const { return refitted_ == Refitted::all; }

  [[nodiscard]] size_t index_of(const KernelKey& key) const {
    return std::ranges::find(kernels_, key, &TimedKernel::key) - kernels_.begin();
  }

  DeviceFacts facts_;
  Refitted refitted_;
  Costs costs_;
  std::vector<TimedKernel> kernels_;
};

double best_clocks(Product product) { return std::ranges::min(product, {}, &Sample::clocks).clocks; }

// Choosing needs the differences among a product's fast options to be right. An error that they all share, such as
// that of a warm cache, hardly matters.
void add_product(NormalEquations& equations, Model& model, Product product, double sharpness) {
  constexpr double outlier = 0.1;
  constexpr double choice_weight = 0.7;
  constexpr double shared_weight = 0.25;
  std::vector<Residual> residuals;
  std::vector<double> weights;
  double best_estimate = INFINITY;
  for (const Sample& sample : product) {
    residuals.push_back(model.residual(sample));
    best_estimate = min(best_estimate, sample.clocks * std::exp(residuals.back().value));
  }
  const double best = best_clocks(product);
  for (size_t i = 0; i < product.size(); ++i) {
    const double estimate = product[i].clocks * std::exp(residuals[i].value);
    weights.push_back(0.05 + std::pow(best / product[i].clocks, sharpness) +
                      std::pow(best_estimate / estimate, sharpness));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Residual shared;
  for (size_t i = 0; i < product.size(); ++i) shared.add(residuals[i], weights[i] / total);
  const auto robust = [](const Residual& residual) { return outlier / max(outlier, std::abs(residual.value)); };
  equations.add(shared, shared_weight * robust(shared));
  // Options that may be chosen in place of the fastest count again.
  const size_t fastest = std::ranges::min_element(product, {}, &Sample::clocks) - product.begin();
  std::vector<double> odds;
  odds.reserve(product.size());
  for (size_t i = 0; i < product.size(); ++i)
    odds.push_back(std::pow(best_estimate / product[i].clocks / std::exp(residuals[i].value), 5 * sharpness));
  for (size_t i = 0; i < product.size() && sharpness > 3; ++i) {
    Residual gap = residuals[i];
    gap.add(residuals[fastest], -1);
    if (gap.value < 0)
      equations.add(
          gap, choice_weight * odds[i] / std::accumulate(odds.begin(), odds.end(), 0.0) * min(1.0, 0.3 / -gap.value));
  }
  for (size_t i = 0; i < product.size(); ++i) {
    residuals[i].add(shared, -1);
    equations.add(residuals[i], weights[i] / total * robust(residuals[i]));
  }
}

// Gauss-Newton steps on the numbers' logarithms, which keeps them positive.
void fit(Model& model, const std::vector<Product>& products) {
  constexpr int steps = 24;
  // Holds a number that the samples say little about near its default.
  constexpr double prior = 1e-3;
  // Pulls a number back to its bound, so that the others make up for it.
  constexpr double wall = 30;
  std::vector<double> moved(model.size());
  for (int step = 0; step < steps; ++step) {
    NormalEquations equations(model.size());
    for (const Product product : products) add_product(equations, model, product, min(step, 6));
    for (size_t i = 0; i < model.size(); ++i) {
      equations.add({moved[i], {{i, 1}}}, prior);
      const double excess = std::log(model.number(i) / model.bounded(i));
      if (excess != 0) equations.add({excess, {{i, 1}}}, wall);
    }
    const std::vector<double> change = equations.solve(0.01);
    for (size_t i = 0; i < model.size(); ++i) {
      const double limited = clamp(change[i], -0.5, 0.5) * (step < steps - 14 ? 1 : 0.4);
      moved[i] += limited;
      model.number(i) *= std::exp(limited);
    }
  }
  for (size_t i = 0; i < model.size(); ++i) model.number(i) = model.bounded(i);
}

// How much slower a choice is than the best table entry, each as the planner sets it up, and than the best of all
// options.
template <class Estimate>
void report(const char* whose, const std::vector<Product>& products, const Estimate& estimate) {
  double to_entry = 0;
  double to_option = 0;
  for (const Product product : products) {
    std::multimap<double, const Sample*> ranked;
    for (const Sample& sample : product) ranked.emplace(estimate(sample), &sample);
    const double chosen = ranked.begin()->second->clocks;
    std::map<int, double> entries;
    double best_entry = INFINITY;
    for (const auto& [clocks, sample] : ranked)
      best_entry = min(best_entry, entries.emplace(sample->candidate.entry, sample->clocks).first->second);
    to_entry += chosen / best_entry - 1;
    to_option += chosen / best_clocks(product) - 1;
  }
  const auto count = static_cast<double>(products.size());
  std::printf("%s, on %.0f products: on average %.1f%% slower than the best entry, and %.1f%% than the best option\n",
              whose, count, 100 * to_entry / count, 100 * to_option / count);
}

void solve(const char* samples_path, const char* header_path) {
  std::ifstream in(samples_path, std::ios::binary);
  SampleHeader header = {};
  in.read(reinterpret_cast<char*>(&header), sizeof header);
  std::vector<Sample> samples;
  for (Sample sample = {}; in.read(reinterpret_cast<char*>(&sample), sizeof sample);) {
    sample.candidate.method = with_method(sample.candidate.spec.signature, sample.candidate.policy.math,
                                          [](auto method) { return &decltype(method)::model; });
    samples.push_back(sample);
  }

  std::vector<Product> all;
  std::vector<Product> fitted;
  std::vector<Product> held_out;
  for (auto first = samples.begin(); first != samples.end(); first += std::ssize(all.back())) {
    all.emplace_back(first,
                     std::find_if(first, samples.end(), [&](const Sample& s) { return s.product != first->product; }));
    (all.size() % 5 == 0 ? held_out : fitted).push_back(all.back());
  }
  if (held_out.empty()) throw std::runtime_error(std::string(samples_path) + " has too few products");

  report("The table in this build", all, [](const Sample& /*sample*/) { return 0; });
  Model model(header, samples);
  fit(model, fitted);
  report("The new table, held out", held_out, [&](const Sample& sample) { return model.clocks(sample); });
  write_fitted_header(header_path, model.calibration(header.gpu));
  std::printf("Wrote %s\n", header_path);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("expected SAMPLES HEADER");
  bench::solve(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit: %s\n", error.what());
  return 1;
}
