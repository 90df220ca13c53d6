// The planner's choices, for GPUs that are described here rather than present.
#include <span>
#include <tilegemm/solve.cuh>
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;
using namespace tilegemm::detail;
using enum tg::Engine;
using enum tg::Math;
using bf16 = __nv_bfloat16;

namespace {

constexpr int kib = 1024;
constexpr DeviceFacts h100{.code = {90, true}};
constexpr DeviceFacts t4{75, 40, 64 * kib, 64 * kib, 200, {75}, false};
constexpr DeviceFacts a100{80, 108, 163 * kib, 164 * kib, 1400, {80}};
constexpr DeviceFacts l40s{89, 142, 99 * kib, 100 * kib, 340, {89}, false};
constexpr DeviceFacts b200{100, 148, 227 * kib, 228 * kib, 4000, {100}};

constexpr DeviceFacts geforce(int sm, int multiprocessors, double bytes_per_clock) {
  DeviceFacts facts{sm, multiprocessors, 99 * kib, 100 * kib, bytes_per_clock, {sm}, false};
  facts.is_geforce = true;
  return facts;
}

constexpr DeviceFacts rtx3090 = geforce(86, 82, 550);
constexpr DeviceFacts rtx4090 = geforce(89, 128, 400);
constexpr DeviceFacts rtx5090 = geforce(120, 170, 740);

template <class T, class Selector = Automatic<native>>
tg::Plan plan_on(const DeviceFacts& facts, Sizes s, const tg::Options& options = {}) {
  const auto matrix = [&](int64_t rows, int64_t cols) {
    return tg::row_major<T>(nullptr, rows, cols).batched(s.batches, rows * cols);
  };
  Simulator::facts() = facts;
  const tg::Plan plan = call<Selector, Simulator, Purpose::plan>(matrix(s.m, s.k), matrix(s.k, s.n), matrix(s.m, s.n),
                                                                 options, tg::epilogue::Identity{});
  Simulator::facts() = {};
  return plan;
}

template <class C, class Epilogue>
tg::Policy policy_with(const C& c, int64_t k, const Epilogue& functor) {
  Simulator::facts() = h100;
  const tg::Plan plan = call<Automatic<native>, Simulator, Purpose::plan>(
      tg::row_major<bf16>(nullptr, c.rows(), k), tg::col_major<bf16>(nullptr, k, c.cols()), c, {}, functor);
  Simulator::facts() = {};
  return plan.policy;
}

bool says(const tg::Plan& plan, const char* words) { return plan.describe().find(words) != std::string::npos; }

bool uses_fmas(const tg::Plan& plan) {
  return plan.decision.choice.best.candidate.kernel.throughput.unit == Unit::fp32;
}

// As if the plan's policy had been pasted into the call.
bool is_pinned_by_its_policy(const tg::Plan& plan) {
  const Candidate& chosen = plan.decision.choice.best.candidate;
  const Candidate pasted{plan.policy, chosen.kernel, chosen.method, 0};
  tg::Plan pinned = plan;
  decide(pinned, {&pasted, 1, follow_policy, plan.decision.candidates.wanted});
  // The description has the policy, the schedule, the pieces and the workspace.
  return plan.describe().starts_with(pinned.describe());
}

constexpr Sizes large{4096, 4096, 4096};
constexpr Sizes odd{8205, 5921, 2949};
constexpr tg::Options no_workspace{.workspace = {nullptr, 0}};

}  // namespace

TEST_CASE("each GPU gets its own best engine") {
  CHECK(plan_on<float>(h100, large).policy.engine == mma);
  CHECK(plan_on<bf16>(h100, large).policy.engine == wgmma);
  CHECK(plan_on<double>(a100, large).policy.engine == mma);
  CHECK(plan_on<__half>(t4, large).policy.engine == mma);
  CHECK(plan_on<bf16>(t4, large).policy.engine == simt);
  for (const DeviceFacts& consumer : {rtx3090, rtx4090, rtx5090}) {
    CHECK(plan_on<float>(consumer, large).policy.engine == simt);
    CHECK(uses_fmas(plan_on<float>(consumer, {32768, 32768, 32})));
    CHECK(plan_on<bf16>(consumer, large).policy.engine == mma);
    CHECK(plan_on<float, Automatic<tf32>>(consumer, large).policy.math == tf32);
  }
}

