// Where a main loop sends its sums.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// A sink knows C's `rows` and `cols`, and writes nothing outside them. If it `reads()` memory, a team may `prefetch`
// that for a part of a work's tile. Unless it `stores` nothing, a team that has synchronised hands it a staging tile of
// a work's sums, each sum once; it applies alpha, beta and the epilogue, or keeps a slice's sums for adding up later.
// One that `is_mapped` writes a row-major matrix, which a kernel may instead write itself, through `apply_epilogue`.
template <class Sink>
concept IsSink =
    requires(const Sink& sink, const Work& work) {
      bool{Sink::is_mapped && sink.reads()};
      int{sink.c.rows + sink.c.cols};
      sink.template prefetch<Team<warp_size>>(work, /*rows=*/0, /*cols=*/0);
    } &&
    (!Sink::stores || requires(const Sink& sink, const Work& work, StagingTile<typename Sink::Scalar, 16, 32> staging) {
      sink.template store<Team<warp_size>>(work, staging, /*row=*/0, /*col=*/0);
    });

}  // namespace tilegemm::detail
