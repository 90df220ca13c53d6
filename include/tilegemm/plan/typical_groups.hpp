// The host does not know a product's groups, so it plans for a batch that takes about as long as typical ones.
#pragma once

#include <cmath>

#include "tilegemm/core/policy.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

// A group wastes half a tile on average, or most of one if it is small. A tile's side of 0 asks for the size that most
// groups fit.
TILEGEMM_OUTLINE inline Request with_typical_groups(Request request, const Policy::Block& tile) {
  Shape& shape = request.shape;
  if (shape.cut == Cut::none) return request;
  int& size = shape.cut == Cut::m ? shape.m : shape.cut == Cut::n ? shape.n : shape.k;
  const int side = shape.cut == Cut::m ? tile.m : shape.cut == Cut::n ? tile.n : tile.k;
  const int groups = cuts_c(shape.cut) ? min(shape.batches, size) : shape.batches;
  const double mean = 1.0 * size / groups;
  const double most = min<double>(size, 4 * mean);
  if (shape.cut == Cut::k) {
    size = static_cast<int>(min<double>(size, mean + side / 2.0));
  } else if (side == 0 || most <= side) {
    size = static_cast<int>(most);
    shape.batches = groups;
  } else {
    const double tiles = groups == 1 ? std::ceil(mean / side) : mean / side + (1 + std::exp(-2 * mean / side)) / 2;
    size = static_cast<int>(min<double>(std::round(tiles) * side, INT32_MAX));
    shape.batches = static_cast<int>(min<double>(std::round(groups * tiles / std::round(tiles)), INT32_MAX));
  }
  request.a.shared &= shape.cut == Cut::n;
  request.b.shared &= shape.cut == Cut::m;
  shape.cut = Cut::none;
  return request;
}

}  // namespace tilegemm::detail