TEST_CASE("every plan fits its GPU, its workspace and max_sms, and its policy pins it") {
  Random random(7);
  for (const DeviceFacts& facts : {h100, t4, a100, rtx3090, rtx4090, rtx5090}) {
    for (int i = 0; i < 150; ++i) {
      const Sizes sizes{random.log_uniform(1, 50000), random.log_uniform(1, 50000), random.log_uniform(1, 50000),
                        random.pick({1, 1, 300})};
      tg::Options options{.max_sms = random.pick({0, 0, 1, 7})};
      if (random.one_in(2)) options.workspace = {nullptr, random.log_uniform(1, 1 << 30)};
      for (const tg::Plan& plan : {plan_on<float>(facts, sizes, options), plan_on<double>(facts, sizes, options),
                                   plan_on<bf16>(facts, sizes, options), plan_on<__half>(facts, sizes, options),
                                   plan_on<float, Automatic<tf32>>(facts, sizes, options),
                                   plan_on<float, Automatic<emulated>>(facts, sizes, options)}) {
        const Candidate& chosen = plan.decision.choice.best.candidate;
        const bool fits = plan.status.ok() && chosen.kernel.shared_bytes <= facts.shared_bytes_per_block &&
                          facts.code.includes(chosen.kernel.needs) &&
                          std::cmp_less_equal(plan.workspace_bytes,
                                              options.workspace.given() ? options.workspace.bytes() : 1 << 30) &&
                          (options.max_sms == 0 || blocks_for(chosen, plan.decision.schedule) <= options.max_sms);
        if (!fits || !is_pinned_by_its_policy(plan)) FAIL("sm_" << facts.sm << ": " << plan.describe());
      }
    }
  }
  SUCCEED();
}

TEST_CASE("shapes get the kernels that were made for them") {
  CHECK(plan_on<float>(h100, {32768, 32768, 32}).policy.engine == small_k);
  CHECK(plan_on<float>(h100, {32, 32, 4194304}).policy.split_k >= 132);
  const tg::Plan deep = plan_on<bf16>(h100, {256, 256, 524288});
  CHECK(blocks_for(deep.decision.choice.best.candidate, deep.decision.schedule) >= 120);
  CHECK(plan_on<float>(h100, {2048, 1, 524288}).policy.block.n <= 8);
  CHECK(plan_on<float>(h100, {16384, 1, 16384}).policy.block.n <= 8);
  CHECK(plan_on<bf16>(h100, {1, 1, 16777216}).policy.engine == gemv);
  CHECK(plan_on<float>(h100, {1, 1, 16777216}).policy.split_k >= 132);
  CHECK(plan_on<bf16>(h100, {1024, 1024, 1024}).policy.lean);
  CHECK(!plan_on<bf16>(h100, large).policy.lean);
  CHECK(plan_on<float>(h100, {4194304, 3, 5}).policy.engine == panel);
  CHECK(plan_on<bf16>(h100, {4096, 1152, 4304}).decision.schedule.tiles() <= 132);
  CHECK(plan_on<float>(h100, {16, 16, 16, 100000}).decision.choice.best.candidate.kernel.teams == 4);
  CHECK(plan_on<float>(h100, {240, 11104, 160}).decision.choice.best.candidate.kernel.teams == 1);
}

TEST_CASE("a long aligned product takes the widest tile, unless that wastes more than it saves in energy") {
  for (const Sizes sizes : {Sizes{8192, 8192, 8192}, Sizes{10240, 13824, 5120}, Sizes{32768, 4096, 4096}})
    CHECK(plan_on<bf16>(h100, sizes).policy.block.n == 256);
  CHECK(plan_on<bf16>(h100, {1000000, 384, 4096}).policy.block.n == 192);
}

