#include "simulated_source.hpp"

#include "erased.hpp"

namespace support {
namespace {

using namespace tilegemm::detail;

class PathSimulator final : public Simulator {
 public:
  explicit PathSimulator(support::LinkTypes links) : Simulator(nullptr, {}), links_(owned(links)) {}

 private:
  [[nodiscard]] CompiledKernel find(const KernelSpec& spec) const override {
    return simulated_kernels()[declaration_of(spec, links_)];
  }

  tg::detail::LinkTypes links_;
};

}  // namespace

std::unique_ptr<Device> open_device(const tg::Options& /*options*/, support::LinkTypes links) {
  return std::make_unique<PathSimulator>(links);
}

}  // namespace support
