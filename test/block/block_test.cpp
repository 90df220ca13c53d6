// Kernels that a user might write on BlockGemm, in the simulator and on the GPU.
#include <tilegemm/device.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/elements.hpp"
#include "support/header_only.hpp"

using namespace support;
namespace arch = tg::detail::arch;
using tg::detail::ceil_div;

namespace {

// nvcc cannot launch a kernel whose name holds a struct's value.
template <tg::Policy P>
struct Constant {
  static constexpr tg::Policy value = P;
};

// How the inputs reach the product. A chained one is then multiplied by the identity on both sides.
enum Route { views, shared_a, shared_b, shared_both, chained };

template <class Policy, class In, class Out, Form F, Route R>
struct UserKernel {
  using Gemm = tg::device::BlockGemm<Policy::value, In, layout_of(F, 0), layout_of(F, 1)>;
  static constexpr int depth = 2 * Policy::value.block.k;

  struct Params {
    tg::View<const In, layout_of(F, 0)> a;
    tg::View<const In, layout_of(F, 1)> b;
    tg::View<Out, layout_of(F, 2)> c;
    Probe probe;
    Matrix matrix;  // C again
  };

  struct Storage {
    typename Gemm::TempStorage temp;
    typename Gemm::template SharedA<R == chained ? Gemm::cols : depth> a;
    typename Gemm::template SharedB<R == chained ? Gemm::cols : depth> b;
  };

  static constexpr tg::detail::Target needs{75};
  static constexpr int threads = Gemm::threads;
  static constexpr int blocks_per_sm = 1;

  static TILEGEMM_DEVICE void run(const Params& p, char* shared) {
    Storage& storage = *reinterpret_cast<Storage*>(shared);
    // One more column of tiles than C has.
    const int64_t across = ceil_div<int64_t>(p.c.cols(), Gemm::cols) + 1;
    const auto down = ceil_div<int64_t>(p.c.rows(), Gemm::rows);
    for (int64_t i = arch::block_index(); i < across * down * p.c.batch_count(); i += arch::block_count()) {
      const tg::Coord corner{i / across % down * Gemm::rows, i % across * Gemm::cols, i / across / down};
      Gemm gemm(p.c.rows(), p.c.cols(), corner);
      accumulate(gemm, p, corner, storage);
      if constexpr (R == chained) {
        static_assert(Gemm::rows == Gemm::cols);
        gemm = times_identity(times_identity(gemm, p, corner, storage.a, storage.b, storage), p, corner, storage.b,
                              storage.a, storage);
      }
      gemm.apply(p.probe);
      if constexpr (R == shared_b) {
        gemm.for_each([&](auto x, tg::Coord at) { set(p.matrix, p.matrix.index(at.batch, at.row, at.col), x); });
      } else {
        gemm.store(p.c);
      }
    }
  }

 private:
  static TILEGEMM_DEVICE void accumulate(Gemm& gemm, const Params& p, tg::Coord corner, Storage& storage) {
    if constexpr (R == views || R == chained) {
      gemm.accumulate(p.a, p.b, storage.temp);
    } else {
      for (int64_t k = 0; k < p.a.cols(); k += depth) {
        const auto count = tg::detail::min<int64_t>(depth, p.a.cols() - k);
        if constexpr (R != shared_b) Gemm::load(storage.a, p.a, {corner.row, k, corner.batch});
        if constexpr (R != shared_a) Gemm::load(storage.b, p.b, {k, corner.col, corner.batch});
        Gemm::prefetch(storage.a, p.a, {corner.row, k + depth, corner.batch});
        if constexpr (R == shared_a) gemm.accumulate(storage.a, p.b.block(k, 0, count, p.b.cols()), storage.temp);
        if constexpr (R == shared_b) gemm.accumulate(p.a.block(0, k, p.a.rows(), count), storage.b, storage.temp);
        if constexpr (R == shared_both) gemm.accumulate(storage.a, storage.b);
      }
    }
  }

