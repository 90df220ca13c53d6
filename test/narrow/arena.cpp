#include "arena.hpp"

#include <algorithm>

namespace support {

float Arena::draw(Content content) {
  switch (content) {
    case Content::weights:
      return static_cast<float>(random_.below(24) - 8);
    case Content::scales:
      return random_.pick({0.5F, 1.0F, 2.0F});
    case Content::zero_points:
      return static_cast<float>(random_.below(16));
    default:
      return static_cast<float>(random_.below(5) - 2);
  }
}

char* Arena::place(tg::detail::Geometry& g, Type type, tg::Layout layout, tg::Structure structure, Content content) {
  using tg::detail::round_up;
  const bool by_rows = layout == tg::Layout::row_major;
  const int64_t outer = by_rows ? g.rows : g.cols;
  const int64_t inner = by_rows ? g.cols : g.rows;
  const int64_t unit = type.packed * (random_.one_in(3) ? 1 : 16 / type.bytes);
  g.ld = round_up(inner, unit) + random_.below(2) * unit;
  g.batch_stride = outer * g.ld + random_.below(2) * unit;
  const auto bytes_for = [&](int64_t elements) { return elements * type.bytes / type.packed; };
  const int64_t first = round_up<int64_t>(std::ssize(image_), 256) + bytes_for(random_.below(2) * unit);
  image_.resize(first + bytes_for(g.batch_count * g.batch_stride) + 64, -1);

  for (int64_t i = 0; content != Content::poison && i < g.batch_count * outer * inner; ++i) {
    const int64_t major = i / inner % outer;
    const int64_t minor = i % inner;
    if (!tg::detail::Mask{structure}.stores(by_rows ? major - minor : minor - major)) continue;
    const int64_t index = i / inner / outer * g.batch_stride + major * g.ld + minor;
    char* const to = &image_[first + bytes_for(index)];
    uint64_t bits = type.bits_of(draw(content));
    if (type.packed == 2) bits = index % 2 == 0 ? bits | 0xF0U : bits << 4U | (*to & 15U);
    memcpy(to, &bits, type.bytes);
  }
  if (g.batch_count == 1 || !random_.one_in(5) || pointers_ + 8 * g.batch_count > pointer_bytes) return base_ + first;

  g.indirect = true;
  g.pointers = base_ + pointers_;
  for (int64_t batch = 0; batch < g.batch_count; ++batch, pointers_ += sizeof base_) {
    char* const matrix = base_ + first + bytes_for(batch * g.batch_stride);
    memcpy(&image_[pointers_], static_cast<const void*>(&matrix), sizeof matrix);
  }
  g.batch_stride = 0;
  return nullptr;
}

void Arena::upload() const {
  if (std::ssize(image_) > capacity_) throw std::length_error("the arena is too small");
  copy_bytes(base_, image_.data(), std::ssize(image_));
}

std::string differences(const Job& job, uint64_t seed, int64_t capacity) {
  const Buffer memory = allocate(capacity, 0);
  Arena tested(seed, static_cast<char*>(memory.get()), capacity);
  if (const tg::Status status = job(tested, false); !status.ok()) return status.message();
  const std::vector<char> found = fetch(static_cast<char*>(memory.get()), std::ssize(tested.image()));
  std::vector<char> expected(found.size());
  Arena defining(seed, expected.data(), std::ssize(expected));
  if (const tg::Status status = job(defining, true); !status.ok())
    return std::string("the reference: ") + status.message();
  const auto at =
      std::mismatch(found.begin() + Arena::pointer_bytes, found.end(), expected.begin() + Arena::pointer_bytes).first -
      found.begin();
  if (at == std::ssize(found)) return "";
  return "byte " + std::to_string(at) + " of " + std::to_string(found.size()) + " is " +
         std::to_string(found[at] & 255) + " and not " + std::to_string(expected[at] & 255);
}

}  // namespace support
