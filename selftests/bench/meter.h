/* SPDX-License-Identifier: MIT */
/* What the benchmarks in C measure with. */
#ifndef SELFTESTS_BENCH_METER_H
#define SELFTESTS_BENCH_METER_H

#include "selftests/kmod/rig.h"

/* Of a whole guest so far, in whose virtual time a nanosecond that is not idle is one. */
int64_t meter_instructions(void);

/* Reorders @values. */
int64_t meter_median(int64_t *values, size_t count);

/* Has the kernel stamp the packets that a device hands to @fd. */
void meter_stamp(int fd);
/* Returns their stamp. */
int64_t meter_receive(int fd, void *bytes, size_t length);

/* A line for kmod.py. */
__attribute__((format(printf, 2, 3))) void meter_report(double value, const char *name, ...);

#endif