TEST_CASE("the headline products need no workspace") {
  // With one, they only split their last wave.
  for (const Sizes sizes : {large, Sizes{32768, 32768, 32}, Sizes{16384, 768, 2048}}) {
    const tg::Plan roomy = plan_on<float>(h100, sizes);
    const tg::Plan tight = plan_on<float>(h100, sizes, no_workspace);
    CHECK((tight.status.ok() && tight.workspace_bytes == 0 && tight.policy.engine == roomy.policy.engine));
    CHECK(tight.decision.choice.best.clocks < 1.05 * roomy.decision.choice.best.clocks);
  }
  const auto square = tg::row_major<float>(nullptr, 4096, 4096);
  const tg::Plan triangles = call<Automatic<native>, Simulator, Purpose::plan>(square.lower(), square.lower(), square,
                                                                               {}, tg::epilogue::Identity{});
  CHECK((triangles.status.ok() && triangles.workspace_bytes == 0));
}

TEST_CASE("a build for the wrong architecture runs, and names the flag") {
  for (const int sm : {75, 80, 90}) {
    const tg::Plan plan = plan_on<__half>({.code = {sm}}, large);
    CHECK(plan.policy.engine == mma);
    CHECK(says(plan, "-arch=sm_90a"));
    const tg::Plan refused = plan_on<__half, Explicit<tg::Policy{.engine = wgmma}>>({.code = {sm}}, large);
    CHECK(refused.status.code() == tg::StatusCode::unsupported);
    CHECK(says(refused, "-arch=sm_90a"));
  }
  CHECK(says(plan_on<float, Explicit<tg::Policy{.engine = mma, .block = {128, 128, 64}}>>(rtx4090, large),
             "shared memory"));
}

TEST_CASE("a small workspace changes automatic choice, and refuses an explicit policy") {
  const tg::Plan roomy = plan_on<bf16>(h100, odd);
  CHECK(roomy.policy.engine == wgmma);
  CHECK(plan_on<bf16>(h100, odd, {.workspace = {nullptr, roomy.workspace_bytes}}).policy == roomy.policy);
  const tg::Plan tight = plan_on<bf16>(h100, odd, no_workspace);
  CHECK((tight.policy.engine == mma && tight.workspace_bytes == 0 && says(tight, "needs a workspace")));
  CHECK(plan_on<bf16, Explicit<tg::Policy{.engine = wgmma}>>(h100, odd, no_workspace).status.code() ==
        tg::StatusCode::workspace_too_small);
}

TEST_CASE("emulation runs only where it pays, and the plan says so") {
  using Emulated = Automatic<emulated>;
  const tg::Plan plan = plan_on<float, Emulated>(h100, large);
  CHECK(plan.policy.math == emulated);
  CHECK(plan.workspace_bytes < 1.01 * 2 * 4096 * 4096 * 4);
  for (const Sizes sizes : {odd, Sizes{2048, 2048, 2048}, Sizes{16384, 768, 2048}, Sizes{512, 2048, 1024, 128},
                            Sizes{2049, 2047, 2051, 80}}) {
    CHECK(plan_on<float, Emulated>(h100, sizes).policy.math == emulated);
  }
  Simulator::facts() = h100;
  for (const int side : {3584, 4088, 4096, 4097, 5000, 20000}) {
    const auto square = tg::row_major<float>(nullptr, side, side);
    CHECK(call<Emulated, Simulator, Purpose::plan>(square.lower(), square.lower(), square, {}, tg::epilogue::Identity{})
              .policy.math == emulated);
  }
  Simulator::facts() = {};
  for (const tg::Plan& other : {plan_on<float, Emulated>(h100, {64, 64, 64}), plan_on<float, Emulated>(t4, large),
                                plan_on<float, Emulated>(h100, large, no_workspace)}) {
    CHECK((other.policy.math == native && says(other, "native math")));
  }
}

TEST_CASE("double is emulated where that pays, within bounded scratch memory") {
  using Emulated = Automatic<emulated>;
  const tg::Plan plan = plan_on<double, Emulated>(h100, large);
  CHECK(plan.policy.math == emulated);
  CHECK(plan.workspace_bytes < 1.001 * (2 * 15 + 14) * 4096 * 4096);
  for (const Sizes sizes : {odd, Sizes{8192, 8192, 8192}, Sizes{16384, 16384, 16384}, Sizes{4096, 4096, 4096, 100}}) {
    const tg::Plan larger = plan_on<double, Emulated>(h100, sizes);
    CHECK((larger.policy.math == emulated && larger.workspace_bytes <= 1U << 30U));
  }
  for (const tg::Plan& other :
       {plan_on<double, Emulated>(h100, {512, 512, 512}), plan_on<double, Emulated>(h100, {8192, 8192, 128}),
        plan_on<double, Emulated>(t4, large), plan_on<double, Emulated>(h100, large, no_workspace)}) {
    CHECK((other.policy.math == native && says(other, "native math")));
  }
}

