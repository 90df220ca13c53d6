// The kernels of narrow types.
#pragma once

#include "tilegemm/epilogue/fused/quantizing.cuh"
#include "tilegemm/method/narrow/byte_mma.cuh"
#include "tilegemm/method/narrow/decoding_loader.cuh"
#include "tilegemm/method/narrow/few_rows.cuh"
#include "tilegemm/method/narrow/quantize.cuh"

#include "tilegemm/method/narrow/byte_wgmma.cuh"
#include "tilegemm/method/narrow/decoding_wgmma.cuh"
#include "tilegemm/method/narrow/widening_wgmma.cuh"
