#include "workloads.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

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

std::string type_name(Element element) {
  return element == f32 ? "f32" : element == f64 ? "f64" : element == f16 ? "f16" : "bf16";
}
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
      {"core/f64 square", f64, nn, cube(4096), 1},
      {"core/f64 lower x lower", f64, lower_lower, cube(4096), 4.4},
      {.name = "core/f32 simt policy",
       .element = f32,
       .form = nn,
       .sizes = cube(4096),
       .must = 0.98,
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
                             .is_for_ampere = true},
                        });
  return all;
}

std::vector<Workload> uniform_emulation() {
  return {
      {"emulated/f32 square", f32, nn, cube(4096), 4.2, emulated},
      {"emulated/f32 square 1536", f32, nn, cube(1536), 2.9, emulated},
      {"emulated/f32 narrow", f32, nn, {8192, 1024, 8192}, 3.9, emulated},
      {"emulated/f32 tall-skinny", f32, nn, tall_skinny, 1.7, emulated},
      {"emulated/f32 batched, shared B", f32, nn, tensor_times_matrix, 3.9, emulated, Peer::gemm, true},
      {"emulated/f32 lower x lower", f32, lower_lower, cube(4096), 13.5, emulated},
      {"emulated/f32 lower x lower 3584", f32, lower_lower, cube(3584), 11, emulated},
      {"emulated/f32 lower x lower 4097", f32, lower_lower, cube(4097), 11, emulated},
      {"emulated/f32 lower x lower 5000", f32, lower_lower, cube(5000), 11, emulated},
      {"emulated/f32 odd sizes", f32, nn, odd, 3.8, emulated},
      {"emulated/f32 batched", f32, nn, long_batch, 2.0, emulated},
      {"emulated/f64 square", f64, nn, cube(4096), 1.1, emulated},
      {"emulated/f64 square 8192", f64, nn, cube(8192), 1.3, emulated},
  };
}

std::vector<Workload> emulation() {
  std::vector<Workload> all = uniform_emulation();
  all.push_back({"emulated/f64 square 16384", f64, nn, cube(16384), 1.35, emulated});
  all.emplace_back("emulated/f64 square 16384, workspace", f64, nn, cube(16384), 1.6, emulated).has_workspace = true;
  for (const auto& [family, must] : {std::pair{"log-normal", 3.0}, {"decay", 3.0}, {"softmax", 1.6}})
    all.emplace_back(std::string("emulated/f32 ") + family, f32, nn, cube(4096), must, emulated).family = family;
  for (const Element element : {f32, f64}) {
    all.emplace_back("emulated/" + type_name(element) + " 1024 rows", element, nn, Sizes{1024, 8192, 8192}, 0,
                     emulated);
    all.push_back(all.back());
    all.back().name += ", prepared B";
    all.back().prepared_b = true;
  }
  return all;
}

std::vector<Workload> portable() {
  std::vector<Workload> all{
      {"sm_80/f32 square", f32, nn, cube(4096), 0.92},
      {"sm_80/emulated f32 square", f32, nn, cube(4096), 2, emulated},
      {"sm_80/emulated f32 lower x lower", f32, lower_lower, cube(4096), 7.5, emulated},
      {"sm_80/emulated f64 square 8192, policy", f64, nn, cube(8192), 0.7, emulated},
  };
  for (Workload& workload : all) workload.is_for_ampere = true;
  return all;
}

