/* SPDX-License-Identifier: MIT */
/* The rig has CUDA 13's prototypes. These are the calls that differ in a libnccl for CUDA 12. */
#ifndef SELFTESTS_RIG_CUDA_CUDA12_H
#define SELFTESTS_RIG_CUDA_CUDA12_H

/* Only the runtime of CUDA 12 has a function of this name. */
#define CUDA12_SIGN "cudaGetDeviceProperties_v2"

/* NULL if CUDA 13's serves. */
void *cuda12_stand_in(const char *name);

#endif
