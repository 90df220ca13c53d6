// TILEGEMM_TUNE=1. The library reads that once, so this runs in a process of its own.
#include <fstream>
#include <sstream>

#include "folder.hpp"
#include "memory.hpp"

using namespace support;

namespace {

std::vector<std::string> winners_in(const Folder& cache) {
  std::vector<std::string> entries;
  for (const std::filesystem::path& file : cache.files()) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    if (text.str().find("winner ") != std::string::npos) entries.push_back(text.str());
  }
  return entries;
}

}  // namespace

TEST_CASE("tuning times a product once, outside any capture, and disturbs no output", "[.tuning]") {
  using bf16 = __nv_bfloat16;
  const Folder cache;
  setenv("TILEGEMM_CACHE", cache.path.c_str(), 1);
  setenv("TILEGEMM_TUNE", "1", 1);

  // Each run on C itself would add to it.
  const auto accumulating = [](int64_t m) {
    return [m](SharedMemory& x) {
      return std::tuple{x.matrix<bf16>(m, 512), x.matrix<bf16>(512, 136), x.matrix<float>(m, 136),
                        tg::Options{.beta = 1}};
    };
  };
  SharedMemory memory;
  const auto plan = [&] {
    return std::apply([](const auto&... all) { return tg::plan(all...); }, accumulating(150)(memory));
  };
  require_ok(plan().status);
  CHECK(winners_in(cache).empty());
  for (int i = 0; i < 2; ++i) {
    check_product(accumulating(150));
    REQUIRE(winners_in(cache).size() == 1);
  }
  CHECK(winners_in(cache)[0].ends_with(tg::to_string(plan().policy)));

  check_product([](SharedMemory& x) {
    return std::tuple{x.matrix<bf16>(70, 64), x.matrix<bf16>(64, 40), x.matrix<float>(70, 40), tg::Options{.beta = 1},
                      tg::epilogue::chain(tg::epilogue::store(x.poisoned<float>(70, 40)),
                                          tg::epilogue::reduce_rows(tg::epilogue::Max{}, x.numbers<float>(70)))};
  });
  CHECK(winners_in(cache).size() == 2);

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  const auto [a, b, c, options] = accumulating(90)(memory);
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  require_ok(tg::gemm(a, b, c, {.stream = stream}));
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  CHECK(winners_in(cache).size() == 2);
}
