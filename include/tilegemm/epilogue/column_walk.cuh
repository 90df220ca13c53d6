// One thread's walk down a column of vectors in a Rows x Cols array, and then down another if the team is too narrow.
#pragma once

#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <class Team, int Rows, int Cols, int Width, int MaxGroup = 4>
struct ColumnWalk {
  static constexpr int lanes = min(Cols / Width, Team::size);
  static constexpr int row_step = Team::size / lanes;
  // Rows are taken a group at a time, so that their latencies overlap.
  static constexpr int group = Rows % row_step == 0 ? gcd(Rows / row_step, MaxGroup) : 1;

  template <class Visit>
  static TILEGEMM_DEVICE void for_each_column(int cols, const Visit& visit) {
    const unsigned member = Team::member_afresh();
    if (Team::size % lanes != 0 && member >= lanes * row_step) return;
    TILEGEMM_NO_UNROLL
    for (int col = static_cast<int>(member % lanes) * Width; col < cols; col += lanes * Width) {
      visit(static_cast<int>(member / lanes), col);
      if constexpr (lanes * Width == Cols) break;
    }
  }
};

}  // namespace tilegemm::detail
