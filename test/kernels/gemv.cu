// The gemv kernels. A block for every few entries of a full matrix is too slow to simulate, so host/gemv_test.cpp
// simulates thin products.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy column{.engine = gemv, .block = {8, 1, 64}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}, .split_k = 3};
constexpr tg::Policy dot{.engine = gemv, .block = {1, 1, 512}, .split_k = 2};

const Register gemv_paths{
    runner<column, double, "TNN"_form>(),
    runner<row, bf16, "NNN ddd+"_form>(),
    runner<dot, bf16, "NNN ddd+"_form>(),
};

}  // namespace
}  // namespace support
