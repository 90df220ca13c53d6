// From source text to machine code, by NVRTC or from the cache.
#pragma once

#include <string>
#include <vector>

#include "tilegemm/core/status.hpp"
#include "tilegemm/core/target.hpp"

namespace tilegemm::detail {

struct SourceText {
  std::string main;
  std::vector<std::string> links = {};  // a user's own, which `main` includes by link_file_name
};

inline std::string link_file_name(size_t index) { return "link_" + std::to_string(index); }

Status compile(const SourceText& source, Target target, std::string& code);

// Compiles past the cache, and gives what NVRTC says. ptxas then also warns of spills.
Status diagnose(const SourceText& source, Target target, std::string& log);

}  // namespace tilegemm::detail
