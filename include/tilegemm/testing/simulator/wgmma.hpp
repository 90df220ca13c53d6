// The host's definition of wgmma, from its descriptors as the PTX manual gives them. An instruction reads its tiles
// when it starts, and checks them when it is waited for. Only then do its sums reach their registers.
#pragma once

#include "tilegemm/core/element_type.hpp"
#include "tilegemm/testing/simulator/memory.hpp"
#include "tilegemm/testing/simulator/tensor_core.hpp"

namespace tilegemm::detail {
namespace sim {

// 32 bytes along k of some lines in shared memory.
struct Tile {
  Elements elements;
  uint64_t descriptor = 0;
  bool transposed = false;  // a row of memory then has 64 lines, and not one

  // Finds each of the lines' vectors: two for a line, or if transposed 16 for each eight lines.
  TILEGEMM_INNER_LOOP void locate(int first_line, int lines, uint32_t* places) const {
    const uint32_t start = (descriptor & 0x3FFFU) * 16;
    const uint32_t leading = (descriptor >> 16U & 0x3FFFU) * 16;
    const uint32_t stride = (descriptor >> 32U & 0x3FFFU) * 16;
    for (int i = 0; i < 2 * lines; ++i) {
      const int line = first_line + (transposed ? i / 16 * 8 : i / 2);
      const uint32_t place =
          start + (transposed ? line / 64 * leading + i % 16 / 8 * stride + i % 8 * 128 + line % 64 * 2
                              : line / 8 * stride + line % 8 * 128 + i % 2 * vector_bytes);
      places[i] = swizzle(place);
    }
  }

