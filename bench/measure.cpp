#include "measure.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <tuple>

#include "ampere.hpp"
#include "support/cases.hpp"
#include "support/families.hpp"

namespace bench {
namespace {

using namespace support;

const Runner& runner_for(const Workload& workload) {
  if (workload.is_for_ampere) {
    for (const Runner& runner : ampere_runners()) {
      if (runner.blank.a.element == workload.element && runner.form == workload.form &&
          runner.blank.math == workload.math)
        return runner;
    }
    throw std::runtime_error("no code for sm_80 is registered for " + workload.name);
  }
  if (!workload.engine) return automatic_runner(workload.element, workload.form, workload.math, workload.float_output);
  for (const Runner& runner : runners()) {
    if (!runner.automatic && runner.policy.engine == *workload.engine) return runner;
  }
  throw std::runtime_error("no explicit policy is registered for " + workload.name);
}

Trial checked_trial(const Workload& workload, const Runner& runner) {
  Product product = runner.product(workload.sizes);
  product.poisoned = false;
  product.c.option = workload.rest;
  product.options.beta = workload.beta;
  product.options.batch_invariant = workload.batch_invariant;
  product.a.indirect = product.b.indirect = product.c.indirect = workload.pointer_arrays;
  if (workload.shared_b) product.b.batches = 1;
  Trial trial(product);
  if (workload.b_is_a_transposed) trial.share_inputs();
  if (workload.family != nullptr) fill(trial.product(), family_named(workload.family));
  if (workload.prepared_b) trial.keep(runner.prepare(trial.product(), false));
  if (workload.has_workspace) {
    tg::Workspace& workspace = trial.product().options.workspace = {nullptr, INT64_MAX};
    const auto bytes = static_cast<int64_t>(runner.plan(trial.product()).workspace_bytes);
    const Buffer memory = allocate(bytes, 0);
    trial.keep(memory);
    workspace = {memory.get(), bytes};
  }
  if (workload.unbalanced) trial.unbalance_inputs();
  if (const std::string fault = run_and_judge(runner, trial, 1e9); !fault.empty()) throw std::runtime_error(fault);
  return trial;
}

Routine peer_for(const Workload& workload, const Product& product) {
  if (product.has(LinkKind::gelu_tanh)) return cublaslt_candidates(product).at(0);
  if (product.has(LinkKind::add)) {
    return [](Product in_place) {
      in_place.options.beta = 1;
      cublas_gemm(in_place);
    };
  }
  if (workload.peer == Peer::gemm) return cublas_gemm;
  if (workload.peer == Peer::native) return routine_of(automatic_runner(workload.element, workload.form));
  return workload.peer == Peer::trmm ? cublas_trmm : cublas_syrk;
}

Routine best_of_cublaslt(const Race& race, const Product& product) {
  const std::vector<Routine> candidates = cublaslt_candidates(product);
  const std::vector<double> rough = race.run(candidates, 0);
  return candidates.at(std::min_element(rough.begin(), rough.end()) - rough.begin());
}

double floor_ms(const Product& p, tg::Math math) {
  const auto share = [](const Matrix& m) { return m.structure == tg::Structure::dense ? 1 : 0.5; };
  const auto bytes = [](const Matrix& m) {
    return static_cast<double>(m.rows * m.cols * m.batches * m.element_bytes());
  };
  const double read = share(p.a) * bytes(p.a) + (p.b.buffer == p.a.buffer ? 0 : share(p.b) * bytes(p.b)) +
                      (p.options.beta != 0 || p.has(LinkKind::add) ? bytes(p.c) : 0);
  const double written = bytes(p.c) * (p.c.option == tg::MaskOption::none ? share(p.c) : 1);
  const double terms = share(p.a) + share(p.b) == 1 ? 1.0 / 6 : share(p.a) * share(p.b) * share(p.c);
  const double flops =
      2 * terms * static_cast<double>(p.c.rows * p.c.cols * p.c.batches) * static_cast<double>(p.a.cols);
  const double tensor_products = math == tg::Math::emulated ? (p.a.element == Element::f64 ? 15 * 800.0 / 1550 : 3)
                                 : math == tg::Math::tf32   ? 2
                                                            : 1;
  const double rate = p.a.element_bytes() == 2 || math != tg::Math::native ? 800e9 / tensor_products : 66.5e9;
  return std::max(flops / rate, read / 3.13e9 + written / 3.26e9);
}

// One graph, in which each product reads the one before. The times are a layer's.
Measurement measure_decode_chain(Workload workload, const Runner& runner) {
  std::vector<Trial> trials;
  Measurement result;
  for (const Sizes sizes : products_of(workload)) {
    workload.sizes = sizes;
    Product& product = trials.emplace_back(checked_trial(workload, runner)).product();
    product.options.alpha = 1.0 / 32;
    result.floor_ms += floor_ms(product, tg::Math::native) / decode_layers;
    if (trials.size() == 1) continue;
    product.a.buffer = trials.rbegin()[1].product().c.buffer;
    product.a.ld = trials.rbegin()[1].product().c.ld;
  }
  const auto chain = [&](const Routine& routine) -> Routine {
    return [&trials, routine](const Product& first) {
      for (Trial& trial : trials) {
        trial.product().options.stream = first.options.stream;
        routine(trial.product());
      }
    };
  };
  const Race race(trials[0].product(), true);
  std::ignore = race.run({cublas_gemm}, 0, 1);
  const std::vector<double> times = race.run({chain(routine_of(runner)), chain(cublas_gemm)}, 1, 31);
  return {{times[0] / decode_layers}, {times[1] / decode_layers}, 0, result.floor_ms, runner.plan(trials[1].product())};
}

}  // namespace

Measurement measure(const Workload& workload, bool with_cublaslt) {
  const Runner& runner = runner_for(workload);
  if (workload.decode_chain) return measure_decode_chain(workload, runner);
  Trial trial = checked_trial(workload, runner);
  const Product& product = trial.product();
  const Race race(product, workload.warm || workload.pointer_arrays);
  const Routine peer = workload.peer == Peer::cublaslt ? best_of_cublaslt(race, product) : peer_for(workload, product);
  const std::vector<Time> times =
      race.run_chained_and_apart({routine_of(runner), peer}, with_cublaslt                        ? 0.2
                                                             : workload.name.starts_with("sweep") ? 0.01
                                                                                                  : 0.05);
  Measurement result{times[0], times[1], 0, 0, runner.plan(product)};
  result.floor_ms = floor_ms(product, result.plan.policy.math);
  if (result.plan.policy.math == tg::Math::emulated) {
    const tg::FallbackCounts counts = count_fallbacks(runner, product);
    result.recomputed = static_cast<double>(counts.recomputed) / static_cast<double>(counts.tiles);
  }
  // Trying all the candidates of the longest products would take as long as the rest of the benchmark.
  if (with_cublaslt && workload.peer == Peer::gemm && result.peer.chained < 10) {
    // Raced against ours again, and put on the first race's scale, since the clock rate drifts under load.
    const std::vector<double> again = race.run({routine_of(runner), best_of_cublaslt(race, product)}, 0.1);
    result.cublaslt_ms = again[1] / again[0] * result.ours.chained;
  }
  return result;
}

HostTimes measure_host(const Workload& workload) {
  const Runner& runner = runner_for(workload);
  Trial trial = checked_trial(workload, runner);
  const Routine routines[] = {routine_of(runner), cublas_gemm};
  // Few enough calls that the launch queue never fills.
  constexpr int calls = 50;
  constexpr int rounds = 41;
  std::vector<double> times[2];
  for (int i = 0; i < 2 * rounds; ++i) {
    require(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) routines[i % 2](trial.product());
    times[i % 2].push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                           calls);
  }
  for (std::vector<double>& list : times) std::sort(list.begin(), list.end());
  return {times[0][rounds / 2], times[1][rounds / 2]};
}

}  // namespace bench
