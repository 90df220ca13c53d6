// Typed calls from a host compiler, which reach the library through its C structs: each member of those, once.
#include <thread>
#include <tilegemm/solve.cuh>

#include "memory.hpp"

using namespace support;
namespace ep = tg::epilogue;
using bf16 = __nv_bfloat16;
using cf32 = std::complex<float>;
using std::tuple;

namespace {

constexpr int64_t m = 150;
constexpr int64_t n = 136;
constexpr int64_t k = 256;

}  // namespace

TEST_CASE("layouts, batches, masks and factors reach the library") {
  check_product([](SharedMemory& x) {
    return tuple{x.matrix<bf16>(m, k, 3), x.matrix<bf16>(n, k).transposed(), x.matrix<float>(n, m, 3).transposed(),
                 tg::Options{.alpha = -2, .beta = 0.5}};
  });
  check_product([](SharedMemory& x) {
    return tuple{x.matrix<double>(m, m).lower(tg::unit_diagonal), x.matrix<double>(m, m),
                 x.poisoned<double>(m, m).upper(tg::mirror_rest)};
  });
  check_product([](SharedMemory& x) {
    return tuple{tg::hermitian(x.matrix<cf32>(m, m).upper()), x.matrix<cf32>(m, n).conjugated(), x.matrix<cf32>(m, n),
                 tg::Options{.alpha_imag = 2, .beta_imag = -1},
                 ep::chain(ep::add(x.matrix<cf32>(m, n), cf32(0, 1)), ep::reduce_cols(ep::Sum{}, x.numbers<cf32>(n)))};
  });
  check_product([](SharedMemory& x) {
    float* const a = x.numbers<float>(2 * m * k);
    const auto pointers = tg::pointer_array(x.array<float*>(2, [&](int64_t i) { return i == 0 ? a + m * k : a; }), 2);
    return tuple{tg::row_major(pointers, m, k).block(1, 2, 7, 9), x.matrix<float>(9, n), x.poisoned<float>(7, n, 2)};
  });
}

TEST_CASE("each shipped functor reaches the library") {
  check_product(
      [](SharedMemory& x) {
        return tuple{
            x.matrix<bf16>(m, k, 2), x.matrix<bf16>(k, n), x.poisoned<float>(m, n, 2), tg::Options{},
            ep::chain(ep::row_bias(x.numbers<bf16>(2 * m), m), ep::col_scale(x.numbers<float>(n)), ep::Gelu{},
                      ep::add(x.matrix<float>(m, n, 2), -3), ep::Clamp{-1, 2}, ep::row_scale(x.numbers<__half>(m)),
                      ep::Silu{}, ep::col_bias(x.numbers<double>(n)), ep::GeluTanh{}, ep::scale(x.numbers<float>(1)),
                      ep::add(x.matrix<bf16>(n, m).transposed().lower(), x.numbers<float>(1)), ep::Relu{})};
      },
      1e-5);
}

TEST_CASE("pairs, stores and reductions reach the library") {
  check_product(
      [](SharedMemory& x) {
        return tuple{
            x.matrix<bf16>(m, k), tg::interleaved(x.matrix<bf16>(n, k).transposed(), x.matrix<bf16>(n, k).transposed()),
            x.poisoned<float>(m, n), tg::Options{},
            ep::chain(ep::store(x.poisoned<bf16>(m, 2 * n)), ep::reduce_rows(ep::ArgMax{}, x.numbers<int64_t>(m)),
                      ep::SwiGlu{}, ep::reduce_cols(ep::LogSumExp{}, x.numbers<float>(n)))};
      },
      1e-5);
  check_product(
      [](SharedMemory& x) {
        return tuple{x.matrix<double>(m, k, 2), x.matrix<double>(k, n), tg::discard(m, n / 2).batched(2, 0),
                     tg::Options{},
                     ep::chain(ep::reduce_all(ep::ArgMin{}, x.numbers<int64_t>(6), 3),
                               ep::reduce_rows(ep::SumOfSquares{}, x.numbers<double>(2 * m)), ep::GeGlu{},
                               ep::reduce_cols(ep::Max{}, x.numbers<double>(n)),
                               ep::reduce_all(ep::AbsMax{}, x.numbers<double>(2)))};
      },
      1e-12);
}

TEST_CASE("groups, gathers and scales reach the library") {
  check_product([](SharedMemory& x) {
    const auto groups = tg::groups(x.array<int32_t>(3, [](int64_t i) { return 40 * (i + 1); }), 3);
    const int64_t* const index = x.array<int64_t>(m, [](int64_t i) { return (7 * i + m) % m; });
    return tuple{x.matrix<bf16>(m, k).gathered(index, m).grouped(groups), x.matrix<bf16>(k, n, 3),
                 x.matrix<float>(m, n).gathered(index, m).grouped(groups), tg::Options{.beta = 2}};
  });
  check_product([](SharedMemory& x) {
    const auto weights =
        tg::scaled<1, 64>(x.matrix<tg::u4>(n, k), x.matrix<__half>(n, k / 64), x.matrix<__half>(n, k / 64));
    return tuple{x.matrix<__half>(3, k), weights.transposed(), x.poisoned<float>(3, n)};
  });
  check_product([](SharedMemory& x) {
    return tuple{x.matrix<__nv_fp8_e4m3>(m, k), x.matrix<__nv_fp8_e4m3>(n, k).transposed(),
                 tg::autoscaled<1, 128>(x.matrix<int8_t>(m, n), x.poisoned<float>(m, 2))};
  });
}

