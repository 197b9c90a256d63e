/* SPDX-License-Identifier: MIT */
/* What lies behind the public header. Nothing else of libemu is exported. */
#ifndef LIBEMU_API_API_H
#define LIBEMU_API_API_H

#pragma GCC visibility push(default)
#include "libemu/trainemu.h"
#pragma GCC visibility pop

#include "libemu/config.h"

struct trainemu_cluster {
	struct emu_config given;
	/* If @resolved: a copy that is checked, at time 0, and has its files loaded. */
	struct emu_config config;
	bool resolved;

	/* Of the last call. */
	int err;
	char *causes; /* may be NULL */
	size_t causes_size;
};

/* Begins a public call. Returns the stream for its errors, or NULL without memory. */
FILE *emu_api_enter(struct trainemu_cluster *cluster);
/* Ends it, and returns @err. */
int emu_api_leave(struct trainemu_cluster *cluster, FILE *errors, int err);
/* The whole of a call that was given NULL, which @cluster may be too. Returns -EINVAL. */
int emu_api_refuse_null(struct trainemu_cluster *cluster);

/* Makes cluster->config. Returns 0 or a negative errno. */
int emu_api_resolve(struct trainemu_cluster *cluster, FILE *errors);

/* The folder of the fabrics that were installed with the library. Free it; NULL without memory. */
char *emu_api_fabrics(void);

#endif