TEST_CASE("other GPUs emulate where their own rates make that pay") {
  using Emulated = Automatic<emulated>;
  const auto emulates = [](const tg::Plan& plan) { return plan.policy.math == emulated && plan.policy.engine == mma; };
  for (const DeviceFacts& facts : {a100, l40s, b200, rtx4090, rtx5090}) {
    CAPTURE(facts.sm, facts.is_geforce);
    // A GeForce takes longer over three products of halves than over one of floats.
    CHECK(emulates(plan_on<float, Emulated>(facts, large)) == !facts.is_geforce);
    // An A100's 15 products of bytes and their passes take about as long as one product of doubles.
    if (facts != a100) CHECK(emulates(plan_on<double, Emulated>(facts, {8192, 8192, 8192})));
    CHECK(emulates(plan_on<double, Emulated>(facts, {768, 768, 768})) == !facts.fast_fp64);
    // Rebuilding a sum takes more FP64 instructions than these products do.
    CHECK(!emulates(plan_on<double, Emulated>(facts, {8192, 8192, 32})));
    CHECK(!emulates(plan_on<float, Emulated>(facts, {128, 128, 128})));
  }
}

TEST_CASE("a batch-invariant plan sums in one way, whatever the rows, the columns and max_sms") {
  Random random(11);
  for (const DeviceFacts& facts : {h100, t4, a100, rtx4090}) {
    for (const auto plan_for : {plan_on<bf16>, plan_on<float>, plan_on<float, Automatic<emulated>>, plan_on<double>}) {
      const KernelTraits usual =
          plan_for(facts, large, {.batch_invariant = true}).decision.choice.best.candidate.kernel;
      for (int i = 0; i < 40; ++i) {
        const Sizes sizes{random.log_uniform(1, 9000), random.log_uniform(1, 9000), random.log_uniform(1, 50000)};
        const tg::Plan plan = plan_for(facts, sizes, {.max_sms = random.pick({0, 3}), .batch_invariant = true});
        CAPTURE(facts.sm, plan.describe());
        REQUIRE(plan.status.ok());
        const Candidate& chosen = plan.decision.choice.best.candidate;
        CHECK((chosen.sums_in_order() && chosen.kernel.throughput == usual.throughput));
        CHECK((plan.policy.split_k <= 1 && plan.policy.cluster_k <= 1 && plan.policy.math == native));
      }
    }
  }
}

TEST_CASE("a call that could not be batch-invariant is refused") {
  const auto dense = tg::row_major<float>(nullptr, 64, 64);
  const auto bias = tg::epilogue::col_bias<float>(nullptr);
  const auto takes = [&](const auto& a, double alpha, double beta, const auto& functor) {
    const tg::Options options{.alpha = alpha, .beta = beta, .batch_invariant = true};
    const tg::Plan plan = call<Automatic<native>, Simulator, Purpose::plan>(a, dense, dense, options, functor);
    CHECK((plan.status.ok() || says(plan, "batch_invariant")));
    return plan.status.ok();
  };
  constexpr tg::epilogue::Identity none;
  CHECK(takes(dense, 0.3, 0, none));
  CHECK(takes(dense, -1, 1, tg::epilogue::chain(bias, tg::epilogue::Gelu{})));
  CHECK(!takes(dense, 0.3, 1, none));
  CHECK(!takes(dense, 1, 0.3, none));
  CHECK(!takes(dense, 0.3, 0, bias));
  CHECK(!takes(dense, 1, 0, tg::epilogue::chain(tg::epilogue::Gelu{}, bias)));
  CHECK(!takes(dense, 1, 0, [](float x, tg::Coord) { return x; }));
  CHECK(!takes(dense.lower(), 1, 0, none));
  constexpr tg::Policy split{.engine = mma, .split_k = 2};
  CHECK(says(plan_on<bf16, Explicit<split>>(h100, large, {.batch_invariant = true}), "in the order of k"));
}

