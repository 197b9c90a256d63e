/* SPDX-License-Identifier: MIT */
/*
 * A delay plug-in is a shared object that says how long each operation takes. It needs nothing but
 * this header, and defines the one symbol at its end. Within a version, fields are only ever added,
 * at the end of struct trainemu_operation.
 */
#ifndef LIBEMU_TRAINEMU_PLUGIN_H
#define LIBEMU_TRAINEMU_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define TRAINEMU_PLUGIN_VERSION 1

struct trainemu_operation {
	const char *name;    /* as in the record: "all_reduce", "send"... */
	const char *library; /* "gloo" or "nccl" */
	uint64_t bytes;	     /* of the largest buffer at any rank, as nccl-tests counts */

	/* The global ranks first, first + stride... take part. A send or a receive has two. */
	uint32_t ranks, first;
	int32_t stride;

	uint32_t world, ranks_per_node;
	double rate_bits_per_s, latency_s; /* of [link], as it is now */
	double modelled_s;		   /* what trainemu would take; return it to leave it so */
};

struct trainemu_plugin {
	uint32_t version; /* TRAINEMU_PLUGIN_VERSION */

	/*
	 * Returns the seconds from the last rank's start to its end, from 0 to a day. The job waits
	 * meanwhile. The answer is kept for like operations, until the links change.
	 */
	double (*time)(void *state, const struct trainemu_operation *operation);

	/*
	 * These may be NULL. Each process of trainemu opens it once, with plugin.argument or "".
	 * Returns 0, or else has written the cause into @why.
	 */
	int (*open)(const char *argument, void **state, char *why, size_t room);
	void (*close)(void *state);
};

#ifdef __cplusplus
extern "C" const struct trainemu_plugin trainemu_plugin;
#else
extern const struct trainemu_plugin trainemu_plugin;
#endif

#endif
