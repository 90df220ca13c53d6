// Products that do not have the GPU to themselves: full memory, max_sms, and green contexts.
#include <chrono>
#include <thread>
#include <tilegemm/tilegemm.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/full_device.hpp"
#include "support/stream.hpp"

namespace support {
namespace {

__global__ void do_nothing() {}

// The least of a few runs, on the host's clock.
template <class Body>
double milliseconds_of(cudaStream_t stream, const Body& body) {
  double best = INFINITY;
  for (int i = 0; i < 5; ++i) {
    const auto start = std::chrono::steady_clock::now();
    body();
    require(cudaStreamSynchronize(stream));
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

int multiprocessors() {
  int count = 0;
  require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

template <class Function>
Function driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  require(cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION, cudaEnableDefault));
#else
  require(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  REQUIRE(address != nullptr);
  return reinterpret_cast<Function>(address);
}

#define CALL_DRIVER(name, ...) REQUIRE(driver_function<decltype(&(name))>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

}  // namespace

TEST_CASE("on a full GPU automatic choice takes a kernel that fits, and an explicit policy is refused", "[.full]") {
  const Runner& floats = automatic_runner(Element::f32, "NNN"_form);
  const Runner& narrow = automatic_runner(Element::bf16, "NNN"_form);
  const Runner& split =
      *std::ranges::find_if(usable_runners(), [](const Runner& r) { return r.is_header_only && r.policy.split_k > 1; });
  Trial deep(exact_product(floats, {64, 64, 1 << 18}));
  Trial odd(exact_product(narrow, {2001, 2001, 2001}));
  Trial refused(exact_product(split, {64, 64, 64}));
  REQUIRE(floats.plan(deep.product()).workspace_bytes > 0);
  const uint64_t untouched = refused.output_digest();
  {
    const FullDevice full(0);
    CHECK(floats.run(deep.product()).ok());
    CHECK(narrow.run(odd.product()).ok());
    CHECK(split.run(refused.product()).code() == tg::StatusCode::out_of_memory);
    CHECK(cudaGetLastError() == cudaSuccess);
    require(cudaDeviceSynchronize());
  }
  CHECK(deep.faults() + odd.faults() == "");
  CHECK(refused.output_digest() == untouched);
  CHECK(run_and_judge(split, refused) == "");
}

TEST_CASE("max_sms leaves room for another stream, also between two calls") {
  const Runner& runner = automatic_runner(Element::bf16, "NNN"_form);
  const Stream stream;
  const Stream other;
  for (const int64_t k : {16384, 16383}) {
    Product product = exact_product(runner, {16384, 16384, k});
    product.options = {.stream = stream.handle, .max_sms = multiprocessors() * 7 / 8};
    Trial trial(product);
    require(cudaDeviceSynchronize());
    const double whole = milliseconds_of(stream.handle, [&] { REQUIRE(runner.run(trial.product()).ok()); });
    // It needs most of a multiprocessor's threads and some of its shared memory.
    const auto small_kernel = [&] { do_nothing<<<1, 1024, 40 * 1024, other.handle>>>(); };
    milliseconds_of(other.handle, small_kernel);

    for (int i = 0; i < 2; ++i) REQUIRE(runner.run(trial.product()).ok());
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(whole / 4));
    const auto start = std::chrono::steady_clock::now();
    small_kernel();
    require(cudaStreamSynchronize(other.handle));
    CHECK(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() < whole / 4);
    require(cudaDeviceSynchronize());
  }
}

TEST_CASE("one multiprocessor less costs little, also where inputs are copied") {
  for (const tg::Math math : {tg::Math::native, tg::Math::emulated}) {
    const Runner& runner = automatic_runner(math == tg::Math::native ? Element::bf16 : Element::f32, "NNN"_form, math);
    Trial trial(exact_product(runner, {65536, 1024, 1023}));
    const auto time_with = [&](int max_sms) {
      trial.product().options.max_sms = max_sms;
      return milliseconds_of(nullptr, [&] { REQUIRE(runner.run(trial.product()).ok()); });
    };
    const double uncapped = time_with(0);
    CHECK(time_with(multiprocessors() - 1) < 1.25 * uncapped);
    CHECK(trial.faults(1e9) == "");
  }
}

TEST_CASE("products run in a green context") {
  const Runner& runner = automatic_runner(Element::bf16, "NNN"_form);
  CUdevResource all;
  CALL_DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  // Flag 1 ignores the groups that clusters need.
  for (const auto& [flags, wanted] : {std::pair{0U, 16U}, {1U, 6U}, {1U, 30U}}) {
    CUdevResource share;
    CUdevResource rest;
    unsigned groups = 1;
    CALL_DRIVER(cuDevSmResourceSplitByCount, &share, &groups, &all, &rest, flags, wanted);
    for (CUdevResource* resource : {&share, &rest}) {
      CUdevResourceDesc description = nullptr;
      CUgreenCtx green = nullptr;
      CUcontext context = nullptr;
      CALL_DRIVER(cuDevResourceGenerateDesc, &description, resource, 1);
      CALL_DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
      CALL_DRIVER(cuCtxFromGreenCtx, &context, green);
      for (const bool is_current : {true, false}) {
        Trial trial(exact_product(runner, {2560, 2048, 2048}));
        require(cudaDeviceSynchronize());
        CALL_DRIVER(cuCtxPushCurrent, context);
        const Stream stream;
        if (!is_current) CALL_DRIVER(cuCtxPopCurrent, &context);
        trial.product().options.stream = stream.handle;
        const tg::Plan plan = runner.plan(trial.product());
        const tg::Status status = runner.run(trial.product());
        require(cudaStreamSynchronize(stream.handle));
        if (is_current) CALL_DRIVER(cuCtxPopCurrent, &context);
        CAPTURE(flags, resource->sm.smCount, is_current, plan.describe(), status.message());
        CHECK(status.ok());
        CHECK(trial.faults() == "");
        if (plan.decision.facts.sm >= 90)
          CHECK(plan.decision.facts.multiprocessors == static_cast<int>(resource->sm.smCount));
      }
      CALL_DRIVER(cuGreenCtxDestroy, green);
    }
  }
}

}  // namespace support
