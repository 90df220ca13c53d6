// Automatic choice for grouped products, which the random ones take through its kernels.
#include "paths.hpp"

namespace support {
namespace {

const RegisterNarrow automatic_paths{
    {"automatic rows", run_grouped<native, Rows<f16>, Plain<f16, by_cols>, Rows<f16>>},
    {"automatic float along k", run_grouped<emulated, Cols<float, by_cols>, Rows<float>, Plain<float, by_rows>>},
};

}  // namespace
}  // namespace support
