// tg::tune finds a policy, and changes nothing.
#include <tilegemm/tune.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"
#include "support/stream.hpp"

namespace support {
namespace {

// This form has few kernels, so the file compiles quickly.
constexpr Form tuned_form = "NTN ddl"_form;
using Tuned = Views<double, double, tuned_form>;

constexpr tg::Policy slow{.block = {4, 4, 4}, .threads = {4, 4}};
constexpr tg::Policy fast{.block = {64, 64, 8}};
constexpr tg::Policy needs_workspace{.block = {64, 64, 8}, .split_k = 2};

Trial trial_of(Sizes sizes, bool indirect = false) {
  Product product = exact_product(runner<native, double, tuned_form>(), sizes);
  product.options.beta = 1;
  product.c.indirect = indirect;
  return Trial(product);
}

}  // namespace

TEST_CASE("tune times the table's kernels and leaves C alone") {
  for (const bool indirect : {false, true}) {
    Trial trial = trial_of({300, 300, 2000, 3}, indirect);
    const Product& p = trial.product();
    const uint64_t before = trial.output_digest();
    const tg::Tuning tuning = tg::tune(Tuned::a(p), Tuned::b(p), Tuned::c(p), p.options);
    INFO(tuning.describe());
    REQUIRE((tuning.status.ok() && tuning.times.size() >= 4));
    CHECK(trial.output_digest() == before);
    CHECK((tuning.best == tuning.times[0].policy && tuning.times[0].milliseconds > 0));
    CHECK(std::ranges::is_sorted(tuning.times, {}, &tg::Tuning::Time::milliseconds));
    CHECK(std::ranges::count(tuning.times, tg::plan(Tuned::a(p), Tuned::b(p), Tuned::c(p), p.options).policy,
                             &tg::Tuning::Time::policy) == 1);
    CHECK(tuning.describe().ends_with("constexpr tg::Policy tuned" + tg::to_string(tuning.best) + ";\n"));
  }
}

TEST_CASE("tune picks the fastest of a list, and leaves out what cannot run") {
  Trial trial = trial_of({1024, 1024, 512});
  const Product& p = trial.product();
  const tg::Options tight{.workspace = {nullptr, 0}};
  const tg::Tuning tuning = tg::tune<slow, needs_workspace, fast>(Tuned::a(p), Tuned::b(p), Tuned::c(p), tight);
  REQUIRE((tuning.status.ok() && tuning.times.size() == 2));
  CHECK(tuning.best == tg::plan<fast>(Tuned::a(p), Tuned::b(p), Tuned::c(p)).policy);
  CHECK(tg::tune<needs_workspace>(Tuned::a(p), Tuned::b(p), Tuned::c(p), tight).status.code() ==
        tg::StatusCode::workspace_too_small);
  CHECK(tg::tune<fast>(Tuned::a(p), Tuned::a(p), Tuned::c(p)).status.code() == tg::StatusCode::invalid_argument);
}

TEST_CASE("tune refuses a capturing stream, and the capture goes on") {
  Trial trial = trial_of({64, 64, 64});
  const Product& p = trial.product();
  const Stream stream;
  require(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
  const tg::Tuning tuning = tg::tune<fast>(Tuned::a(p), Tuned::b(p), Tuned::c(p), {.stream = stream.handle});
  cudaGraph_t graph = nullptr;
  require(cudaStreamEndCapture(stream.handle, &graph));
  require(cudaGraphDestroy(graph));
  CHECK(tuning.status.code() == tg::StatusCode::invalid_argument);
  CHECK(tuning.describe().find("capturing") != std::string::npos);
}

}  // namespace support
