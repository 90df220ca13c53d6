// The arguments of a product through C, for tests to change.
#pragma once

#include <tilegemm/tilegemm.h>

#include <string>
#include <vector>

#include "support/catch.hpp"

namespace support {

inline tilegemm_matrix square_of(int32_t type, int32_t layout = TILEGEMM_ROW_MAJOR) {
  return tilegemm_matrix_of(type, layout, nullptr, 8, 8, 8);
}

inline tilegemm_link link_with_data(int32_t kind, int32_t type, const void* data = nullptr) {
  tilegemm_link link = tilegemm_link_of(kind);
  link.type = type;
  link.data = data;
  return link;
}

inline tilegemm_link source_link(int32_t kind, const char* source, const char* name = "F") {
  tilegemm_link link = tilegemm_link_of(kind);
  link.source = source;
  link.name = name;
  return link;
}

struct CProduct {
  explicit CProduct(int32_t in = TILEGEMM_F32)
      : a(square_of(in)), b(square_of(in, TILEGEMM_COL_MAJOR)), c(square_of(in)) {}

  tilegemm_matrix a;
  tilegemm_matrix b;
  tilegemm_matrix c;
  tilegemm_options options = tilegemm_default_options();
  std::vector<tilegemm_link> links;

  [[nodiscard]] tilegemm_options with_links() const {
    tilegemm_options all = options;
    if (links.empty()) return all;
    all.links = links.data();
    all.link_count = static_cast<int32_t>(links.size());
    return all;
  }

  [[nodiscard]] tilegemm_status run() const {
    const tilegemm_options all = with_links();
    return tilegemm_gemm(&a, &b, &c, &all);
  }

  [[nodiscard]] tilegemm_status precompile(int32_t capability = 90) const {
    const tilegemm_options all = with_links();
    return tilegemm_precompile(&a, &b, &c, &all, capability);
  }
};

inline void check_says(const tilegemm_status& status, int32_t code, const char* words) {
  CAPTURE(words, std::string(status.message));
  CHECK(status.code == code);
  CHECK(std::string(status.message).find(words) != std::string::npos);
}

inline void check_ok(const tilegemm_status& status) { check_says(status, TILEGEMM_OK, "ok"); }

}  // namespace support