// Emulation on its worst input may take twice the native time.
std::vector<Workload> rejection() {
  std::vector<Workload> all = uniform_emulation();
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

std::vector<Workload> cliffs() {
  std::vector<Workload> all;
  const auto add = [&](const std::string& what, Element element, Form form, Sizes sizes, double must) -> Workload& {
    return all.emplace_back("cliffs/" + type_name(element) + " " + what + " " + size_name(sizes), element, form, sizes,
                            must);
  };
  add("beta 1", bf16, nn, {5248, 2944, 448}, 0.95).beta = 1;
  add("NT residual", bf16, "NTN dddr"_form, {8192, 4096, 1024}, 0.95);
  add("beta 1", f32, nn, {8192, 8192, 64}, 1).beta = 1;
  add("beta 1", f64, nn, {8191, 8191, 32}, 0.95).beta = 1;
  add("square", f64, nn, cube(4096), 1);
  constexpr int64_t many = 4194304;
  for (const Sizes sizes : {Sizes{many, 8, 8},
                            {many, 1, 1},
                            {many, 3, 5},
                            {many, 17, 2},
                            {many, 2, 32},
                            {many, 16, 16},
                            {many, 31, 29},
                            {1, many, 16}}) {
    add("panel", f32, nn, sizes, 0.95).roofline_must = 0.7;
  }
  for (const int64_t k : {4, 20, 32}) add("tall-skinny", f32, nn, {31000, 29004, k}, 1.4);
  for (const Element element : {f32, bf16}) add("dot", element, nn, {1, 1, 16777216}, 0.9);
  for (const int64_t n : {2, 4, 7}) add("dots", bf16, nn, {1, n, 16000000}, 0.9);
  for (const int64_t side : {1024, 2048}) add("NT", bf16, nt, cube(side), 0).must_apart = 0.98;
  add("to float", bf16, nn, {16384, 16384, 32}, 0.95).float_output = true;
  add("NT", bf16, nt, {513, 8192, 8192}, 0.92);
  add("NT", bf16, nt, {4096, 1152, 4304}, 0.92);
  add("TN", bf16, tn, {6152, 568, 1992}, 0.92);
  add("NN", bf16, nn, {264, 768, 10272}, 0.92);
  for (const Sizes sizes : {Sizes{32, 4096, 4096}, {16, 2560, 2560}}) {
    for (const Form form : {nn, nt}) add(layout_name(form) + " warm", bf16, form, sizes, 0.97).warm = true;
  }
  for (const Sizes sizes : {Sizes{512, 1, 512}, {1, 3072, 1024}}) add("vector", f32, nn, sizes, 0.95);
  add("8 pointers", bf16, nn, {2048, 2048, 2048, 8}, 0.92).pointer_arrays = true;
  for (const int64_t m : {1, 8}) add("decode chain", bf16, nt, {m, 14336, 4096}, 1).decode_chain = true;
  add("lower x lower", bf16, lower_lower, cube(4096), 3.6);
  return all;
}

// Where the runtime chooses by timing, so does the sweeps' peer.
bool is_tuned() {
  const char* const setting = std::getenv("TILEGEMM_TUNE");
  return setting != nullptr && std::string_view(setting) == "1";
}

constexpr const char* invariant_name = "sweep/bf16 NT, batch_invariant";
constexpr const char* mid_sizes_name = "sweep/bf16 NT, warm, 2 to 110 us";

// Twelve shapes that once lost, and sixty from a fixed seed.
std::vector<Workload> mid_sizes() {
  std::vector<Sizes> shapes{cube(1024),        cube(512),         cube(2048),        {520, 8192, 8192},
                            {264, 768, 10272}, {6152, 568, 1992}, {32, 4096, 4096},  {8, 15320, 560},
                            {488, 1040, 24},   {128, 4096, 4096}, {256, 6144, 4096}, {4096, 1152, 4304}};
  std::mt19937 generator(5);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<> logarithm(std::log(16), std::log(16384));
  const auto side = [&] { return static_cast<int64_t>(std::exp(logarithm(generator))) / 8 * 8; };
  while (shapes.size() < 72) {
    const Sizes s{side(), side(), side()};
    if (s.m * s.n * s.k < 20'000'000'000 && s.m * s.n < 20'000'000 && (s.m + s.n) * s.k < 60'000'000)
      shapes.push_back(s);
  }
  std::vector<Workload> all;
  for (const Sizes s : shapes) all.emplace_back(mid_sizes_name + ("/" + size_name(s)), bf16, nt, s).warm = true;
  return all;
}

// Keeps the size's remainder by 8, and by 32 where that puts a row of floats on or off a cache line.
int64_t neighbour_of(int64_t size, Random& random) {
  const int64_t step = size % 32 == 0 ? 32 : 8;
  const int64_t reach = size * 15 / 100 / step;
  const int64_t moved = size + step * (random.below(2 * reach + 1) - reach);
  return moved % 32 == 0 && step == 8 ? size : moved;
}

}  // namespace

std::string size_name(Sizes s) { return std::to_string(s.m) + "x" + std::to_string(s.n) + "x" + std::to_string(s.k); }

std::vector<Sizes> products_of(const Workload& workload) {
  if (!workload.decode_chain) return {workload.sizes};
  const auto [tokens, inner, hidden, batches] = workload.sizes;
  std::vector<Sizes> all;
  for (int i = 0; i < decode_layers; ++i)
    all.insert(all.end(), {{tokens, hidden * 3 / 2, hidden},
                           {tokens, hidden, hidden},
                           {tokens, 2 * inner, hidden},
                           {tokens, hidden, inner}});
  return all;
}

std::vector<Workload> cliff_workloads() { return cliffs(); }

std::vector<Workload> neighbours_of(const Workload& row, Random& random) {
  // These groups repeat the names of others' rows.
  const size_t slash = row.name.find('/');
  const std::string group = row.name.substr(0, slash);
  const std::string name = (group == "emulated" || group == "sm_80" ? group + " " : "") + row.name.substr(slash + 1);
  std::vector<Workload> three(3, row);
  for (Workload& neighbour : three) {
    Sizes& s = neighbour.sizes;
    s = {neighbour_of(s.m, random), neighbour_of(s.n, random), neighbour_of(s.k, random), s.batches};
    if (row.form == lower_lower || row.family != nullptr) s = cube(s.m);
    neighbour.name = "neighbours/" + name + "/" + size_name(s);
  }
  return three;
}

std::vector<Workload> neighbour_workloads(uint64_t seed) {
  Random random(seed);
  std::vector<Workload> rows = cliffs();
  std::ranges::copy_if(emulation(), std::back_inserter(rows), [](const Workload& row) { return row.must > 0; });
  std::ranges::copy(portable(), std::back_inserter(rows));
  std::ranges::copy_if(core(), std::back_inserter(rows), [](const Workload& row) { return row.engine.has_value(); });
  std::vector<Workload> all;
  for (const Workload& row : rows) std::ranges::copy(neighbours_of(row, random), std::back_inserter(all));
  return all;
}

std::vector<Workload> fixed_workloads() {
  std::vector<Workload> all;
  for (const auto& group : {core(), tensor(), emulation(), portable(), rejection(), shapes(), scaling()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

Sizes sweep_sizes(Random& random, int64_t multiple) {
  const auto size = [&](int64_t low, int64_t high) {
    return std::max(multiple, (random.log_uniform(low, high) + multiple / 2) / multiple * multiple);
  };
  Sizes sizes{size(16, 16384), size(16, 16384), size(16, 16384)};
  if (random.one_in(4)) (random.one_in(2) ? sizes.m : sizes.n) = size(1, 128);
  return sizes;
}

SweepTargets targets_of_sweep(const std::string& name) {
  if (is_tuned()) return {{0, INT32_MAX}, {1, INT32_MAX}};
  if (name == invariant_name) return {{0, INT32_MAX}, {0.92, INT32_MAX}};
  if (name == mid_sizes_name) return {{1.18, 5}, {1, 18}};
  return name.starts_with("sweep/bf16, multiples") ? SweepTargets{{1.15, 20}, {1, 50}}
                                                   : SweepTargets{{1.1, 20}, {1.1, 50}};
}

std::vector<Workload> sweep_workloads(uint64_t seed) {
  const struct {
    const char* name;
    Element element;
    int64_t multiple;
    double betas[2];
  } sweeps[] = {
      {"bf16, multiples of 8, beta 0", bf16, 8, {0, 0}},
      {"bf16, multiples of 8, beta 1", bf16, 8, {1, 1}},
      {"bf16, any sizes", bf16, 1, {0, 1}},
      {"f32, multiples of 8", f32, 8, {0, 1}},
      {"f32, any sizes", f32, 1, {0, 1}},
      {"f64, any sizes", f64, 1, {0, 1}},
  };
  Random random(seed);
  std::vector<Workload> all = mid_sizes();
  for (const auto& sweep : sweeps) {
    for (int i = 0; i < 200; ++i) {
      const Form form = random.pick({nn, nt, tn, tt});
      Workload workload{"", sweep.element, form, sweep_sizes(random, sweep.multiple), 0.8};
      workload.beta = sweep.betas[i % 2];
      workload.must_apart = sweep.element == bf16 && sweep.multiple == 8 ? 0.8 : 0.75;
      workload.warm = i / 2 % 2 == 1;
      workload.name = std::string("sweep/") + sweep.name + "/" + layout_name(form) + " " + size_name(workload.sizes) +
                      (workload.beta != 0 ? " beta 1" : "") + (workload.warm ? " warm" : "");
      all.push_back(workload);
    }
  }
  // The four weights of the decode chain's layer.
  for (int64_t m = 1; m <= 8192; m *= 2) {
    for (const Sizes s : {Sizes{m, 6144, 4096}, Sizes{m, 4096, 4096}, Sizes{m, 28672, 4096}, Sizes{m, 4096, 14336}}) {
      Workload& workload = all.emplace_back(invariant_name + ("/" + size_name(s)), bf16, nt, s);
      workload.batch_invariant = true;
      workload.must_apart = 0.72;
    }
  }
  if (is_tuned()) {
    for (Workload& workload : all) {
      workload.peer = Peer::cublaslt;
      workload.must = workload.must_apart = 0;
    }
  }
  return all;
}

}  // namespace bench
