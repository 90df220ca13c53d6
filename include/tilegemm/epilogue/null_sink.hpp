// A sink that stores nothing, for a block product that puts its sums away itself.
#pragma once

#include "tilegemm/epilogue/operands.cuh"
#include "tilegemm/epilogue/tma_sink.hpp"

namespace tilegemm::detail {

struct NullSink {
  using Out = float;
  using Scalar = float;
  using Operands = EpilogueOperands<epilogue::Identity, Out>;
  static constexpr bool stores = false;
  static constexpr bool is_mapped = false;

  struct {
    int rows;
    int cols;
  } c;

  static TILEGEMM_DEVICE bool reads() { return false; }

  template <class Team>
  static TILEGEMM_DEVICE void prefetch(const Work& /*work*/, int /*rows*/, int /*cols*/) {}
};

// Stands in for TmaWriter.
struct NullWriter {
  struct Target {};

  TILEGEMM_DEVICE NullWriter(char* /*staging*/, int /*warp*/) {}

  static TILEGEMM_DEVICE Target target_of(const auto&... /*all*/) { return {}; }
  static TILEGEMM_DEVICE void store(const auto&... /*all*/) {}
  static TILEGEMM_DEVICE void send_held(const TmaSink<NullSink>& /*output*/) {}
  static TILEGEMM_DEVICE void close(const TmaSink<NullSink>& /*output*/) {}
};

}  // namespace tilegemm::detail
