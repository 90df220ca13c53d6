#include "multiply.cuh"

template tilegemm::Status bench::multiply<bench::OneScale>(const NarrowProduct&);
template tilegemm::Status bench::multiply<bench::RowMajorB>(const NarrowProduct&);
