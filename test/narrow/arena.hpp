// All the matrices of one trial in one buffer, with NaN between them. The same seed lays it out alike at any address.
#pragma once

#include <algorithm>
#include <bit>
#include <tilegemm/core/format.hpp>

#include "support/cases.hpp"

namespace support {

// What a matrix is filled with. Sums of these are exact.
enum class Content { inputs, weights, scales, zero_points, poison };

class Arena {
 public:
  // The matrices will lie in `memory`, which has `capacity` bytes, once they are uploaded.
  Arena(uint64_t seed, char* memory, int64_t capacity) : random_(seed), base_(memory), capacity_(capacity) {}

  // Pointer arrays come first, and differ with the base.
  static constexpr int64_t pointer_bytes = 1024;

  Random& random() { return random_; }
  [[nodiscard]] const std::vector<char>& image() const { return image_; }
  void upload() const;

  template <class T, tg::Layout L, tg::Structure S = tg::Structure::dense>
  tg::View<T, L, S> matrix(int64_t rows, int64_t cols, int64_t batches, Content content) {
    tg::detail::Geometry geometry{.rows = rows, .cols = cols, .batch_count = batches};
    char* const first = place(geometry, {sizeof(T), tg::detail::packed_elements<T>, bits_of<T>}, L, S, content);
    return {reinterpret_cast<T*>(first), geometry};
  }

  // A copy, with NaN after it.
  template <class T>
  T* array(const std::vector<T>& values) {
    const int64_t first = tg::detail::round_up<int64_t>(std::ssize(image_), 8);
    image_.resize(first + std::ssize(values) * sizeof(T) + 64, -1);
    std::copy_n(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T), &image_[first]);
    return reinterpret_cast<T*>(base_ + first);
  }

  // Makes an element NaN.
  template <class T>
  void spoil(const T* element) {
    std::fill_n(&image_[reinterpret_cast<const char*>(element) - base_], sizeof(T), -1);
  }

  tg::Groups groups;  // of the trial's grouped views

 private:
  struct Type {
    int bytes;
    int packed;
    uint64_t (*bits_of)(float x);
  };

  template <class T>
  static uint64_t bits_of(float x) {
    using namespace tg::detail;
    uint64_t bits = 0;
    if constexpr (Narrow<T>) {
      bits = Codes<T>::encode(x);
    } else if constexpr (Scale<T>) {
      const T value = Scales<T>::fit(x);
      memcpy(&bits, &value, sizeof value);
    } else if constexpr (std::is_same_v<T, double>) {
      bits = std::bit_cast<uint64_t>(double{x});
    } else {
      bits = static_cast<int>(x);
    }
    return bits;
  }

  char* place(tg::detail::Geometry& geometry, Type type, tg::Layout layout, tg::Structure structure, Content content);
  float draw(Content content);

  Random random_;
  char* base_;
  int64_t capacity_;
  std::vector<char> image_ = std::vector<char>(pointer_bytes);
  int64_t pointers_ = 0;
};

// Makes its views in the arena, uploads them, and runs the reference on them or else the kernel.
using Job = std::function<tg::Status(Arena& arena, bool as_reference)>;

// Empty if both leave the same bytes, or else the first difference.
std::string differences(const Job& job, uint64_t seed, int64_t capacity);

// A job throws this for a policy whose kernel the GPU or the build lacks.
struct MissingKernel : std::runtime_error {
  using runtime_error::runtime_error;
};

struct NarrowPath {
  const char* name;
  tg::Status (*run)(Arena& arena, bool as_reference, Sizes sizes);
};

// The files of paths add to this.
inline std::vector<NarrowPath>& narrow_paths() {
  static std::vector<NarrowPath> all;
  return all;
}

struct RegisterNarrow {
  RegisterNarrow(std::initializer_list<NarrowPath> more) { narrow_paths().insert(narrow_paths().end(), more); }
};

}  // namespace support
