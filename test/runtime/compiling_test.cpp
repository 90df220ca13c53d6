// NVRTC's side of the library, which needs no GPU.
#include "c_product.hpp"
#include "folder.hpp"

using namespace support;

namespace {

// These products need only one small kernel, so they compile quickly.
struct Compiling {
  Compiling() {
    setenv("TILEGEMM_CACHE", folder.path.c_str(), 1);
    policy.block_m = policy.block_n = 16;
    policy.threads_m = policy.threads_n = 8;
    product.options.policy = &policy;
  }

  Folder folder;
  tilegemm_policy policy = tilegemm_policy_of(TILEGEMM_SIMT);
  CProduct product;
};

}  // namespace

TEST_CASE_METHOD(Compiling, "kernels are compiled once for each architecture, and again if their entries are damaged") {
  check_ok(product.precompile(75));
  const auto files = folder.files();
  REQUIRE(files.size() == 2);
  const auto size = std::filesystem::file_size(files[0]);
  std::filesystem::resize_file(files[0], size / 2);
  // A new entry would be a new file, to which this link would not lead.
  const Folder other;
  std::filesystem::create_hard_link(files[1], other.path / "link");
  check_ok(product.precompile(75));
  CHECK(std::filesystem::file_size(files[0]) == size);
  CHECK(std::filesystem::hard_link_count(files[1]) == 2);
  check_ok(product.precompile(120));
  CHECK(folder.files().size() == 4);
}

TEST_CASE_METHOD(Compiling, "a cache that cannot be written is no failure") {
  setenv("TILEGEMM_CACHE", "/dev/null/cache", 1);
  check_ok(product.precompile());
}

TEST_CASE_METHOD(Compiling, "source text is a file of its own, and its first error is the status") {
  // Neither the name that both have, nor a comment that would run on, disturbs the other.
  const char* const twice = "struct F { float operator()(float x, tg::Coord) const { return 2 * x; } };  // \\";
  product.links = {source_link(TILEGEMM_SOURCE, twice), source_link(TILEGEMM_SOURCE, twice)};
  check_ok(product.precompile());
  product.links[1].source = "\nstruct F { float operator()(float x, tg::Coord) const { return y; } };";
  check_says(product.precompile(), TILEGEMM_COMPILE_ERROR, "link_1(2): error: identifier \"y\" is undefined");
  product.links[1].source = "struct F { double d; float operator()(float x, tg::Coord) const { return x; } };";
  check_says(product.precompile(), TILEGEMM_COMPILE_ERROR, "functor_bytes is not the size of the struct");
}

TEST_CASE_METHOD(Compiling, "an architecture that NVRTC does not know is named") {
  check_says(product.precompile(999), TILEGEMM_COMPILE_ERROR, "gpu-architecture");
}

TEST_CASE_METHOD(Compiling, "a missing NVRTC is named", "[.][without_nvrtc]") {
  setenv("TILEGEMM_NVRTC", (folder.path / "libnvrtc.so").c_str(), 1);
  check_says(product.precompile(), TILEGEMM_COMPILE_ERROR, "NVRTC cannot be loaded");
}

TEST_CASE_METHOD(Compiling, "every kind of shipped link compiles") {
  product.c.type = TILEGEMM_NONE;
  const tilegemm_matrix halves = square_of(TILEGEMM_F16);
  for (int kind = TILEGEMM_RELU; kind <= TILEGEMM_REDUCE_ALL; ++kind) {
    if (kind == TILEGEMM_GEGLU) continue;
    tilegemm_link& link =
        product.links.emplace_back(link_with_data(kind, kind == TILEGEMM_REDUCE_COLS ? TILEGEMM_S64 : TILEGEMM_BF16));
    link.matrix = &halves;
    link.op = kind == TILEGEMM_REDUCE_COLS ? TILEGEMM_ARG_MIN : TILEGEMM_LOG_SUM_EXP;
  }
  check_ok(product.precompile());
}

TEST_CASE_METHOD(Compiling, "each engine and method compiles") {
  struct Case {
    int32_t engine, math, a, b, c;
  };
  for (const auto [engine, math, a, b, c] :
       {Case{TILEGEMM_WGMMA, TILEGEMM_NATIVE, TILEGEMM_BF16, TILEGEMM_BF16, TILEGEMM_BF16},
        {TILEGEMM_WGMMA, TILEGEMM_EMULATED, TILEGEMM_F32, TILEGEMM_F32, TILEGEMM_F32},
        {TILEGEMM_WGMMA, TILEGEMM_EMULATED, TILEGEMM_C32, TILEGEMM_C32, TILEGEMM_C32},
        {TILEGEMM_WGMMA, TILEGEMM_NATIVE, TILEGEMM_E4M3, TILEGEMM_E5M2, TILEGEMM_U4},
        {TILEGEMM_WGMMA, TILEGEMM_NATIVE, TILEGEMM_F16, TILEGEMM_S4, TILEGEMM_F16},
        {TILEGEMM_GEMV, TILEGEMM_NATIVE, TILEGEMM_F16, TILEGEMM_E2M1, TILEGEMM_F16},
        {TILEGEMM_MMA, TILEGEMM_NATIVE, TILEGEMM_BF16, TILEGEMM_S8, TILEGEMM_F32},
        {TILEGEMM_MMA, TILEGEMM_NATIVE, TILEGEMM_S8, TILEGEMM_S8, TILEGEMM_S32},
        {TILEGEMM_SMALL_K, TILEGEMM_NATIVE, TILEGEMM_F64, TILEGEMM_F64, TILEGEMM_F64},
        {TILEGEMM_PANEL, TILEGEMM_NATIVE, TILEGEMM_F32, TILEGEMM_F32, TILEGEMM_F32},
        {TILEGEMM_GEMV, TILEGEMM_NATIVE, TILEGEMM_F32, TILEGEMM_F32, TILEGEMM_F32}}) {
    CAPTURE(engine, math, a, b, c);
    policy = tilegemm_policy_of(engine);
    policy.math = math;
    product.a.type = a;
    product.b.type = b;
    product.c.type = c;
    check_ok(product.precompile());
  }
}
