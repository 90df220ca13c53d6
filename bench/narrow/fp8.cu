#include "multiply.cuh"

template tilegemm::Status bench::multiply<bench::LineScales<__nv_fp8_e4m3>>(const NarrowProduct&);
template tilegemm::Status bench::multiply<bench::BlockScales>(const NarrowProduct&);
