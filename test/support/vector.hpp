// Values in memory that kernels can reach.
#pragma once

#include "memory.hpp"

namespace support {

template <class T>
class Vector {
 public:
  explicit Vector(const std::vector<T>& values)
      : count_(std::ssize(values)), memory_(allocate(count_ * sizeof(T) + 1, 0)) {
    if (count_ > 0) copy_bytes(memory_.get(), static_cast<const void*>(values.data()), count_ * sizeof(T));
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::vector<T> values() const { return fetch(data(), count_); }

 private:
  int64_t count_;
  Buffer memory_;
};

}  // namespace support
