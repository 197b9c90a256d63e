/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_BENCH_WORKLOADS_NAP_H
#define SELFTESTS_BENCH_WORKLOADS_NAP_H

#include <stdbool.h>

/* Whether NCCL's threads sleep where they would spin. Set it before they start. */
extern bool naps;

#endif
