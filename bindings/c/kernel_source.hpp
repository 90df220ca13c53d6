// The source text of one kernel.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// All that decides a link's type.
template <class String>
struct LinkTypeOf {
  LinkSpec spec;
  String source = {};
  String name = {};
  size_t functor_bytes = 0;

  template <class Other>
  bool operator==(const LinkTypeOf<Other>& other) const {
    return spec == other.spec && source == other.source && name == other.name && functor_bytes == other.functor_bytes;
  }
};

using LinkTypes = std::vector<LinkTypeOf<std::string>>;

// A functor that is given as text has this alignment, and its size is rounded up to it.
inline constexpr int source_functor_alignment = 16;

// The kernel's name, as profilers show it.
std::string kernel_name(const KernelSpec& spec);

inline LinkTypes owned(std::span<const LinkTypeOf<std::string_view>> links) {
  LinkTypes types;
  for (const auto& [spec, source, name, bytes] : links)
    types.push_back({spec, std::string(source), std::string(name), bytes});
  return types;
}

// A call's links, or none if this kernel has no epilogue.
const LinkTypes& links_of(const KernelSpec& spec, const LinkTypes& links);
const LinkTypes& links_of(const KernelSpec& spec, LinkTypes&& links) = delete;

// The header that defines the kernel's family.
std::string header_of(Family family);

// Declares the kernel's type as ThisKernel, inside tilegemm::detail.
std::string declaration_of(const KernelSpec& spec, const LinkTypes& links);

SourceText source_of(const KernelSpec& spec, const LinkTypes& links);

}  // namespace tilegemm::detail
