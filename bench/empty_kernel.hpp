// An ordinary kernel that does nothing. The kernel after it cannot start early.
#pragma once

#include <driver_types.h>

namespace bench {

void enqueue_empty_kernel(cudaStream_t stream);

}  // namespace bench