TEST_CASE("code for sm_80 leaves the H100's FP64 tensor cores alone") {
  CHECK(uses_fmas(plan_on<float>({.code = {80}}, large)));
}

TEST_CASE("the kernel splits the input that a pass would take longest over") {
  using Emulated = Automatic<emulated>;
  CHECK(plan_on<float, Emulated>(h100, {16384, 768, 2048}).policy.split_in_registers.a);
  CHECK(plan_on<float, Emulated>(h100, {512, 8192, 8192}).policy.split_in_registers.b);
  CHECK(plan_on<float, Emulated>(h100, {8192, 8192, 8192}).policy.split_in_registers == tg::Policy::Inputs{});
}

TEST_CASE("a workspace that holds one input's planes has each input converted once") {
  for (const Sizes sizes : {Sizes{16384, 16384, 16384}, Sizes{12000, 30000, 16384}}) {
    const tg::Plan plan = plan_on<double, Automatic<emulated>>(h100, sizes, {.workspace = {nullptr, 5'000'000'000}});
    const ScratchLayout& scratch = plan.decision.choice.best.scratch;
    CHECK((plan.policy.math == emulated && scratch.windows(plan.decision.request.shape) > 1));
    CHECK((scratch.piece_rows == sizes.m || scratch.piece_cols == sizes.n));
  }
}

TEST_CASE("every kernel of the tables has fitted timings") {
  using enum ElementType;
  for (const auto& [element, math] : {std::pair{ElementType::bf16, native},
                                      {f16, native},
                                      {f32, native},
                                      {f32, tf32},
                                      {f32, emulated},
                                      {f64, native},
                                      {f64, emulated},
                                      {c32, native},
                                      {c64, native}}) {
    for (const bool masked : {false, true}) {
      const Signature signature{.a = {element}, .b = {element}, .out = element, .masked = masked};
      const Program program = program_for(signature, {{.math = math}, true, true});
      REQUIRE(program.count > 2);
      const std::span fitted(calibration_for(90).kernels, calibration_for(90).count);
      for (const Candidate& entry : std::span(program.list, program.count)) {
        CAPTURE(element, masked, tg::to_string(entry.policy));
        CHECK(std::ranges::count(fitted, key_of(entry), &TimedKernel::key) == 1);
      }
    }
  }
}

TEST_CASE("a policy says which tiles are split and which inputs are packed") {
  constexpr tg::Policy tail{.engine = wgmma, .cluster = {2, 1}, .split_k = 4, .split_tiles = 7, .pack = {false, true}};
  const tg::Plan plan = plan_on<bf16, Explicit<tail>>(h100, {9464, 6192, 3728});
  CHECK(says(plan, "7 of them split 4 ways"));
  CHECK(says(plan, ".split_k = 4, .split_tiles = 7, .pack = {false, true}}"));
  CHECK(plan.workspace_bytes / 4096 == (7 * 4 * 256 * 256 * 4 + 3728 * 6208 * 2) / 4096);
}

TEST_CASE("float runs on the FP64 cores only of parts that are known to have many") {
  for (const char* name : {"NVIDIA H100 80GB HBM3", "NVIDIA GH200 480GB", "NVIDIA H200", "NVIDIA A100-SXM4-40GB"}) {
    CHECK((has_fast_fp64(name, 2) && !has_fast_fp64(name, 64)));
  }
  for (const char* name :
       {"NVIDIA H20", "NVIDIA H20-3e", "NVIDIA H800", "NVIDIA RTX A1000", "NVIDIA Graphics Device"}) {
    CHECK(!has_fast_fp64(name, 2));
  }
  constexpr DeviceFacts h20{.multiprocessors = 78, .code = {90, true}, .fast_fp64 = false};
  for (const Sizes sizes : {large, Sizes{32768, 32768, 32}, Sizes{512, 512, 512}}) {
    CHECK(uses_fmas(plan_on<float>(h20, sizes)));
  }
}

TEST_CASE("a GPU without memory pools gets kernels that need no scratch memory") {
  constexpr DeviceFacts virtual_gpu{.code = {90, true}, .has_memory_pools = false};
  for (const Sizes sizes : {odd, Sizes{64, 64, 65536}}) {
    const tg::Plan plan = plan_on<bf16>(virtual_gpu, sizes);
    CHECK((plan.status.ok() && plan.workspace_bytes == 0 && says(plan, "no memory pools")));
  }
  CHECK(plan_on<bf16>(virtual_gpu, odd, {.workspace = {nullptr, 1 << 30}}).policy.engine == wgmma);
  CHECK(plan_on<bf16, Explicit<tg::Policy{.engine = wgmma}>>(virtual_gpu, odd).status.code() ==
        tg::StatusCode::unsupported);
}

TEST_CASE("a share of a GPU gets only the clusters that fit it") {
  constexpr DeviceFacts share{.multiprocessors = 16, .code = {90, true}, .resident_clusters = {0, 16, 8, 0, 0}};
  Random random(3);
  for (int i = 0; i < 50; ++i) {
    const Sizes sizes{8 * random.log_uniform(32, 1024), 8 * random.log_uniform(32, 1024), 2048};
    CHECK(cluster_size(plan_on<bf16>(share, sizes).policy) <= 2);
  }
  CHECK(says(plan_on<bf16, Explicit<tg::Policy{.engine = wgmma, .cluster = {2, 2}}>>(share, large), "need 4 together"));
}

TEST_CASE("a call takes at most 1 GiB from the pool, and little more than its inputs' size") {
  const tg::Plan deep = plan_on<bf16>(h100, {16384, 4096, 128257});
  CHECK((deep.policy.engine == wgmma && deep.workspace_bytes <= 1U << 30U && says(deep, "of C at a time")));
  CHECK(plan_on<bf16>(h100, {16384, 4096, 128257}, {.workspace = {nullptr, int64_t{8} << 30}}).workspace_bytes >
        1U << 30U);
  CHECK(plan_on<bf16>(h100, {1, 1, 16777216}).workspace_bytes < 16U << 20U);
  CHECK(plan_on<__half>(h100, {1073741825, 1, 2}).workspace_bytes == 0);
  CHECK(plan_on<float, Explicit<tg::Policy{.split_k = 64}>>(h100, {16384, 16384, 4096}).workspace_bytes <= 1U << 30U);
}

TEST_CASE("scratch memory stays bounded as batches and k grow") {
  CHECK(plan_on<float, Automatic<emulated>>(h100, {2048, 2048, 2048, 10000}).workspace_bytes < (513U << 20U));
  CHECK(plan_on<bf16>(h100, {2049, 2049, 2049, 10000}).workspace_bytes < (600U << 20U));
  CHECK(plan_on<float>(h100, {256, 256, 500'000'000}).workspace_bytes < (64U << 20U));
  CHECK(plan_on<bf16>(h100, {INT32_MAX, 8, 8}).status.ok());
}

TEST_CASE("a solve's plan is that of its product that needs most") {
  const auto solve_plan = [](int64_t order, int64_t rows, int64_t cols) {
    Simulator::facts() = h100;
    const tg::Plan plan = plan_in_place<emulated, Simulator>(tg::row_major<float>(nullptr, order, order).lower(),
                                                             tg::row_major<float>(nullptr, rows, cols), {});
    Simulator::facts() = {};
    return plan;
  };
  const tg::Plan whole = solve_plan(4096, 4096, 4096);
  const tg::Plan largest = plan_on<float, Automatic<emulated>>(h100, {2048, 4096, 2048}, {.beta = 1});
  CHECK((whole.status.ok() && whole.policy.math == emulated));
  CHECK((whole.workspace_bytes > 0 && whole.workspace_bytes == largest.workspace_bytes));
  const tg::Plan one_leaf = solve_plan(64, 64, 4096);
  CHECK((one_leaf.status.ok() && one_leaf.workspace_bytes == 0));
  CHECK(says(solve_plan(64, 63, 8), "as many rows as B"));
}

TEST_CASE("a heavy epilogue overlaps the next tile") {
  const auto c = tg::row_major<bf16>(nullptr, 12000, 6000);
  CHECK(policy_with(c, 2000, tg::epilogue::Gelu{}).ping_pong);
  CHECK(!policy_with(c, 2000, tg::epilogue::Relu{}).ping_pong);
}
