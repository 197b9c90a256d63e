/* SPDX-License-Identifier: MIT */
/* The kernel's end of a connection: a ring of slots, whose other end is NCCL's proxy thread. */
#ifndef SELFTESTS_RIG_NCCL_PIPE_H
#define SELFTESTS_RIG_NCCL_PIPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PIPE_SLOTS 8

enum protocol {
	LL,
	LL128,
	SIMPLE,
	PROTOCOLS
};

struct pipe {
	enum protocol protocol;
	/* The slots that one message takes. */
	unsigned int stride;
	size_t slot_size;
	char *buffer, *slots;
	/* The next slot's number, which all protocols share and which outlives the kernel. */
	uint64_t *step;
	_Atomic uint64_t *head, *tail;
};

void pipe_open(struct pipe *pipe, void *connection, enum protocol protocol, unsigned int stride,
	       size_t buffer_size);
/* Skips to a multiple of @slots. A receiver gives the skipped ones back. */
void pipe_align(struct pipe *pipe, unsigned int slots, bool receiving);
char *pipe_slot(const struct pipe *pipe);

/* Sizes are of the data, without the flags that LL and LL128 add. */
bool pipe_has_room(const struct pipe *pipe);
/* @data is NULL to send what the slot holds. */
void pipe_send(struct pipe *pipe, const char *data, size_t bytes);

bool pipe_has_message(const struct pipe *pipe, size_t bytes);
/* Returns the message's data: in the slot, or unpacked into @scratch. */
const char *pipe_read(const struct pipe *pipe, char *scratch, size_t bytes);
void pipe_release(struct pipe *pipe, size_t bytes);

#endif
