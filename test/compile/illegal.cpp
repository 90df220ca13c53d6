// Calls that must not compile. With ILLEGAL defined, each must give one error, with the words after "says".
#include <tilegemm/complex.cuh>
#include <tilegemm/device.cuh>
#include <tilegemm/narrow.cuh>
#include <tilegemm/solve.cuh>
#include <tilegemm/testing/simulator.hpp>

namespace tg = tilegemm;
using enum tg::Engine;
using enum tg::Math;
using half = __half;

namespace {

template <auto Kernel, class In = float, class Out = In, class Other = In, class Epilogue = tg::epilogue::Identity>
bool dense() {
  const auto a = tg::row_major<In>(nullptr, 0, 0);
  const auto b = tg::row_major<Other>(nullptr, 0, 0);
  const auto c = tg::row_major<Out>(nullptr, 0, 0);
  return tg::testing::simulate<Kernel>(a, b, c, {}, Epilogue{}).ok();
}

// The simulator refuses wgmma outright, so these only plan.
template <tg::Policy P, class In = float>
bool planned(const auto& c) {
  const auto a = tg::row_major<In>(nullptr, 0, 0);
  return tg::detail::call<tg::detail::Explicit<P>, tg::detail::Simulator, tg::detail::Purpose::plan>(
             a, a, c, {}, tg::epilogue::Identity{})
      .status.ok();
}

template <tg::Policy P, class In = half>
bool planned() {
  return planned<P, In>(tg::row_major<In>(nullptr, 0, 0));
}

constexpr tg::Policy legal{.block = {8, 8, 4}, .threads = {2, 2}};

struct Narrowing {
  float operator()(double x, tg::Coord /*at*/) const { return static_cast<float>(x); }
};

struct Owning {
  std::string name;
  float operator()(float x, tg::Coord /*at*/) const { return x; }
};

struct Silent {
  void operator()(float /*x*/, tg::Coord /*at*/) const {}
};

struct Placeless {
  float operator()(float x) const { return x; }
};

namespace ep = tg::epilogue;

constexpr auto floats = tg::row_major<float>(nullptr, 0, 0);
constexpr float* results = nullptr;

bool fused(const auto& links, const auto& a, const auto& b, const auto& c) {
  return tg::testing::simulate<legal>(a, b, c, {}, links).ok();
}

bool fused(const auto& links) { return fused(links, floats, floats, floats); }

struct Stateless {
  static float lift(float x, std::int64_t /*index*/) { return x; }
};

struct Huge : ep::Sum {
  template <class X>
  static tg::detail::Array<X, 33> identity();
};

struct Unmerged : Stateless {
  template <class X>
  static X identity();
};

struct OneOfTwo {
  float operator()(float x0, float x1, tg::Coord /*at*/) const { return x0 + x1; }
};

struct TwoOfTwo {
  tg::Pair<> operator()(float x0, float x1, tg::Coord /*at*/) const { return {x1, x0}; }
};

template <tg::Policy P, class In = float>
auto block() {
  return tg::device::BlockGemm<P, In>(0, 0, {});
}

}  // namespace

