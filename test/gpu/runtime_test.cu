// Every path inside a real application: graphs, streams, threads, other kernels, other devices and old errors.
#include <thread>
#include <tilegemm/tilegemm.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"

namespace support {
namespace {

// Unaligned and deep, so that paths pack their inputs and split k where they can.
constexpr Sizes needs_scratch{67, 65, 8191};

// A symmetric B is as wide as it is deep.
bool keeps_its_sizes(const Product& p) { return p.b.symmetry == Symmetry::none; }

cudaGraphExec_t capture(const Runner& runner, Product product, cudaStream_t stream) {
  product.options.stream = stream;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const tg::Status status = runner.run(product);
  cudaGraph_t graph = nullptr;
  require(cudaStreamEndCapture(stream, &graph));
  REQUIRE(status.ok());
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiate(&executable, graph, 0));
  require(cudaGraphDestroy(graph));
  return executable;
}

bool repeats_exactly(const Runner& runner, Trial& trial, int runs) {
  const Product& product = trial.product();
  const int64_t bytes = product.c.buffer_bytes();
  const Buffer copies = allocate(bytes * runs, 0);
  for (int i = 0; i < runs; ++i) {
    REQUIRE(runner.run(product).ok());
    require(cudaMemcpyAsync(static_cast<char*>(copies.get()) + i * bytes, product.c.buffer, bytes, cudaMemcpyDefault));
  }
  const std::vector<char> all = fetch(static_cast<const char*>(copies.get()), bytes * runs);
  return std::equal(all.begin() + bytes, all.end(), all.begin());
}

// Holds a multiprocessor's shared memory until the host lets go, or for some seconds at most.
__global__ void occupy(const volatile int* release, int* gave_up) {
  const long long start = clock64();
  while (*release == 0 && clock64() - start < 10'000'000'000) __nanosleep(1000);
  if (*release == 0) *gave_up = 1;
}

}  // namespace

// CTest runs this in a process of its own, so that each call is the first of its kind.
TEST_CASE("the very first call can be captured, and leaves an old error pending", "[.first]") {
  const Stream stream;
  for (const Runner& runner : runners()) {
    if (!runner.automatic || !runner.blank.is_plain()) continue;
    Trial trial(exact_product(runner, {1025, 1024, 1023}));
    require(cudaDeviceSynchronize());
    REQUIRE(cudaSetDevice(1 << 20) == cudaErrorInvalidDevice);
    cudaGraphExec_t graph = capture(runner, trial.product(), stream.handle);
    CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
    require(cudaGraphLaunch(graph, stream.handle));
    require(cudaStreamSynchronize(stream.handle));
    REQUIRE(trial.faults() == "");
    require(cudaGraphExecDestroy(graph));
  }
}

TEST_CASE("calls work after cudaDeviceReset", "[.first]") {
  for (int life = 0; life < 2; ++life) {
    for (const Element element : {Element::f32, Element::bf16}) {
      const Runner& runner = automatic_runner(element, "NNN"_form);
      REQUIRE(run_and_judge(runner, exact_product(runner, needs_scratch)) == "");
      REQUIRE(run_and_judge(runner, exact_product(runner, {1025, 1024, 1023})) == "");
    }
    require(cudaDeviceReset());
  }
  CHECK(tg::release_scratch().ok());
}

TEST_CASE("a graph outlives another that was captured on its stream") {
  const Stream stream;
  for (const Runner& runner : usable_runners(keeps_its_sizes)) {
    Trial first(exact_product(runner, needs_scratch));
    Trial second(exact_product(runner, needs_scratch));
    require(cudaDeviceSynchronize());
    cudaGraphExec_t doomed = capture(runner, first.product(), stream.handle);
    cudaGraphExec_t kept = capture(runner, second.product(), stream.handle);
    require(cudaGraphLaunch(doomed, stream.handle));
    require(cudaStreamSynchronize(stream.handle));
    require(cudaGraphExecDestroy(doomed));
    REQUIRE(tg::release_scratch().ok());
    require(cudaGraphLaunch(kept, stream.handle));
    require(cudaStreamSynchronize(stream.handle));
    REQUIRE(first.faults() + second.faults() == "");
    require(cudaGraphExecDestroy(kept));
  }
}

TEST_CASE("two threads on two streams share nothing") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    const bool longest = runner.automatic && runner.blank.a.element == Element::f16 && runner.form == "NNN"_form;
    const Product product = exact_product(runner, longest ? Sizes{128, 128, 32768} : Sizes{67, 65, 1023});
    Product other_data = product;
    other_data.seed = 1;
    Trial trials[] = {Trial(product), Trial(other_data)};
    require(cudaDeviceSynchronize());
    const Stream streams[2];
    bool all_ok[] = {true, true};
    const auto work = [&](int i) {
      Product mine = trials[i].product();
      mine.options.stream = streams[i].handle;
      for (int call = 0; call < (longest ? 5000 : 100); ++call) all_ok[i] = runner.run(mine).ok() && all_ok[i];
    };
    std::thread threads[] = {std::thread(work, 0), std::thread(work, 1)};
    for (std::thread& thread : threads) thread.join();
    require(cudaDeviceSynchronize());
    REQUIRE((all_ok[0] && all_ok[1]));
    REQUIRE(trials[0].faults() + trials[1].faults() == "");
  }
}

