// How engines, methods and passes ask for scratch memory.
#pragma once

#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

// A buffer is known by the address of one of these. A plan's description has the notes of those that it uses.
struct BufferName {
  const char* note = nullptr;
};

struct Buffer {
  const BufferName* name = nullptr;
  int64_t each = 0;  // bytes for each batch of a piece
  int64_t once = 0;
  Policy::Inputs shrinks = {};  // with fewer of A's lines, or of B's, and by enough to be worth cutting C for
  // What it costs beyond the product: how often its bytes move, and in how many kernels.
  int accesses = 0;
  int launches = 0;
};

// A buffer of so many bytes for each batch, or for all of them if they share it.
constexpr Buffer buffer_of(const BufferName& name, int64_t bytes, bool is_shared, Policy::Inputs shrinks = {}) {
  return {&name, is_shared ? 0 : bytes, is_shared ? bytes : 0, shrinks};
}

// Marks a buffer that a kernel of its own writes or reads, and that the product reads or writes.
constexpr Buffer passed_through(Buffer buffer) {
  buffer.accesses = 2;
  buffer.launches = 1;
  return buffer;
}

inline constexpr int max_buffers = 16;

struct Buffers {
  Buffer list[max_buffers];
  int count = 0;

  void add(const Buffer& buffer) {
    if (buffer.each + buffer.once > 0) list[count++] = buffer;
  }
};

}  // namespace tilegemm::detail
