// Groups and gathers: what only the device knows about one side of a view.
#pragma once

#include <type_traits>

#include "tilegemm/core/config.hpp"

namespace tilegemm {
namespace detail {

template <class T>
concept IndexType = std::is_integral_v<T> && std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// An array of 32-bit or 64-bit integers in device memory.
struct Integers {
  const void* data = nullptr;
  int bytes = 0;  // of one integer; 0 if there is no array

  friend constexpr bool operator==(const Integers&, const Integers&) = default;

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t operator[](int64_t i) const {
    return bytes == 4 ? static_cast<const int32_t*>(data)[i] : static_cast<const int64_t*>(data)[i];
  }
};

}  // namespace detail

// Group i is the rows from ends[i - 1], or from 0, up to but not including ends[i].
struct Groups {
  detail::Integers ends;
  std::int64_t count = 0;

  friend constexpr bool operator==(const Groups&, const Groups&) = default;
};

template <detail::IndexType Integer>
constexpr Groups groups(const Integer* ends, std::int64_t count) {
  return {{ends, sizeof(Integer)}, count};
}

namespace detail {

// The flags in a view's type that say whether it is grouped or gathered, and along which side.
enum Indexing : unsigned { by_groups = 1, by_gather = 2, on_cols = 4 };

template <class V>
inline constexpr unsigned indexing_of = 0;

template <class V>
  requires requires { V::indexing; }
inline constexpr unsigned indexing_of<V> = V::indexing;

template <class V>
inline constexpr bool is_grouped = (indexing_of<V> & by_groups) != 0;

template <class V>
inline constexpr bool is_gathered = (indexing_of<V> & by_gather) != 0;

template <class V>
inline constexpr bool groups_cols = is_grouped<V> && (indexing_of<V> & on_cols) != 0;

template <class V>
inline constexpr bool groups_rows = is_grouped<V> && !groups_cols<V>;

// The side of a view that is grouped, gathered or both.
struct IndexedSide {
  Groups groups;
  Integers index;
  int64_t other_size = 0;  // if gathered: the side's size in memory, or in a view of that memory its gathered size
  bool of_cols = false;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool has_groups() const { return groups.ends.bytes != 0; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool has_index() const { return index.bytes != 0; }

  // Where line i of a gathered view is in memory, or -1.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t source_of(int64_t i) const {
    const int64_t line = index[i];
    return line >= 0 && line < other_size ? line : -1;
  }

  // For a kernel that gathers, and may be given a copy that is in order already.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int row_in_memory(int64_t i) const {
    return static_cast<int>(has_index() ? source_of(i) : i);
  }
};

// Which size of a product its groups cut. In a kernel each group is a batch.
enum class Cut { none, m, n, k };

// Whether the groups share one C.
TILEGEMM_HOST_DEVICE constexpr bool cuts_c(Cut cut) { return cut == Cut::m || cut == Cut::n; }

constexpr Cut flipped(Cut cut) { return cut == Cut::m ? Cut::n : cut == Cut::n ? Cut::m : cut; }

}  // namespace detail
}  // namespace tilegemm