TEST_CASE("threads with different shapes get what one thread gets") {
  constexpr int thread_count = 12;
  Random random(5);
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    if (!runner.automatic) continue;
    // Few rows and many widths give one kernel many tiles, and so many sizes of shared memory.
    std::vector<Trial> trials;
    std::vector<uint64_t> alone;
    for (int64_t i = 0; i < thread_count; ++i) {
      const Sizes sizes = i % 3 < 2 ? Sizes{64, 512 + 256 * i, 768} : random_sizes(runner, random, 1e8);
      Trial& trial = trials.emplace_back(runner.product(sizes));
      REQUIRE(run_and_judge(runner, trial, 1e7) == "");
      alone.push_back(trial.output_digest());
      trial.reset_output();
    }
    require(cudaDeviceSynchronize());

    const Stream streams[thread_count];
    tg::Status failures[thread_count];
    {
      std::vector<std::jthread> threads(thread_count);
      for (int i = 0; i < thread_count; ++i) {
        threads[i] = std::jthread([&, i] {
          Product mine = trials[i].product();
          mine.options.stream = streams[i].handle;
          for (int call = 0; call < 200 && failures[i].ok(); ++call) failures[i] = runner.run(mine);
        });
      }
    }
    require(cudaDeviceSynchronize());
    for (int i = 0; i < thread_count; ++i) {
      INFO(describe(trials[i].product()) << "\n" << failures[i].message());
      REQUIRE(failures[i].ok());
      REQUIRE(trials[i].output_digest() == alone[i]);
    }
  }
}

TEST_CASE("the same data gives the same bits") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    Product reals = exact_product(runner, {16, 16, runner.automatic ? 65536 : 4096});
    reals.integers = false;
    Trial deep(reals);
    Trial exact(exact_product(runner, {128, 32, 4096}));
    INFO(runner.plan(deep.product()).describe());
    REQUIRE(repeats_exactly(runner, deep, 100));
    REQUIRE(repeats_exactly(runner, exact, runner.automatic ? 1000 : 200));
    REQUIRE(deep.faults() + exact.faults() == "");
  }
}

TEST_CASE("a call sees what the call before it wrote") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    if (runner.blank.has(LinkKind::gelu_tanh) || runner.blank.has(LinkKind::add)) continue;
    Product product = exact_product(runner, {200, 264, 512});
    product.options.beta = 1;
    Trial trial(product);
    // Adding and subtracting a small exact product by turns leaves C as it began.
    assign(trial.product().a, [](int64_t row, int64_t k) { return (row + k) % 64 == 0 ? 1 : 0; });
    for (int i = 0; i < 21; ++i) {
      trial.product().options.alpha = i % 2 == 0 ? 1 : -1;
      REQUIRE(runner.run(trial.product()).ok());
    }
    REQUIRE(trial.faults() == "");
  }
}

TEST_CASE("products end while another kernel holds most multiprocessors") {
  cudaDeviceProp device = {};
  require(cudaGetDeviceProperties(&device, 0));
  const auto shared_bytes = static_cast<int>(device.sharedMemPerBlockOptin);
  require(cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  int* flags = nullptr;
  require(cudaMallocHost(&flags, 2 * sizeof(int)));
  const Stream hog;
  const Stream stream;
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    for (const int max_sms : {0, 1, 7, 78}) {
      Product product = exact_product(runner, {515, 520, 300});
      product.options = {.stream = stream.handle, .max_sms = max_sms};
      // Four blocks of a cluster might find no group of multiprocessors with room until the other kernel ends.
      if (!runner.plan(product).status.ok() || tg::detail::cluster_size(runner.policy) > 2) continue;
      // So many tiles on one block take about as long as the other kernel waits.
      const tg::detail::Schedule schedule = runner.plan(product).decision.schedule;
      if (schedule.size() / schedule.workers() > 100'000) continue;
      Trial trial(product);
      // Loading a kernel for the first time may wait for the device to be idle.
      require(cudaDeviceSynchronize());
      REQUIRE(runner.run(trial.product()).ok());
      require(cudaStreamSynchronize(stream.handle));
      trial.reset_output();
      require(cudaDeviceSynchronize());

      flags[0] = flags[1] = 0;
      occupy<<<device.multiProcessorCount * 3 / 4, 32, shared_bytes, hog.handle>>>(flags, flags + 1);
      const tg::Status status = runner.run(trial.product());
      require(cudaStreamSynchronize(stream.handle));
      *static_cast<volatile int*>(flags) = 1;
      require(cudaDeviceSynchronize());
      INFO(runner.plan(trial.product()).describe());
      INFO(status.message());
      CHECK(status.ok());
      CHECK(flags[1] == 0);
      REQUIRE(trial.faults() == "");
    }
  }
  require(cudaFreeHost(flags));
}

TEST_CASE("a pending error is neither reported nor cleared") {
  for (const Runner& runner : usable_runners(keeps_its_sizes)) {
    Trial trial(exact_product(runner, needs_scratch));
    REQUIRE(cudaSetDevice(1 << 20) == cudaErrorInvalidDevice);
    CHECK(runner.run(trial.product()).ok());
    CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
    REQUIRE(trial.faults() == "");
  }
}

TEST_CASE("each device has its own set-up", "[.devices]") {
  int count = 0;
  require(cudaGetDeviceCount(&count));
  if (count < 2) return skip_test("this test needs two GPUs");
  for (const int device : {0, 1, 0}) {
    require(cudaSetDevice(device));
    for (const Runner& runner : usable_runners(&Product::is_plain))
      REQUIRE(run_and_judge(runner, exact_product(runner, {1025, 1024, 1023})) == "");
  }
}

}  // namespace support
