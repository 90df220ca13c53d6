// Paths that are only data. They take the C interface's way to the host path, so they instantiate no template, and
// their kernels come from the source that the program is linked to.
#pragma once

#include <memory>
#include <span>

#include "kernel_source.hpp"
#include "registry.hpp"
#include "tilegemm/plan/device.hpp"
#include "views.hpp"

namespace support {

Runner path(const tg::Policy& policy, const Product& blank);
Runner path(tg::Math math, const Product& blank);

// The path of a plain product.
inline Runner path(const auto& kernel, Element in, Form form, Element out = Element::none) {
  Runner plain = path(kernel, blank_product(in, out == Element::none ? in : out, form, tg::Math::native));
  plain.form = form;
  return plain;
}

struct PathKernel {
  tg::detail::KernelSpec spec;
  tg::detail::LinkTypes links;
};

// Each kernel that any of these paths may launch on such a GPU, once. Header-only paths have their own.
std::vector<PathKernel> kernels_of(const std::vector<Runner>& paths, tg::detail::Target target = {90, true});

// Fills the cache with those, side by side. Only a program whose kernels come from NVRTC has this. Throws if one does
// not compile, and returns how many they are.
size_t precompile(const std::vector<Runner>& paths);

using LinkTypes = std::span<const tg::detail::LinkTypeOf<std::string_view>>;

// The kernel source defines this.
std::unique_ptr<tg::detail::Device> open_device(const tg::Options& options, LinkTypes links);

}  // namespace support
