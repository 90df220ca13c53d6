// Runs wgmma kernels in which faults.py has planted faults, with one of them on, and prints the first failure.
#include <iostream>

// NOLINTNEXTLINE(misc-use-internal-linkage): the planted headers read it
int planted = 0;

#include "support/cases.hpp"
#include "support/header_only.hpp"

int main(int argc, char** argv) try {
  using namespace support;
  if (argc != 2) throw std::runtime_error("usage: faulty_kernels NUMBER");
  planted = std::stoi(argv[1]);
  constexpr tg::Policy sharing{.engine = wgmma, .block = {64, 192}, .stages = 3, .cluster = {2, 2}};
  constexpr tg::Policy along_k{.engine = wgmma, .block = {64, 192}, .stages = 3, .cluster_k = 2};
  const Runner paths[] = {runner<sharing, bf16, "NTN"_form>(), runner<along_k, bf16, "NTN"_form>(),
                          runner<tg::Policy{.engine = wgmma, .block = {128, 64}}, bf16, "NTN ldd"_form>()};
  for (int seed = 0; seed < 4; ++seed) {
    for (const Runner& path : paths) {
      // Each block has several tiles, and each tile more steps than there are stages.
      Product product = exact_product(path, {136, path.is_masked() ? 64 : 384, 456});
      product.options = {.beta = seed % 2 == 0 ? 0.0 : 1.0, .max_sms = tg::detail::cluster_size(path.policy)};
      Trial trial(product);
      const std::string fault = run_and_judge(path, trial, 1e6);
      if (fault.empty()) continue;
      std::cout << fault.substr(0, fault.find('\n')) << '\n';
      return 0;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
