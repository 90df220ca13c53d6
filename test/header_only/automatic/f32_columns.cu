// Automatic choice for float with a column-major A. A column-major C shares its kernels with another layout.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f32_columns_paths{runner<native, float, "TNN"_form>(), runner<native, float, "TTN"_form>(),
                                 runner<native, float, "NNT"_form>()};

}  // namespace
}  // namespace support
