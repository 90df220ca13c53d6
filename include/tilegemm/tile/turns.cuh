// How consumers take turns at the tensor cores, so that some multiply while the others run their epilogue.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// All consumers multiply at once.
struct NoTurns {
  TILEGEMM_DEVICE NoTurns(char* /*shared*/, int /*warp*/) {}

  // Called once for each tile. Returns whether the tile is this warp's, which may then begin.
  static TILEGEMM_DEVICE bool take(Ring& /*stages*/, int /*steps*/) { return true; }
  // Called once the warp has started its last step.
  static TILEGEMM_DEVICE void after_steps(const Ring& /*stages*/, bool /*fetches*/) {}
  static TILEGEMM_DEVICE void after_store(const Ring& /*stages*/) {}
  // Called at the kernel's end, so that no barrier is left half full.
  static TILEGEMM_DEVICE void close(Ring& /*stages*/) {}
};

// Two warpgroups, each of which waits at its own barrier for the other to pass it the turn.
class Baton {
 public:
  TILEGEMM_DEVICE explicit Baton(int warp) : group_(warp / 4) {
    if (group_ == 1) arch::pass_group<threads>(block_product_barriers);
  }

  [[nodiscard]] TILEGEMM_DEVICE int group() const { return group_; }
  [[nodiscard]] TILEGEMM_DEVICE bool is_held() const { return is_held_; }

  TILEGEMM_DEVICE void wait() {
    arch::sync_group<threads>(block_product_barriers + group_);
    is_held_ = true;
  }

  TILEGEMM_DEVICE void pass() {
    if (is_held_) arch::pass_group<threads>(block_product_barriers + 1 - group_);
    is_held_ = false;
  }

 private:
  static constexpr int threads = 2 * arch::warpgroup_size;

  int group_;
  bool is_held_ = false;
};

// Two warpgroups share each tile. If the stages hold a whole tile, one can stay a tile ahead of the other.
class Stagger {
 public:
  TILEGEMM_DEVICE Stagger(char* /*shared*/, int warp) : baton_(warp) {}

  TILEGEMM_DEVICE bool take(Ring& stages, int steps) {
    if (steps > 0 && steps <= stages.slots()) baton_.wait();
    return true;
  }

  TILEGEMM_DEVICE void after_steps(const Ring& /*stages*/, bool /*fetches*/) { baton_.pass(); }
  static TILEGEMM_DEVICE void after_store(const Ring& /*stages*/) {}

  TILEGEMM_DEVICE void close(Ring& /*stages*/) {
    if (baton_.group() == 0) baton_.wait();
  }

 private:
  Baton baton_;
};

// Two warpgroups have every other tile. They share the ring of stages, so the place in it goes with the turn.
class PingPong {
 public:
  // Each warp has a word of shared memory. The baton orders its uses, but racecheck follows them only if they are
  // atomic.
  TILEGEMM_DEVICE PingPong(char* shared, int warp) : place_(reinterpret_cast<int*>(shared) + warp), baton_(warp) {
    if (baton_.group() == 0 && arch::is_elected()) arch::atomic_store(place_, 0);
  }

  TILEGEMM_DEVICE bool take(Ring& stages, int /*steps*/) {
    last_group_ ^= 1;
    if (last_group_ != baton_.group()) return false;
    baton_.wait();
    stages.move_to(arch::uniform(arch::atomic_add(place_, 0)));
    return true;
  }

  // What a sink fetches comes through the stages too.
  TILEGEMM_DEVICE void after_steps(const Ring& stages, bool fetches) {
    if (!fetches) after_store(stages);
  }

  TILEGEMM_DEVICE void after_store(const Ring& stages) {
    if (baton_.is_held() && arch::is_elected())
      arch::atomic_store(place_ + (baton_.group() == 0 ? 4 : -4), stages.place());
    baton_.pass();
  }

  TILEGEMM_DEVICE void close(Ring& stages) { take(stages, 0); }

 private:
  int* place_;
  Baton baton_;
  int last_group_ = 1;
};

}  // namespace tilegemm::detail
