// The kernels that the host side of the methods does not include itself. Those of narrow types are apart.
#pragma once

#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/modular/product.cuh"
#include "tilegemm/method/modular/residues.cuh"
#include "tilegemm/method/split_half/kernels.cuh"
#include "tilegemm/method/split_half/splitter.cuh"