  static TILEGEMM_DEVICE Gemm times_identity(Gemm first, const Params& p, tg::Coord corner, auto& product,
                                             auto& identity, Storage& storage) {
    first.store(product);
    for (int i = arch::thread_index(); i < Gemm::rows * Gemm::cols; i += threads)
      identity(i / Gemm::cols, i % Gemm::cols) =
          tg::detail::convert<In>(i / Gemm::cols == i % Gemm::cols ? 1.0F : 0.0F);
    Gemm second(p.c.rows(), p.c.cols(), corner);
    second.accumulate(storage.a, storage.b);
    return second;
  }
};

template <class Kernel>
tg::Status launch(const typename Kernel::Params& params, int threads = Kernel::threads) {
  return support::launch<Kernel>({3, threads, false, sizeof(typename Kernel::Storage)}, params);
}

template <tg::Policy P, class In, Form F, Route R, class Out = In>
void check_random_products() {
  using V = Views<In, Out, F>;
  using Kernel = UserKernel<Constant<P>, In, Out, F, R>;
  const Runner runner{blank_product(element_of<In>, element_of<Out>, F, P.math), F, false, P};
#ifdef __CUDACC__
  const Product small = runner.product({16, 16, 4});
  if (const tg::Status status = tg::plan<P>(V::a(small), V::b(small), V::c(small)).status; !status.ok())
    return skip_kernel(status.message());
#endif
  Random random(F + R);
  for (int i = 0; i < (on_gpu() ? 100 : 16); ++i) {
    // The first has a whole tile, ragged ones, and more steps than stages.
    const Sizes sizes = i == 0 ? Sizes{P.block.m + 3, P.block.n, 5 * P.block.k + 1}
                               : random_sizes(runner, random, on_gpu() ? 1e8 : 4e5);
    Product product = random_product(runner, sizes, random);
    product.options = {};
    // A chain rounds its sums to the inputs' type.
    if (R == chained) product.integers = true;
    Trial trial(product);
    const Product& p = trial.product();
    INFO(describe(p));
    const tg::Status status = launch<Kernel>({V::a(p), V::b(p), V::c(p), p.probe, p.c});
    REQUIRE((status.ok() ? trial.faults() : status.message()) == "");
  }
}

constexpr tg::Policy odd{.engine = simt, .block = {21, 15, 6}, .threads = {7, 5}, .stages = 1};
constexpr tg::Policy square{.engine = simt, .block = {16, 16, 8}, .threads = {4, 8}};
constexpr tg::Policy warps{.engine = mma, .block = {32, 64, 16}, .threads = {8, 8}};
constexpr tg::Policy warp{.engine = mma, .block = {32, 32, 16}, .threads = {8, 4}, .stages = 2};

}  // namespace

TEST_CASE("BlockGemm multiplies on simt", "[block][sanitize]") {
  check_random_products<odd, float, "NNT ddd+"_form, shared_a>();
  check_random_products<square, double, "TTN"_form, chained>();
}

TEST_CASE("BlockGemm multiplies on mma", "[block][sanitize]") {
  check_random_products<warps, bf16, "NNN ddd+"_form, shared_b>();
  check_random_products<warp, float, "NTN"_form, chained>();
  check_random_products<warps, f16, "TTN"_form, shared_both>();
}

TEST_CASE("BlockGemm multiplies on wgmma", "[block][sanitize]") {
  check_random_products<tg::Policy{.engine = wgmma, .block = {128, 72, 64}, .stages = 4}, bf16, "TNN ddd+"_form, views,
                        float>();
  check_random_products<tg::Policy{.engine = wgmma, .block = {128, 128, 64}, .threads = {32, 8}, .stages = 2}, f16,
                        "NTN"_form, shared_a>();
  check_random_products<tg::Policy{.engine = wgmma, .block = {64, 64, 64}, .stages = 3}, bf16, "NNN"_form, chained>();
}

// On a GPU these would end the process's context.
#ifndef __CUDACC__
TEST_CASE("BlockGemm ends a kernel that has bad arguments, and writes nothing", "[block]") {
  using Kernel = UserKernel<Constant<square>, double, double, "TTN"_form, chained>;
  const std::vector<double> ones(64, 1);
  std::vector<double> out(128, -1);
  const auto x = tg::col_major(ones.data(), 8, 8);
  const auto y = tg::row_major(out.data(), 8, 8);
  const auto refuses = [&](const Kernel::Params& params, const char* words, int threads = Kernel::threads) {
    const std::string message = launch<Kernel>(params, threads).message();
    INFO(message);
    CHECK(message.find(words) != std::string::npos);
    CHECK(out == std::vector<double>(128, -1));
  };
  refuses({x, x.block(0, 0, 7, 8), y}, "the inner sizes differ");
  refuses({x.block(0, 0, 7, 8), x, y}, "A must have the product's rows");
  refuses({x.block(0, 1, 8, 8), x, y}, "does not fit its matrix");
  refuses({tg::col_major(ones.data(), 8, -1), x, y}, "negative");
  refuses({x, tg::col_major(ones.data(), 8, 8, 7), y}, "leading dimension is too short");
  refuses({x, x, tg::row_major<double>(nullptr, 8, 8)}, "null or misaligned");
  refuses({x.batched(0, 0), x, y}, "does not have the tile's batch");
  refuses({x, x, y}, "blockDim.x must be", 64);
  CHECK(launch<Kernel>({x, x, y}).ok());
  CHECK((out[63] == 8 && out[64] == -1));
}
#endif
