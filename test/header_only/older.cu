// The instructions for narrow types that differ between architectures. This is built for each.
#include "calls.hpp"

namespace support {
namespace {

constexpr tg::Policy small{.engine = mma, .block = {32, 32}, .stages = 2};

// Older toolkits lack e8m0.
#if CUDART_VERSION >= 12080
using PowerOfTwo = __nv_fp8_e8m0;
#else
using PowerOfTwo = e4m3;
#endif

Runner quantizing() {
  const Operand to = rows(E::e4m3).scaled(1, 128, rows(element_of<PowerOfTwo>)).automatic();
  Runner path = path_for(native, operation(Operation::quantize, rows(E::bf16), to));
  path.plan = [](const Product& /*p*/) { return tg::Plan{}; };
  path.run = [](const Product& p) {
    return tg::quantize(p.a.view<const bf16, by_rows>(),
                        tg::autoscaled<1, 128>(p.c.view<e4m3, by_rows>(), p.c.scales.view<PowerOfTwo, by_rows>()),
                        p.options);
  };
  return path;
}

Runner fp8_by_four_bits() {
  const Product blank =
      product(rows(E::e4m3).scaled(1, tg::whole, rows(E::f32)), cols(E::s4).scaled(128, 1, rows(E::f32)), rows(E::f32));
  return header_only<tg::Policy{.block = {32, 32, 16}}>(blank, [](const Product& p) {
    return tuple(tg::scaled<1, tg::whole>(p.a.view<const e4m3, by_rows>(), p.a.scales.view<const float, by_rows>()),
                 tg::scaled<128, 1>(p.b.view<const tg::s4, by_cols>(), p.b.scales.view<const float, by_rows>()),
                 p.c.view<float, by_rows>(), p.options, ep::Identity{});
  });
}

const Register older_paths{fp8_in_blocks<small>(), exact_integers<small>(), fp8_by_four_bits(),
                           four_bits_to_fp8<tg::Policy{.engine = gemv}>(), quantizing()};

}  // namespace
}  // namespace support