TEST_CASE("quantize reaches the library") {
  const auto arguments = [](SharedMemory& x) {
    return tuple{x.matrix<bf16>(m, k), tg::autoscaled<1, 32>(x.matrix<tg::s4>(m, k), x.poisoned<float>(m, k / 32))};
  };
  check_same(
      [&](SharedMemory& x) {
        return std::apply([](const auto&... all) { return tg::quantize(all...); }, arguments(x));
      },
      [&](SharedMemory& x) {
        return std::apply([](const auto&... all) { return tg::testing::reference_quantize(all...); }, arguments(x));
      });
}

TEST_CASE("a plan names its policy and its workspace, which is enough") {
  SharedMemory x;
  const auto a = x.matrix<float>(16, 1 << 16);
  const auto c = x.poisoned<float>(16, 16);
  const tg::Plan plan = tg::plan(a, a.transposed(), c);
  require_ok(plan.status);
  CHECK(plan.workspace_bytes > 0);
  CHECK(plan.describe().find(tg::to_string(plan.policy)) != std::string::npos);
  const tg::Workspace workspace(x.numbers<int8_t>(static_cast<int64_t>(plan.workspace_bytes)), plan.workspace_bytes);
  CHECK(tg::plan(a, a.transposed(), c, {.workspace = workspace}).policy == plan.policy);
  CHECK(tg::plan(a, a.transposed(), c, {.workspace = {nullptr, 0}}).workspace_bytes == 0);
  require_ok(tg::plan_solve(c.lower(), a).status);
  require_ok(tg::release_scratch());
}

TEST_CASE("threads may all make their first call at once, even into a graph") {
  constexpr int count = 8;
  const auto multiply = [](SharedMemory& x, bool on_gpu) {
    const auto a = x.matrix<__half>(k, m).transposed();
    const auto b = x.matrix<__half>(k, n);
    const auto c = x.poisoned<float>(m, count * n);
    const auto part = [&](int i) { return c.block(0, i * n, m, n); };
    std::vector<tg::Status> statuses(count);
    const auto work = [&](int i) {
      cudaStream_t stream = nullptr;
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t ready = nullptr;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
      statuses[i] = tg::gemm(a, b, part(i), {.alpha = 1.0 * i, .stream = stream});
      cudaStreamEndCapture(stream, &graph);
      cudaGraphInstantiate(&ready, graph, 0);
      cudaGraphLaunch(ready, stream);
      cudaStreamSynchronize(stream);
    };
    std::vector<std::jthread> threads;
    for (int i = 0; i < count; ++i) {
      if (on_gpu) threads.emplace_back(work, i);
      if (!on_gpu) statuses[i] = tg::testing::reference(a, b, part(i), {.alpha = 1.0 * i});
    }
    threads.clear();
    for (const tg::Status& status : statuses) TILEGEMM_TRY(status);
    return tg::Status{};
  };
  check_same([&](SharedMemory& x) { return multiply(x, true); }, [&](SharedMemory& x) { return multiply(x, false); });
}

TEST_CASE("scratch memory comes from the caller's allocator, and a call tries less if that has no room") {
  struct Arena {
    int8_t* memory;
    size_t room;
    int asked = 0;
    int held = 0;
  };
  constexpr int depth = 1 << 16;
  SharedMemory x;
  const auto a = x.matrix<float>(16, depth);
  const tilegemm_matrix left = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, a.data(), 16, depth, a.ld());
  const tilegemm_matrix right = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_COL_MAJOR, a.data(), depth, 16, a.ld());
  const auto expected = x.poisoned<float>(16, 16);
  require_ok(tg::testing::reference(a, a.transposed(), expected));
  for (const size_t room : {size_t{1} << 22U, size_t{0}}) {
    // The address is odd, as an allocator's may be.
    Arena arena{x.numbers<int8_t>(1 << 23) + 1, room};
    const auto allocate = [](void* context, size_t bytes) -> void* {
      Arena& own = *static_cast<Arena*>(context);
      ++own.asked;
      if (bytes > own.room) return nullptr;
      ++own.held;
      return own.memory;
    };
    const tilegemm_allocator allocator{allocate, [](void* context, void*) { --static_cast<Arena*>(context)->held; },
                                       &arena};
    const auto c = x.poisoned<float>(16, 16);
    const tilegemm_matrix result = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, c.data(), 16, 16, c.ld());
    tilegemm_options options = tilegemm_default_options();
    options.allocator = &allocator;
    REQUIRE(tilegemm_gemm(&left, &right, &result, &options).code == TILEGEMM_OK);
    require(cudaDeviceSynchronize());
    CHECK((arena.asked > 0 && arena.held == 0));
    for (int i = 0; i < 16; ++i)
      CHECK(std::equal(c.data() + i * c.ld(), c.data() + i * c.ld() + 16, expected.data() + i * expected.ld()));
  }
}