int main() {
#ifdef ILLEGAL
  // clang-format off
  dense<tg::Policy{.stages = -1}>();  // says must be in 0...4096
  dense<tf32, double>();  // says Math::tf32 is for float inputs
  dense<tg::Policy{.engine = simt, .math = tf32}>();  // says Math::tf32 needs the mma or wgmma engine
  dense<tg::Policy{.block = {64, 64, 8}, .threads = {64, 32}}>();  // says must be at most 1024
  dense<tg::Policy{.block = {16, 16, 4}, .threads = {32, 8}}>();  // says threads.m must divide block.m
  dense<tg::Policy{.block = {128, 128, 8}, .threads = {4, 4}}>();  // says at most 256 outputs
  dense<tg::Policy{.vector = 3}>();  // says vector must be 1, 2 or 4
  dense<tg::Policy{.block = {16, 16, 2}, .vector = 4}>();  // says vector must divide
  dense<tg::Policy{.stages = 5}>();  // says stages must be 1...4 on simt
  dense<tg::Policy{.cluster = {2, 1}}>();  // says only the wgmma engine has clusters
  dense<tg::Policy{.engine = mma, .threads = {4, 8}}>();  // says a warp is 8 x 4 threads
  dense<tg::Policy{.engine = mma, .block = {64, 64, 4}}>();  // says on mma block.m must be
  dense<tg::Policy{.engine = mma, .block = {128, 128, 128}}>();  // says more than 227 KiB
  planned<tg::Policy{.engine = wgmma}, float>();  // says wgmma takes 16-bit inputs
  planned<tg::Policy{.engine = wgmma, .threads = {16, 16}}>();  // says one to four warpgroups
  planned<tg::Policy{.engine = wgmma, .block = {128, 100}}>();  // says and each warpgroup across
  planned<tg::Policy{.engine = wgmma, .block = {128, 128, 32}}>();  // says block.k must be 64
  planned<tg::Policy{.engine = wgmma, .block = {256, 256}}>();  // says at most 192 outputs
  planned<tg::Policy{.engine = wgmma, .cluster = {3, 1}}>();  // says cluster.m * cluster.n must be
  planned<tg::Policy{.engine = wgmma, .math = emulated, .block = {128, 256}}, float>();  // says 64 or 128 by 128 for float
  dense<tg::Policy{.engine = small_k, .threads = {8, 16}}>();  // says threads.m must be 4
  dense<tg::Policy{.engine = small_k, .block = {64, 0, 128}}>();  // says block.k at most 64
  planned<tg::Policy{.engine = small_k}>(tg::row_major<float>(nullptr, 0, 0).lower());  // says dense views only
  planned<tg::Policy{.engine = wgmma, .block = {24, 128}}, half>(tg::row_major<half>(nullptr, 0, 0).lower());  // says if a view is masked
  dense<legal, int>();  // says elements must be float, double
  dense<legal, float, float, double>();  // says the same element type
  dense<legal, float, half>();  // says C must have the inputs' element type
  dense<legal, float, const float>();  // says must not be a view of const
  dense<legal, double, double, double, Narrowing>();  // says must not return a type narrower
  dense<legal, float, float, float, Owning>();  // says an epilogue must be trivially copyable
  dense<legal, float, float, float, Silent>();  // says must return the new value of x
  dense<legal, float, float, float, Placeless>();  // says must be callable as f(x, tg::Coord)
  dense<tg::Policy{.engine = simt, .math = emulated}>();  // says needs the wgmma or the mma engine
  dense<tg::Policy{.engine = mma, .math = emulated, .block = {64, 64}}>();  // says an mma block is 64 or 128 by 128
  dense<tg::Policy{.engine = mma, .math = emulated, .split_in_registers = {true}}>();  // says registers is for the wgmma
  dense<tg::Policy{.engine = wgmma, .math = emulated, .split_in_registers = {true, true}}>();  // says takes one input
  dense<tg::Policy{.engine = wgmma, .split_in_registers = {true}}, half>();  // says is for float inputs that are multiplied as halves
  dense<tg::Policy{.engine = small_k, .math = tf32}>();  // says has only Math::native
  dense<tg::Policy{.engine = mma, .stages = 9}>();  // says 1...8 on mma
  planned<tg::Policy{.engine = wgmma, .stages = 1}>();  // says 2...12 on wgmma
  dense<tg::Policy{.ping_pong = true}>();  // says ping_pong is for the wgmma engine
  planned<tg::Policy{.engine = wgmma, .threads = {64, 4}, .ping_pong = true}>();  // says one warpgroup
  dense<tg::Policy{.cluster_k = 9}>();  // says at most 8 blocks
  dense<tg::Policy{.engine = small_k, .cluster_k = 2}>();  // says has no cluster_k
  dense<tg::Policy{.engine = panel, .math = tf32}>();  // says take Math::native and dense views
  dense<tg::Policy{.engine = gemv, .stages = 2}>();  // says threads must be {1, 256}
  dense<tg::Policy{.engine = panel, .block = {64, 8, 64}}>();  // says block.k at most 32
  dense<tg::Policy{.engine = gemv, .block = {8, 8}}>();  // says one of block.m and block.n must be 1
  fused(ep::store(tg::row_major<const float>(nullptr, 0, 0)));  // says store takes a view of float
  fused(ep::store(floats.lower()));  // says store takes a dense view
  fused(ep::reduce_rows(Stateless{}, results));  // says needs a const or static identity
  fused(ep::reduce_cols(Huge{}, results));  // says the state at most 128 bytes
  fused(ep::chain(ep::Relu{}, ep::reduce_all(Unmerged{}, results)));  // says needs lift(x, index) and merge
  fused(ep::reduce_rows(ep::ArgMin{}, results));  // says which is int64_t for ArgMin
  fused(ep::combine_pairs(ep::Relu{}));  // says must be callable as f(x0, x1, tg::Coord)
  fused(ep::combine_pairs(TwoOfTwo{}));  // says must return one float or double
  fused(ep::map_pairs(OneOfTwo{}));  // says must return a tg::Pair
  fused(ep::chain(ep::SwiGlu{}, ep::GeGlu{}));  // says no functor of pairs may follow
  fused(ep::SwiGlu{}, floats, floats, floats.lower());  // says so C must not be masked
  fused(ep::Relu{}, tg::interleaved(floats, floats), floats, floats);  // says only B can be interleaved
  tg::interleaved(floats, floats.transposed());  // says interleaved takes two dense views
  block<legal, int>();  // says BlockGemm multiplies float
  block<tg::Policy{.engine = gemv}>();  // says BlockGemm runs on the simt, mma and wgmma
  block<tg::Policy{.engine = wgmma, .math = emulated}>();  // says BlockGemm takes Math::native
  block<tg::Policy{.engine = wgmma, .block = {24, 128}}, half>();  // says on wgmma BlockGemm takes
  block<legal>().apply(ep::store(floats));  // says BlockGemm applies functors of one entry
  block<legal>().store(floats.lower());  // says BlockGemm takes dense views
  block<legal>().accumulate(floats, floats, *new decltype(block<legal>())::TempStorage);  // says must have the element type and the layout
  dense<native, tg::u4, float, tg::u4>();  // says narrow inputs multiply as
  dense<native, int8_t, double>();  // says with narrow inputs C is float
  dense<native, __nv_fp8_e4m3, int32_t>();  // says an int32_t C takes plain views
  dense<tg::Policy{.engine = gemv}, int8_t, float>();  // says run on the mma and wgmma engines
  const auto bytes = tg::row_major<int8_t>(nullptr, 0, 0);
  const auto halves = tg::row_major<half>(nullptr, 0, 0);
  tg::testing::simulate<native>(tg::scaled<1, 32>(bytes, floats), bytes, floats).ok();  // says their blocks along k are 128 or tg::whole
  tg::testing::simulate<native>(halves, tg::scaled<24, 1>(bytes, floats), floats).ok();  // says the blocks of weights along k
  const auto fp8 = tg::row_major<__nv_fp8_e4m3>(nullptr, 0, 0);
  const auto fp4 = tg::col_major<tg::e2m1>(nullptr, 0, 0);
  tg::testing::simulate<native>(tg::scaled<1, 32>(fp8, floats), fp4, floats).ok();  // says beside four bits, the blocks of FP8
  tg::testing::simulate<native>(fp8, tg::scaled<32, 1>(fp4, floats, floats), floats).ok();  // says only tg::u4 and tg::s4 have zero points
  tg::testing::simulate<tg::Policy{.engine = gemv}>(fp8, fp4, floats).ok();  // says FP8 x four bits runs on
  tg::testing::simulate<tg::Policy{.engine = wgmma, .block = {128, 256}}>(fp8, fp4, floats).ok();  // says a warpgroup for each 64 lines of weights
  tg::testing::simulate<native>(halves, halves, tg::autoscaled<1, tg::whole>(bytes, floats)).ok();  // says use tg::quantize
  tg::testing::simulate_quantize(floats, halves).ok();  // says quantising writes FP8
  tg::scaled<1, 1>(bytes, floats, halves);  // says zero points must be a dense view
  const auto grouped = floats.grouped(tg::groups<int>(nullptr, 0));
  tg::testing::simulate<legal>(grouped, floats, floats).ok();  // says groups cut one size of a product
  tg::testing::simulate<legal>(grouped, floats.lower(), grouped).ok();  // says takes no masks
  tg::testing::simulate<tg::Policy{.split_k = 2}>(grouped, floats, grouped).ok();  // says there is no split_k
  tg::testing::simulate<tg::Policy{.split_k = 2, .split_tiles = 1}>(grouped.transposed(), grouped, floats).ok();  // says split_tiles must be 0
  tg::testing::simulate<legal>(floats, grouped.transposed(), grouped.transposed(), {}, ep::SwiGlu{}).ok();  // says could cut a pair
  tg::scaled<128, 128>(bytes.grouped(tg::groups<int>(nullptr, 0)), floats);  // says a scale's block is 1 or tg::whole
  const auto complex = tg::row_major<float2>(nullptr, 0, 0);
  tg::symmetric(floats);  // says take the stored half
  tg::testing::simulate<legal>(floats, floats, tg::symmetric(floats.lower())).ok();  // says only an input can be symmetric
  tg::testing::simulate<legal>(tg::symmetric(halves.lower()), bytes, floats).ok();  // says narrow inputs takes no symmetric
  dense<tg::Policy{.engine = small_k}, float2>();  // says native complex products run on
  dense<tg::Policy{.engine = panel, .block = {64, 8, 9}}, float2>();  // says at most 8 for complex inputs
  dense<tg::Policy{.engine = wgmma, .split_k = 2, .lean = true}, half>();  // says lean is for the wgmma, simt, panel and gemv engines
  dense<tg::Policy{.block = {32, 32}, .lean = true}>();  // says a lean simt policy has
  dense<tg::Policy{.engine = panel, .block = {4, 256}, .lean = true}>();  // says a lean panel policy has
  dense<tg::Policy{.engine = gemv, .block = {512, 1}, .lean = true}>();  // says a lean gemv block has
  dense<tg::Policy{.engine = wgmma, .block = {64, 24}, .lean = true}, half>();  // says a multiple of 16 columns
  dense<tg::Policy{.engine = wgmma, .block = {16, 64}, .cluster = {1, 4}, .lean = true}, half>();  // says a side of at least 32
  dense<legal, float2, float2, float2, ep::Relu>();  // says the shipped activations are for real numbers
  fused(ep::reduce_rows(ep::Max{}, complex.data()), complex, complex, complex);  // says only Sum takes complex
  tg::testing::simulate_solve(floats, floats).ok();  // says A must be a triangle
  tg::testing::simulate_solve(halves.lower(), halves).ok();  // says multiply_in_place take one element type
  tg::testing::simulate_solve(floats.lower(), floats.lower()).ok();  // says B is overwritten
  // clang-format on
#endif
  return dense<legal>() && fused(ep::SwiGlu{}) && planned<legal>() ? 0 : 1;
}
