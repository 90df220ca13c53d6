// The kernels of the paths that are data, on the GPU: NVRTC compiles them, as for the runtime library.
#include <tilegemm/runtime/stream.hpp>

#include "erased.hpp"
#include "in_parallel.hpp"
#include "kernels.hpp"

std::unique_ptr<tilegemm::detail::Device> support::open_device(const tg::Options& options, LinkTypes links) {
  return std::make_unique<tg::detail::RuntimeDevice>(options, tg::detail::interned(links));
}

size_t support::precompile(const std::vector<Runner>& paths) {
  using namespace tilegemm::detail;
  const auto require_ok = [](const tg::Status& status) {
    if (!status.ok()) throw std::runtime_error(status.message());
  };
  DeviceFacts facts;
  require_ok(open_device(with_named_stream({}), {})->open(facts));
  const std::vector<PathKernel> kernels = kernels_of(paths, facts.best_code());
  in_parallel(kernels.size(), [&](size_t i) {
    std::string code;
    require_ok(compile(source_of(kernels[i].spec, kernels[i].links), facts.best_code(), code));
  });
  return kernels.size();
}
