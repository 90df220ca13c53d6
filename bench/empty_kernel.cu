#include "empty_kernel.hpp"

namespace bench {
namespace {

__global__ void do_nothing() {}

}  // namespace

void enqueue_empty_kernel(cudaStream_t stream) { do_nothing<<<1, 32, 0, stream>>>(); }

}  // namespace bench
