/* SPDX-License-Identifier: MIT */
/* Announces the start and the end of one operation. */
#ifndef SHIM_GLOO_OPERATION_H
#define SHIM_GLOO_OPERATION_H

#include "shim/announce.h"
#include "shim/gloo/group.h"

struct operation {
	struct group *group;
	struct emu_op op; /* its ranks and rank are taken from the group */
	uint64_t tag;
	enum invention invented;
	int64_t awaited; /* since when, for a send or receive */
	uint64_t id;
	bool running;
};

/* NULL if a collective on this context has no peers to play, and must be left alone. */
struct group *group_with_peers(const gloo_context_ptr *context);

/* Stops the run unless @buffer is one of @group's. @options names the structure that it is in. */
void verify_buffer(const struct group *group, const struct gloo_buffer *buffer,
		   const char *options);

void operation_start(struct operation *operation);

/* Writes over the result, if the user has given one. */
void operation_override(struct operation *operation, void *result, size_t size);

void operation_end(struct operation *operation);
/* Does nothing unless it is running. */
void operation_abandon(const struct operation *operation);

#endif
