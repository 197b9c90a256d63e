/* SPDX-License-Identifier: MIT */
/* What all parts of the stand-in GPU share. */
#ifndef SELFTESTS_RIG_RIG_H
#define SELFTESTS_RIG_RIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_S 1000000000LL

/* From the environment; README.md describes them. */
extern struct settings {
	uint64_t memory;
	bool vmm, hollow, crowded, trace;
} settings;

/* What the rig cannot play ends the process: an error code could pass for the product's. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zalloc(size_t size) __attribute__((returns_nonnull));
void *map_file(const char *path, size_t *size);

/* In nanoseconds. As on a real GPU, it is none of the host's clocks. */
int64_t gpu_clock(void);

#endif
