// SPDX-License-Identifier: MIT
#include "shim/cuda/pass.h"

extern "C" __global__ void trainemu_fill(struct fill fill)
{
	fill_share(fill, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}
