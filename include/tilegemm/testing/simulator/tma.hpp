// The host's tensor maps, and its definitions of the TMA's copies.
#pragma once

#include <utility>

#include "tilegemm/core/status.hpp"
#include "tilegemm/plan/tensor_layout.hpp"
#include "tilegemm/testing/simulator/barriers.hpp"

namespace tilegemm::detail {
namespace sim {

// Refuses what the driver does.
inline Status encode_map(arch::TensorMap& map, const TensorLayout& layout) {
  const int row_bytes = layout.box[0] * layout.element_bytes;
  bool is_valid = layout.address % vector_bytes == 0 && row_bytes % vector_bytes == 0 && row_bytes <= 128;
  for (const int64_t stride : layout.strides)
    is_valid &= stride % vector_bytes == 0 && stride >= 0 && stride < max_map_stride;
  for (const int64_t size : layout.sizes) is_valid &= size > 0 && size <= int64_t{1} << 32U;
  for (const int side : layout.box) is_valid &= side > 0 && side <= 256;
  if (!is_valid) return {StatusCode::cuda_error, cudaErrorInvalidValue, "a tensor map is misaligned or out of range"};
  static_assert(sizeof layout <= sizeof map);
  std::memcpy(&map, &layout, sizeof layout);
  return {};
}

inline TensorLayout layout_of(const arch::TensorMap& map) {
  TensorLayout layout;
  std::memcpy(static_cast<void*>(&layout), &map, sizeof layout);
  return layout;
}

// A box of a tensor, and where it lies in shared memory.
class Box {
 public:
  Box(const arch::TensorMap& map, arch::BoxCorner corner, uint32_t address)
      : layout_(layout_of(map)), corner_(corner), place_(place_of(address)) {
    require_aligned(place_, 128);
    if (int64_t{corner.col} * layout_.element_bytes % vector_bytes != 0)
      report("a box begins at element %d of a row, which is not a whole vector", corner.col);
  }

  [[nodiscard]] bool rounds_to_tf32() const { return layout_.rounds_to_tf32; }
  [[nodiscard]] int bytes() const { return layout_.box[0] * layout_.box[1] * layout_.box[2] * layout_.element_bytes; }

  // Calls visit(its place, its global address, how many of its bytes lie in the tensor) for each vector.
  template <class Visit>
  void for_each_vector(const Visit& visit) const {
    const auto& [address, element_bytes, sizes, strides, box, rounds] = layout_;
    for (int i = 0; i < box[1] * box[2]; ++i) {
      const int64_t row = int64_t{corner_.row} + i % box[1];
      const int64_t plane = int64_t{corner_.plane} + i / box[1];
      const bool has_row = row >= 0 && row < sizes[1] && plane >= 0 && plane < sizes[2];
      for (int along = 0; along < box[0] * element_bytes; along += vector_bytes) {
        const int64_t byte = int64_t{corner_.col} * element_bytes + along;
        const int64_t inside =
            has_row && byte >= 0 ? clamp<int64_t>(sizes[0] * element_bytes - byte, 0, vector_bytes) : 0;
        const uintptr_t global = inside == 0 ? 0 : address + plane * strides[1] + row * strides[0] + byte;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        visit(swizzle(place_ + 128 * i + along), reinterpret_cast<char*>(global), inside);
      }
    }
  }

 private:
  TensorLayout layout_;
  arch::BoxCorner corner_;
  uint32_t place_;
};

// Rounds to nearest, ties to even.
constexpr uint32_t rounded_to_tf32(uint32_t bits) {
  return (bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FFFE000U : (bits + 0xFFFU + (bits >> 13U & 1U)) & ~0x1FFFU;
}

// Global memory too is read only when the box lands.
inline void load_box_to(uint32_t barrier, const Box& box) {
  constexpr const char* access = "a TMA load";
  if (mbarrier_at(barrier, access) == nullptr) return;
  SharedMemory& shared = block_at(barrier, access)->shared;
  box.for_each_vector([&](uint32_t place, const char* /*global*/, int64_t /*inside*/) { shared.begin_copy(place); });
  Cluster::current().later([barrier, box, &shared] {
    box.for_each_vector([&](uint32_t place, const char* global, int64_t inside) {
      uint32_t words[4] = {};
      if (inside > 0) std::memcpy(words, global, inside);
      for (int i = 0; i < 4 && box.rounds_to_tf32(); ++i) words[i] = rounded_to_tf32(words[i]);
      shared.end_copy(place, words);
    });
    update_mbarrier(barrier, 0, -box.bytes(), access);
  });
}

}  // namespace sim

namespace arch {

inline void write_map(TensorMap& to, const TensorMap& like, const void* matrix) {
  TensorLayout layout = sim::layout_of(like);
  layout.address = reinterpret_cast<uintptr_t>(matrix);
  if (const Status status = sim::encode_map(to, layout); !status.ok()) sim::report("%s", status.message());
}

// Each block's copy lands in its own time.
inline void load_box(uint32_t to, const TensorMap& map, BoxCorner at, uint32_t barrier, uint16_t blocks) {
  const sim::Box box(map, at, to);
  if (blocks == 0) sim::load_box_to(barrier, box);
  for (int rank = 0; rank < 16; ++rank) {
    if ((blocks >> rank & 1U) != 0) sim::load_box_to(address_in_block(barrier, rank), box);
  }
}

inline void copy_to_stage(uint32_t to, const void* from, bool wanted) {
  sim::require_aligned(to | (wanted ? reinterpret_cast<uintptr_t>(from) : 0), vector_bytes);
  sim::this_block->shared.begin_copy(sim::place_of(to));
  sim::this_thread->stage_copies.push_back({shared_pointer(to), wanted ? from : nullptr, vector_bytes});
}

inline void arrive_after_copies(uint32_t barrier) {
  constexpr const char* access = "an asynchronous copy";
  sim::mbarrier_at(barrier, access);
  sim::Cluster::current().later(
      [barrier, &shared = sim::this_block->shared, copies = std::exchange(sim::this_thread->stage_copies, {})] {
        constexpr char zeros[vector_bytes] = {};
        for (const sim::Copy& copy : copies)
          shared.end_copy(shared.place_at(copy.to), copy.from != nullptr ? copy.from : zeros);
        sim::update_mbarrier(barrier, 1, 0, access);
      });
}

// As on the GPU, the last vector of a row is stored whole.
inline void store_box(const TensorMap& map, BoxCorner at, uint32_t from) {
  sim::BoxStore store;
  sim::Box(map, at, from).for_each_vector([&](uint32_t place, char* global, int64_t /*inside*/) {
    store.reading.places.push_back(place);
    store.targets.push_back(global);
  });
  store.reading.begin(sim::this_block->shared);
  sim::this_thread->box_stores.add(std::move(store));
  sim::this_thread->box_stores.commit();
  ++sim::this_block->box_stores;
}

template <int InFlight>
void wait_for_box_stores() {
  if (!sim::this_thread->box_stores.has_older_than(InFlight)) return;
  sim::Cluster::current().wait_a_while();
  sim::this_thread->box_stores.finish_older_than(InFlight, [](const sim::BoxStore& store) {
    store.reading.end(sim::this_block->shared, "a TMA store from it");
    for (size_t i = 0; i < store.targets.size(); ++i) {
      if (store.targets[i] != nullptr)
        std::memcpy(store.targets[i], &store.reading.bytes[i * vector_bytes], vector_bytes);
    }
    --sim::this_block->box_stores;
  });
}

}  // namespace arch
}  // namespace tilegemm::detail
