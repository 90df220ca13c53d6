// Compiles every family of kernel with NVRTC. Fails if ptxas gives up any speed, as when it makes each wgmma wait for
// the last, or if a kernel that automatic choice can pick spills registers.
#include <algorithm>
#include <iostream>
#include <tilegemm/algorithm/list.hpp>

#include "in_parallel.hpp"
#include "paths/words.hpp"

namespace paths {
namespace {

using tg::detail::Family;

// Each element type and each feature once.
std::vector<Runner> automatic_paths() {
  const Operand routed = rows(bf16).gathered_rows().grouped_rows();
  // clang-format off
  return {
      path(native, bf16, "NTN"_form),
      path(native, f16, "TNN dddg"_form),
      path(native, bf16, "NNN lld"_form),
      path(native, f64, "NTN"_form),
      path(tf32, f32, "NTN"_form),
      path(emulated, f32, "NNN"_form),
      path(emulated, f32, "NNN lld"_form),
      path(emulated, f64, "NTN"_form),
      path(emulated, product(rows(c32).symmetric(), cols(c32), rows(c32))),
      path(native, product(rows(bf16), Interleaved{cols(bf16)}, rows(bf16), {{LinkKind::swiglu}})),
      path(native, product(routed, cols(bf16), rows(bf16).grouped_rows())),
      path(native, product(cols(bf16).grouped_cols(), rows(bf16).grouped_rows(), rows(bf16))),
      path(native, product(rows(e4m3).scaled(1, 128, cols(f32)), cols(e4m3).scaled(128, 128, cols(f32)), rows(bf16))),
      path(native, product(rows(e4m3).scaled(1, whole, rows(f32)), cols(u4).scaled(128, 1, rows(bf16)).with_zeros(), rows(bf16))),
      path(native, product(rows(s8), cols(s8), rows(s32))),
      path(native, product(rows(bf16), cols(u4).scaled(128, 1, rows(bf16)).with_zeros(), rows(bf16))),
  };
  // clang-format on
}

struct Job {
  PathKernel kernel;
  bool is_automatic;
  std::string log = {};
  tg::Status status = {};

  [[nodiscard]] bool says(const char* words) const { return log.find(words) != std::string::npos; }
};

std::vector<Job> jobs_for_every_family() {
  std::vector<Job> jobs;
  for (const PathKernel& kernel : kernels_of(automatic_paths())) jobs.push_back({kernel, true});
  for (const Element type : {bf16, f64})
    jobs.push_back({{tg::detail::list_candidate(type, type, tg::detail::large_tile).spec}, true});
  std::vector<PathKernel> others = kernels_of(runners());
  others.insert(others.end(), {{element_kernel(Family::entrywise, c64)},
                               {element_kernel(Family::past_groups, bf16)},
                               {tg::detail::list_candidate(f32, f32, tg::detail::fma_tile).spec},
                               {{Family::delay}},
                               {{Family::probe}}});
  for (int i = 0; i <= static_cast<int>(Family::probe); ++i) {
    const auto is_of_family = [&](const PathKernel& kernel) { return kernel.spec.family == static_cast<Family>(i); };
    if (std::ranges::any_of(jobs, is_of_family, &Job::kernel)) continue;
    const auto other = std::ranges::find_if(others, is_of_family);
    if (other == others.end())
      throw std::runtime_error(std::string("no path has a kernel of ") + name_of(static_cast<Family>(i)));
    jobs.push_back({*other, false});
  }
  return jobs;
}

constexpr const char* serialised = "Performance Loss";
constexpr const char* spilled = "spilled";

// If ptxas changed its words, everything would pass. This kernel reads its sums while a wgmma is in flight, and has
// too few registers.
void require_that_ptxas_complains() {
  Job job{{}, true};
  job.status = tg::detail::diagnose({R"(
    #include "tilegemm/arch/wgmma.cuh"
    using namespace tilegemm::detail::arch;
    extern "C" __global__ void __launch_bounds__(1024) faulty(volatile float* numbers, uint64_t tile) {
      float sums[32] = {};
      float kept[100];
      for (int i = 0; i < 100; ++i) kept[i] = numbers[i];
      begin_wgmma_group();
      wgmma<WgmmaBf16, 64, false, false>(sums, tile, tile);
      numbers[0] = sums[0];
      wgmma<WgmmaBf16, 64, false, false>(sums, tile, tile);
      commit_wgmma_group();
      wait_for_wgmma_groups<0>();
      for (int i = 0; i < 100; ++i) numbers[i] = kept[i] + sums[i % 32];
    })"},
                                    {90, true}, job.log);
  if (!job.says(serialised) || !job.says(spilled))
    throw std::runtime_error("of a faulty kernel NVRTC says only: " + job.log);
}

}  // namespace
}  // namespace paths

int main() try {
  using namespace paths;
  using tg::detail::in_parallel;
  require_that_ptxas_complains();
  std::vector<Job> jobs = jobs_for_every_family();
  in_parallel(jobs.size(), [&](size_t i) {
    jobs[i].status = diagnose(source_of(jobs[i].kernel.spec, jobs[i].kernel.links), {90, true}, jobs[i].log);
  });
  int failures = 0;
  for (const Job& job : jobs) {
    if (job.status.ok() && !job.says(serialised) && !(job.is_automatic && job.says(spilled))) continue;
    ++failures;
    std::cout << declaration_of(job.kernel.spec, job.kernel.links) << job.log << job.status.message() << "\n\n";
  }
  std::cout << failures << " of " << jobs.size() << " kernels failed\n";
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
