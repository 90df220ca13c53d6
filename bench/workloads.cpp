#include "workloads.hpp"

#include "support/cases.hpp"

namespace bench {
namespace {

using namespace support;
using enum Element;
using enum tg::Math;

constexpr Form nn = "NNN"_form;
constexpr Form nt = "NTN"_form;
constexpr Form tn = "TNN"_form;
constexpr Form tt = "TTN"_form;
constexpr Form lower_lower = "NNN lld"_form;
constexpr Form symmetric = "NTN ddl"_form;

constexpr Sizes cube(int64_t side) { return {side, side, side}; }
constexpr Sizes tall_skinny{32768, 32768, 32};
constexpr Sizes tensor_times_matrix{1024, 768, 2048, 16};
constexpr Sizes long_batch{512, 2048, 1024, 128};
constexpr Sizes odd{8205, 5921, 2949};

std::string type_name(Element element) { return element == f32 ? "f32" : element == f16 ? "f16" : "bf16"; }
std::string layout_name(Form form) { return {letter_of(form, 0), letter_of(form, 1)}; }

std::vector<Workload> core() {
  return {
      {"core/f32 square", f32, nn, cube(4096), 1.03},
      {"core/f32 tall-skinny", f32, nn, tall_skinny, 1.7},
      {.name = "core/f32 batched, shared B",
       .element = f32,
       .form = nn,
       .sizes = tensor_times_matrix,
       .must = 1.03,
       .shared_b = true},
      {"core/f32 lower x lower", f32, lower_lower, cube(4096), 5.0},
      {"core/f32 TRMM", f32, "NNN ldd"_form, cube(4096), 1.2, native, Peer::trmm},
      {.name = "core/f32 SYRK",
       .element = f32,
       .form = symmetric,
       .sizes = cube(4096),
       .must = 1.1,
       .peer = Peer::syrk,
       .b_is_a_transposed = true},
      {"core/f64 square", f64, nn, cube(4096), 0.95},
      {"core/f64 lower x lower", f64, lower_lower, cube(4096), 4.4},
      {.name = "core/f32 simt policy",
       .element = f32,
       .form = nn,
       .sizes = cube(4096),
       .must = 0.8,
       .engine = tg::Engine::simt},
  };
}

std::vector<Workload> tensor() {
  std::vector<Workload> all;
  for (const int64_t side : {4096, 8192}) {
    const std::string size = " " + std::to_string(side);
    for (const Element element : {bf16, f16}) {
      for (const Form form : {nn, nt, tn, tt}) {
        all.push_back(
            {"tensor/" + type_name(element) + " " + layout_name(form) + size, element, form, cube(side), 0.97});
      }
    }
    all.push_back({.name = "tensor/bf16 X Xt mirrored" + size,
                   .element = bf16,
                   .form = symmetric,
                   .sizes = cube(side),
                   .must = 1.5,
                   .b_is_a_transposed = true,
                   .rest = tg::mirror_rest});
  }
  all.insert(all.end(), {
                            {"tensor/bf16 batched", bf16, nn, long_batch, 0.95},
                            {"tensor/bf16 odd sizes", bf16, nn, odd, 3.0},
                            {"tensor/bf16 odd output width", bf16, nt, {8192, 50257, 768}, 4.0},
                            {"tensor/bf16 lower x lower", bf16, lower_lower, cube(4096), 3.0},
                            {"tensor/bf16 bias + GELU", bf16, "NTN dddg"_form, cube(4096), 0.95},
                            {"tensor/tf32 NT", f32, nt, cube(4096), 0.9, tf32},
                            {"tensor/tf32 NN", f32, nn, cube(4096), 0.8, tf32},
                            {.name = "tensor/bf16 mma policy, sm_80 code",
                             .element = bf16,
                             .form = nn,
                             .sizes = cube(4096),
                             .must = 0.5,
                             .engine = tg::Engine::mma},
                        });
  return all;
}

std::vector<Workload> emulation() {
  return {
      {"emulated/f32 square", f32, nn, cube(4096), 3.8, emulated},
      {"emulated/f32 tall-skinny", f32, nn, tall_skinny, 1.7, emulated},
      {"emulated/f32 batched, shared B", f32, nn, tensor_times_matrix, 3.0, emulated, Peer::gemm, true},
      {"emulated/f32 lower x lower", f32, lower_lower, cube(4096), 10, emulated},
      {"emulated/f32 lower x lower 3584", f32, lower_lower, cube(3584), 0, emulated},
      {"emulated/f32 lower x lower 4097", f32, lower_lower, cube(4097), 0, emulated},
      {"emulated/f32 lower x lower 5000", f32, lower_lower, cube(5000), 0, emulated},
      {"emulated/f32 odd sizes", f32, nn, odd, 3.8, emulated},
      {"emulated/f32 batched", f32, nn, long_batch, 2.0, emulated},
  };
}

// Emulation on its worst input may take twice the native time.
std::vector<Workload> rejection() {
  std::vector<Workload> all = emulation();
  all.push_back({"emulated/f32 square 2048", f32, nn, cube(2048), 0, emulated});
  all.push_back({"emulated/f32 16384x512x512", f32, nn, {16384, 512, 512}, 0, emulated});
  for (Workload& workload : all) {
    workload.name.replace(0, workload.name.find('/'), "rejected");
    workload.must = 0.5;
    workload.peer = Peer::native;
    workload.unbalanced = true;
  }
  return all;
}

std::vector<Workload> shapes() {
  std::vector<Workload> all{
      {"shapes/f32 Gram", f32, tn, {32, 32, 4194304}, 2.2},
      {"shapes/f32 panel", f32, nn, {4194304, 32, 32}, 1.35},
      {"shapes/f32 small k", f32, nn, {32768, 32768, 64}, 1.2},
      {"shapes/bf16 tall-skinny", bf16, nn, tall_skinny, 1.15},
      {"shapes/f32 matrix x vector", f32, nn, {2048, 1, 524288}, 0.97},
  };
  for (const int64_t m : {1, 16, 128})
    all.push_back({"shapes/bf16 decode " + std::to_string(m), bf16, nt, {m, 28672, 8192}, 0.97});
  for (const Element element : {f32, bf16}) {
    const std::string prefix = "shapes/" + type_name(element);
    all.push_back({prefix + " large k", element, nn, {256, 256, 524288}, 0.95});
    all.push_back({prefix + " tiny batches", element, nn, {16, 16, 16, 100000}, 2.2});
    for (const int64_t side : {512, 1024, 2048})
      all.push_back({prefix + " square " + std::to_string(side), element, nn, cube(side), 0.9});
  }
  return all;
}

// One size at a time is ten times the first row's, to show that time and scratch memory keep in step.
std::vector<Workload> scaling() {
  std::vector<Workload> all;
  const std::pair<const char*, Sizes> variants[] = {{"base", {2049, 2047, 2051, 8}},
                                                    {"10 m", {20490, 2047, 2051, 8}},
                                                    {"10 k", {2049, 2047, 20510, 8}},
                                                    {"10 batches", {2049, 2047, 2051, 80}}};
  for (const auto& [name, sizes] : variants) all.push_back({std::string("scaling/bf16 ") + name, bf16, nn, sizes});
  for (const auto& [name, sizes] : variants)
    all.push_back({std::string("scaling/emulated ") + name, f32, nn, sizes, 0, emulated});
  return all;
}

}  // namespace

std::vector<Workload> fixed_workloads() {
  std::vector<Workload> all;
  for (const auto& group : {core(), tensor(), emulation(), rejection(), shapes(), scaling()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<Workload> sweep_workloads(uint64_t seed) {
  Random random(seed);
  std::vector<Workload> all;
  for (const int64_t multiple : {8, 1}) {
    const auto size = [&] { return (random.log_uniform(16, 16384) + multiple / 2) / multiple * multiple; };
    for (const Element element : {f32, bf16}) {
      const std::string group = std::string(multiple == 8 ? "sweep_8_" : "sweep_any_") + type_name(element) + "/";
      for (int i = 0; i < 100; ++i) {
        const Form form = random.pick({nn, nt, tn, tt});
        const Sizes s{size(), size(), size()};
        const std::string name =
            layout_name(form) + " " + std::to_string(s.m) + "x" + std::to_string(s.n) + "x" + std::to_string(s.k);
        all.push_back({group + name, element, form, s, 0.7});
      }
    }
  }
  return all;
}

}  // namespace bench
