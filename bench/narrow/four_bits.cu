#include "multiply.cuh"

template tilegemm::Status bench::multiply<bench::FourBits<false>>(const NarrowProduct&);
template tilegemm::Status bench::multiply<bench::FourBits<true>>(const NarrowProduct&);
