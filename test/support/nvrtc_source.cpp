// The kernels of the paths that are data, on the GPU: NVRTC compiles them, as for the runtime library.
#include "erased.hpp"
#include "kernels.hpp"

std::unique_ptr<tilegemm::detail::Device> support::open_device(const tg::Options& options, LinkTypes links) {
  return std::make_unique<tg::detail::RuntimeDevice>(options, tg::detail::interned(links));
}
