// Only a compiler can say whether a policy is legal. So this writes a source file, in which the policies that automatic
// choice gives for random requests are pasted into the same calls.
#include <fstream>
#include <iostream>
#include <set>

#include "features.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: pin SOURCE_FILE");
  std::ofstream source(argv[1]);
  source << "#include \"plans/features.hpp\"\n"
            "const std::vector<plans::Pinned>& plans::pinned_plans() {\n"
            "  static const std::vector<Pinned> all{\n";
  for (int feature = 0; feature < std::ssize(plans::features()); ++feature) {
    // Each takes a while to compile, so a policy is kept only if it gives its engine a setting for the first time.
    std::set<std::pair<tg::Engine, int>> seen;
    for (std::uint64_t seed = 0; seed < 1500; ++seed) {
      const tg::Plan plan = plans::features()[feature].plan(plans::random_request(seed));
      const tg::Policy& p = plan.policy;
      const bool settings[] = {true,
                               p.split_k > 1,
                               p.split_tiles > 0,
                               p.cluster_k > 1,
                               p.cluster.m * p.cluster.n > 1,
                               p.pack.a || p.pack.b,
                               p.ping_pong,
                               p.lean,
                               p.split_in_registers.a,
                               p.split_in_registers.b,
                               p.math != tg::Math::native,
                               p.block.m % 64 != 0,
                               p.block.n % 64 != 0};
      bool is_new = false;
      for (int i = 0; plan.status.ok() && i < std::ssize(settings); ++i)
        is_new |= settings[i] && seen.emplace(p.engine, i).second;
      if (!is_new) continue;
      source << "      {" << feature << ", " << seed << ", " << plans::features()[feature].name
             << "<tg::detail::Explicit<tg::Policy" << tg::to_string(p) << ">>},\n";
    }
  }
  source << "  };\n  return all;\n}\n";
  return source.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
