// The panel and gemv kernels.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy narrow{.engine = panel, .block = {600, 7, 13}};
constexpr tg::Policy tiny{.engine = panel, .block = {1000, 5, 7}};
constexpr tg::Policy low{.engine = panel, .block = {3, 256, 32}};
constexpr tg::Policy column{.engine = gemv, .block = {8, 1, 64}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}, .split_k = 3};
constexpr tg::Policy dot{.engine = gemv, .block = {1, 1, 512}, .split_k = 2};

const Register paths{
    runner<narrow, float, "NNN ddd+"_form>(), runner<low, double, "TTN dddr"_form>(),
    runner<tiny, f16, "NNT"_form, float>(),   runner<column, double, "TNN"_form>(),
    runner<row, bf16, "NNN ddd+"_form>(),     runner<dot, bf16, "NNN ddd+"_form>(),
};

}  // namespace
}  // namespace support
