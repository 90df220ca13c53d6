// Runs a list of products. The small ones share launches, and one that is large enough runs alone, on its best kernel.
#pragma once

#include "tilegemm/algorithm/list.cuh"
#include "tilegemm/core/listed_product.hpp"
#include "tilegemm/runtime/check.hpp"
#include "tilegemm/runtime/program.hpp"

namespace tilegemm::detail {

// A list has three tiles on the tensor cores, and one for GPUs whose FMAs are faster or all there is. Only 16-bit
// products are so bound by L2 that they need the large one.
enum ListTile { large_tile, medium_tile, small_tile, fma_tile };

constexpr Candidate list_candidate(ElementType in, ElementType out, ListTile tile) {
  const bool is_double = in == ElementType::f64;
  const int depth = is_double ? 16 : 32;
  const Policy medium = mma_tile({64, 64, depth}, is_16_bit(in) ? 4 : 3);
  const Policy policies[] = {is_16_bit(in) ? mma_tile({128, 128, depth}, 4, {16, 8}) : medium, medium,
                             mma_tile({32, 32, depth}, 4), simt_tile({64, 64, depth / 2}, {}, 2)};
  Candidate candidate = candidate_for(policies[tile], {.a = {in}, .b = {in}, .out = out}, false);
  candidate.spec.family = tile == fma_tile ? Family::list_simt : Family::list_mma;
  candidate.spec.yields_to_hopper = tile == fma_tile;
  candidate.kernel.shared_bytes = list_shared_bytes(candidate.spec.tile, in);
  return candidate;
}

constexpr KernelList list_kernels(ElementType in, ElementType out) {
  KernelList kernels;
  for (const ListTile tile : {large_tile, medium_tile, small_tile, fma_tile})
    kernels.add(list_candidate(in, out, tile).spec);
  return kernels;
}

inline Arguments arguments_of(const ProductList& list, int64_t index, const Options& options) {
  const ListedProduct& p = list.products[index];
  const auto view = [&](char name, const ListedMatrix& matrix, ElementType type, int64_t rows, int64_t cols) {
    ErasedView erased{name,
                      reinterpret_cast<uintptr_t>(matrix.data),
                      element_bytes(type),
                      matrix.layout,
                      Structure::dense,
                      {rows, cols, matrix.ld, p.batch_count}};
    erased.geometry.indirect = p.has_pointer_arrays;
    replace_unused_strides(erased);
    return erased;
  };
  return {view('A', p.a, list.in, p.m, p.k), view('B', p.b, list.in, p.k, p.n), view('C', p.c, list.out, p.m, p.n),
          with_factors(options, p.alpha, p.beta)};
}

// Whether check_arguments would certainly pass it. Those checks take the host longer than a small product takes the
// GPU.
inline bool is_plainly_valid(const ProductList& list, const ListedProduct& p) {
  const auto is_modest = [](int64_t size) { return size >= 1 && size <= 1 << 17; };
  if (!is_modest(p.m) || !is_modest(p.n) || !is_modest(p.k) || !is_modest(p.batch_count)) return false;
  bool is_valid = p.has_pointer_arrays || p.batch_count == 1;
  const auto span_of = [&](const ListedMatrix& matrix, ElementType type, int64_t rows, int64_t cols) {
    if (matrix.layout == Layout::col_major) swap_values(rows, cols);
    const auto begin = reinterpret_cast<uintptr_t>(matrix.data);
    const uintptr_t bytes = p.has_pointer_arrays ? bytes_of<void*> : element_bytes(type);
    is_valid &= is_modest(matrix.ld) && matrix.ld >= cols && begin != 0 && (begin & (bytes - 1)) == 0;
    return Array<uintptr_t, 2>{{begin, begin + bytes * rows * matrix.ld}};
  };
  const auto c = span_of(p.c, list.out, p.m, p.n);
  for (const auto& input : {span_of(p.a, list.in, p.m, p.k), span_of(p.b, list.in, p.k, p.n)})
    is_valid &= p.has_pointer_arrays || input[1] <= c[0] || c[1] <= input[0];
  return is_valid;
}

// Collects the products that take one of the tiles.
class ListLauncher {
 public:
  ListLauncher(const Candidate& candidate, SmLimit limit, Device& device, bool& has_launched)
      : candidate_(candidate), limit_(limit), device_(device), has_launched_(has_launched) {
    params_.count = params_.tiles_before[0] = 0;
  }

