// A kernel's parameters as bytes. Their types differ from kernel to kernel, so the host lays the members out one by
// one, as a compiler would. Each kernel source checks the size against the kernel's own.
#pragma once

#include <cstring>

#include "tilegemm/core/call.hpp"
#include "tilegemm/core/function_ref.hpp"

namespace tilegemm::detail {

class Params {
 public:
  // CUDA's limit on a kernel's parameters, in bytes.
  static constexpr int capacity = 32764;

  // Pointers to any type lie alike, so a member may be given with any element type.
  template <class... Members>
  explicit Params(const Members&... members) {
    add(members...);
  }

  Params(const Params&) = delete;
  Params& operator=(const Params&) = delete;

  template <class... Members>
  void add(const Members&... members) {
    (add_bytes({static_cast<const void*>(&members), bytes_of<Members>, alignof(Members)}), ...);
  }

  TILEGEMM_OUTLINE void add_bytes(const Bytes& member) {
    pad_to(member.alignment);
    if (member.data != nullptr && fits(member.size)) std::memcpy(bytes_ + size_, member.data, member.size);
    size_ += member.size;
  }

  // An alpha or a beta. For a real type it has been checked to be real.
  TILEGEMM_OUTLINE void add_scalar(ElementType type, Complex<double> x) {
    if (type == ElementType::c64) return add(x);
    if (type == ElementType::c32) return add(Complex<float>(x));
    if (type == ElementType::f64) return add(x.re);
    type == ElementType::u32 ? add(static_cast<uint32_t>(x.re)) : add(static_cast<float>(x.re));
  }

  // A member that is itself a struct, whose own members `add_members` adds.
  TILEGEMM_OUTLINE void add_struct(FunctionRef<void()> add_members, int least_alignment = 1) {
    const int outer_start = start_;
    const int outer_alignment = alignment_;
    const int start = start_ = size_;
    alignment_ = least_alignment;
    add_members();
    const int alignment = alignment_;
    pad_to(alignment);
    const int size = size_ - start;
    // Only now is it known where the struct begins.
    size_ = start;
    start_ = outer_start;
    alignment_ = outer_alignment;
    pad_to(alignment);
    if (size_ != start && fits(size)) std::memmove(bytes_ + size_, bytes_ + start, size);
    size_ += size;
  }

  [[nodiscard]] const void* data() const { return bytes_; }
  [[nodiscard]] int size() const { return round_up(size_, alignment_); }

 private:
  [[nodiscard]] bool fits(int more) const { return size_ + more <= capacity; }

  void pad_to(int alignment) {
    size_ += (start_ - size_) & (alignment - 1);
    alignment_ = max(alignment_, alignment);
  }

  int size_ = 0;
  int start_ = 0;  // of the struct that is being added
  int alignment_ = 1;
  alignas(256) char bytes_[capacity];
};

}  // namespace tilegemm::detail
