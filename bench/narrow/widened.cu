#include "multiply.cuh"

template tilegemm::Status bench::multiply<bench::Fp8TimesFourBits>(const NarrowProduct&);
