#include "multiply.cuh"

template tilegemm::Status bench::multiply<bench::ExactIntegers>(const NarrowProduct&);
template tilegemm::Status bench::multiply<bench::LineScales<std::int8_t>>(const NarrowProduct&);