  void add(const ListedProduct& p) {
    const bool has_terms = rounded_to(candidate_.spec.signature.scalar(), p.alpha) != 0 && p.k > 0;
    if (!has_terms && p.beta == 1) return;
    // A column-major C is the transposed product.
    const bool turns = p.c.layout == Layout::col_major;
    const ListedMatrix& a = turns ? p.b : p.a;
    const ListedMatrix& b = turns ? p.a : p.b;
    const auto narrow = [](int64_t size) { return static_cast<int>(size); };
    // Adding -0 changes no number, but adding +0 would change -0.
    const double alpha = has_terms ? p.alpha : p.beta == 0 ? 0.0 : -0.0;
    const ListParams::Entry& entry = params_.entries[params_.count] = {{a.data, b.data, p.c.data},
                                                                       alpha,
                                                                       p.beta,
                                                                       {narrow(a.ld), narrow(b.ld), narrow(p.c.ld)},
                                                                       narrow(turns ? p.n : p.m),
                                                                       narrow(turns ? p.m : p.n),
                                                                       has_terms ? narrow(p.k) : 0,
                                                                       a.layout == p.c.layout,
                                                                       b.layout != p.c.layout,
                                                                       p.has_pointer_arrays};
    const Policy::Block& tile = candidate_.policy.block;
    const int before = params_.tiles_before[params_.count];
    params_.tiles_before[++params_.count] =
        before + ceil_div(entry.m, tile.m) * ceil_div(entry.n, tile.n) * narrow(p.batch_count);
    if (params_.count == ListParams::capacity) launch();
  }

  void launch() {
    if (params_.count == 0) return;
    params_.follows = has_launched_;
    has_launched_ = true;
    const KernelTraits& kernel = candidate_.kernel;
    device_.launch(candidate_.spec,
                   limit_.grid_for(params_.tiles_before[params_.count], kernel.threads, kernel.shared_bytes),
                   Params(params_));
    params_.count = 0;
  }

 private:
  const Candidate& candidate_;
  SmLimit limit_;
  Device& device_;
  bool& has_launched_;
  ListParams params_;
};

// The entries of C that tiles of this side would compute.
inline double padded_area(const ListedProduct& p, int side) {
  return real(round_up<int64_t>(p.m, side)) * real(round_up<int64_t>(p.n, side)) * real(p.batch_count);
}

// Whether its work would pay for a launch of its own, or its k is so long that it should be split.
inline bool runs_alone(const ListedProduct& p) {
  return padded_area(p, 32) * real(max<int64_t>(p.k, 32)) >= 0x1p31 || p.k > 16384 ||
         max(max(p.a.ld, p.b.ld), p.c.ld) > INT32_MAX;
}

// `multiply_alone` takes the index of a product. Nothing is launched unless all are valid.
inline Status run_list(const ProductList& list, const Options& options, Device& device,
                       FunctionRef<Status(int64_t)> multiply_alone) {
  TILEGEMM_TRY(refuse_invariance(options));
  TILEGEMM_TRY(check_options(options));
  for (int64_t i = 0; i < list.count; ++i) {
    if (is_plainly_valid(list, list.products[i])) continue;
    if (const Status status = check_arguments(arguments_of(list, i, options), false); !status.ok())
      return TILEGEMM_REFUSAL(invalid_argument, "in product %" PRId64 " of the list, %s", i, status.message());
  }
  const auto has_entries = [](const ListedProduct& p) { return p.m > 0 && p.n > 0 && p.batch_count > 0; };
  bool has_small_ones = false;
  for (int64_t i = 0; i < list.count; ++i) {
    if (!has_entries(list.products[i])) continue;
    if (runs_alone(list.products[i])) {
      TILEGEMM_TRY(multiply_alone(i));
    } else {
      has_small_ones = true;
    }
  }
  if (!has_small_ones) return {};

  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  const Candidate large = list_candidate(list.in, list.out, large_tile);
  const Candidate medium = list_candidate(list.in, list.out, medium_tile);
  const Candidate small = list_candidate(list.in, list.out, small_tile);
  const Candidate fmas = list_candidate(list.in, list.out, fma_tile);
  const bool takes_fmas =
      !facts.code.hopper_only && (!facts.code.includes(large.kernel.needs) ||
                                  facts.peak_rate(large.kernel.throughput) < facts.peak_rate(fmas.kernel.throughput));
  const SmLimit limit = sm_limit(options.max_sms, facts);
  bool has_launched = false;
  ListLauncher on_large(takes_fmas ? fmas : large, limit, device, has_launched);
  ListLauncher on_medium(medium, limit, device, has_launched);
  ListLauncher on_small(small, limit, device, has_launched);
  for (const ListedProduct* p = list.products; p < list.products + list.count; ++p) {
    if (!has_entries(*p) || runs_alone(*p)) continue;
    // A tile of half the side loads twice as much for each term, so it must save much.
    if (!takes_fmas && padded_area(*p, 32) < 0.7 * padded_area(*p, 64)) {
      on_small.add(*p);
    } else if (!takes_fmas && is_16_bit(list.in) && padded_area(*p, 64) < 0.6 * padded_area(*p, 128)) {
      on_medium.add(*p);
    } else {
      on_large.add(*p);
    }
  }
  on_large.launch();
  on_medium.launch();
  on_small.launch();
  return device.status();
}

}  // namespace tilegemm::detail
