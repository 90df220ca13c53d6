// Prints policies as text.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string>

#include "tilegemm/core/policy.hpp"

namespace tilegemm {

namespace detail {

inline const char* name_of(Math math) {
  constexpr const char* names[] = {"native", "tf32", "emulated", "fp8_fast_sum"};
  return names[static_cast<int>(math)];
}

inline const char* name_of(Engine engine) {
  constexpr const char* names[] = {"simt", "mma", "wgmma", "small_k", "panel", "gemv"};
  return names[static_cast<int>(engine)];
}

// Text that is built without allocating. What does not fit is dropped.
class Text {
 public:
  TILEGEMM_OUTLINE __attribute__((format(printf, 2, 3))) void add(const char* format, ...) {
    const size_t used = std::strlen(letters_);
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(letters_ + used, sizeof letters_ - used, format, arguments);
    va_end(arguments);
  }

  [[nodiscard]] const char* c_str() const { return letters_; }

 private:
  char letters_[1280] = "";
};

inline void add_policy(Text& text, const Policy& p) {
  text.add(
      "{.engine = tg::Engine::%s, .math = tg::Math::%s, .block = {%d, %d, %d}, .threads = {%d, %d}, "
      ".vector = %d, .stages = %d, .cluster = {%d, %d}, .split_k = %d",
      name_of(p.engine), name_of(p.math), p.block.m, p.block.n, p.block.k, p.threads.m, p.threads.n, p.vector, p.stages,
      p.cluster.m, p.cluster.n, p.split_k);
  if (p.split_tiles != 0) text.add(", .split_tiles = %d", p.split_tiles);
  if (p.pack.a || p.pack.b) text.add(", .pack = {%s, %s}", p.pack.a ? "true" : "false", p.pack.b ? "true" : "false");
  if (p.cluster_k != 0) text.add(", .cluster_k = %d", p.cluster_k);
  if (p.ping_pong) text.add(", .ping_pong = true");
  if (p.lean) text.add(", .lean = true");
  if (p.split_in_registers.a || p.split_in_registers.b)
    text.add(", .split_in_registers = {%s}", p.split_in_registers.a ? "true, false" : "false, true");
  text.add("}");
}

}  // namespace detail

// The policy as an initializer that can be pasted into a program.
inline std::string to_string(const Policy& policy) {
  detail::Text text;
  detail::add_policy(text, policy);
  return text.c_str();
}

}  // namespace tilegemm