  // Entry (line, k) goes to to[line * line_spacing + k * k_spacing].
  TILEGEMM_INNER_LOOP void decode_lines(const char* vectors, int lines, double* to, int line_spacing,
                                        int k_spacing) const {
    const int each = vector_bytes / elements.bytes;
    for (int i = 0; i < 2 * lines; ++i, vectors += vector_bytes) {
      const int line = transposed ? i / 16 * 8 : i / 2;
      const int k = transposed ? i % 16 : i % 2 * each;
      decode(elements, vectors, each, to + line * line_spacing + k * k_spacing, transposed ? line_spacing : k_spacing);
    }
  }
};

struct WgmmaLane {
  void* sums;
  Sums type;
  int width;
  bool accumulates;
  Tile a;
  Tile b;
  const void* a_registers = nullptr;  // in place of a's descriptor
};

inline Accumulators& take_accumulators(const auto& of_lane) {
  const WgmmaLane& first = of_lane(0);
  Accumulators& taken = this_warp->accumulators[first.sums];
  if (taken.in_flight++ > 0) {
    if (taken.width != first.width) report("wgmma instructions of two widths are in flight on the same accumulators");
    return taken;
  }
  if (!this_warp->has_wgmma_fence) report("a wgmma takes accumulators from their registers with no wgmma.fence");
  const size_t count = first.width / 2;
  taken.width = first.width;
  taken.values.resize(warp_size * count);
  for (int lane = 0; lane < warp_size; ++lane) {
    taken.registers[lane] = of_lane(lane).sums;
    std::memcpy(&taken.values[lane * count], taken.registers[lane], 4 * count);
    std::memset(taken.registers[lane], poison, 4 * count);
  }
  return taken;
}

inline void return_accumulators(Accumulators& taken) {
  if (--taken.in_flight > 0) return;
  const size_t count = taken.width / 2;
  const std::vector<uint32_t> untouched(count, UINT32_MAX);
  for (int lane = 0; lane < warp_size; ++lane) {
    if (std::memcmp(taken.registers[lane], untouched.data(), 4 * count) != 0)
      report("accumulators are written while a wgmma on them is in flight");
    std::memcpy(taken.registers[lane], &taken.values[lane * count], 4 * count);
  }
}

// A warp computes its own 16 of the warpgroup's rows.
inline void start_wgmma(WgmmaLane own) {
  as_a_warp(own, [&](const auto& of_lane) {
    for (int lane = 0; lane < warp_size; ++lane) {
      if (of_lane(lane).a.descriptor != own.a.descriptor || of_lane(lane).b.descriptor != own.b.descriptor)
        report("the lanes of a warp give wgmma different descriptors");
    }
    if (own.b.descriptor >> 62U != 1) report("a descriptor does not have the 128-byte swizzle");
    Wgmma wgmma{{}, &take_accumulators(of_lane)};
    Reading& reading = wgmma.reading;
    const int a_lines = own.a_registers == nullptr ? 16 : 0;
    reading.places.resize(size_t{2} * (a_lines + own.width));
    own.a.locate(this_thread->index / warp_size % 4 * 16, a_lines, reading.places.data());
    own.b.locate(0, own.width, reading.places.data() + 2 * a_lines);
    reading.begin(this_block->shared);
    if (fault.happened()) return;

    Operands& operands = scratch_operands();
    operands.n = own.width;
    operands.are_halves = own.b.elements.are_halves;
    operands.k = 32 / own.b.elements.bytes;
    own.a.decode_lines(reading.bytes.get(), a_lines, operands.a[0], Operands::max_k, 1);
    own.b.decode_lines(reading.bytes.get() + 32 * a_lines, own.width, operands.b[0], 1, Operands::max_n);
    std::vector<uint32_t>& values = wgmma.accumulators->values;
    if (!own.accumulates) std::memset(values.data(), 0, 4 * values.size());
    void* sums[warp_size];
    for (int lane = 0; lane < warp_size; ++lane) {
      sums[lane] = values.data() + lane * own.width / 2;
      if (a_lines == 0) decode_a(own.a.elements, of_lane(lane).a_registers, 4, lane, operands);
    }
    multiply(operands, own.type, sums);
    this_warp->wgmmas.add(std::move(wgmma));
  });
}

inline void wait_for_wgmmas(int in_flight) {
  as_a_warp(in_flight, [&](const auto& /*of_lane*/) {
    if (!this_warp->wgmmas.has_older_than(in_flight)) return;
    Cluster::current().wait_a_while();
    this_warp->wgmmas.finish_older_than(in_flight, [](const Wgmma& wgmma) {
      wgmma.reading.end(this_block->shared, "a wgmma that reads it");
      return_accumulators(*wgmma.accumulators);
    });
  });
}

}  // namespace sim

namespace arch {

template <class Wgmma, int N, bool TransposeA, bool TransposeB, bool Accumulate, class Sum, int Count>
void wgmma(Sum (&sums)[Count], uint64_t a, uint64_t b) {
  const sim::Elements elements = sim::elements_of<typename Wgmma::Element>();
  sim::start_wgmma({sums, sim::sums_of<Sum>, N, Accumulate, {elements, a, TransposeA}, {elements, b, TransposeB}});
}

template <bool TransposeB, bool Accumulate>
void wgmma(float (&sums)[64], const Array<uint32_t, 4>& a, uint64_t b) {
  const sim::Elements halves = sim::elements_of<__half>();
  sim::start_wgmma({sums, sim::Sums::floats, 128, Accumulate, {halves}, {halves, b, TransposeB}, &a});
}

template <class A, class B, bool Accumulate, class Sum, int Count>
void multiply_bytes(Array<Sum, Count>& sums, uint64_t a, uint64_t b) {
  sim::start_wgmma(
      {&sums, sim::sums_of<Sum>, 2 * Count, Accumulate, {sim::elements_of<A>(), a}, {sim::elements_of<B>(), b}});
}

template <class T, int N, bool Accumulate, int Count>
void multiply_registers(Array<float, Count>& sums, const Array<uint32_t, 4>& a, uint64_t b) {
  using A = std::conditional_t<sizeof(T) == 1, __nv_fp8_e4m3, T>;
  sim::start_wgmma({&sums, sim::Sums::floats, N, Accumulate, {sim::elements_of<A>()}, {sim::elements_of<T>(), b}, &a});
}

inline void begin_wgmma_group() {
  if (!sim::is_last_lane(nullptr)) return;
  sim::this_warp->has_wgmma_fence = true;
  sim::end_phase(sim::this_warp->barrier);
}

inline void commit_wgmma_group() {
  if (!sim::is_last_lane(nullptr)) return;
  sim::this_warp->wgmmas.commit();
  sim::this_warp->has_wgmma_fence = false;
  sim::end_phase(sim::this_warp->barrier);
}

template <int InFlight>
void wait_for_wgmma_groups() {
  sim::wait_for_wgmmas(InFlight);
}

}  // namespace arch
}  // namespace tilegemm::detail
