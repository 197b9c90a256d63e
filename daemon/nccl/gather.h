/* SPDX-License-Identifier: MIT */
/* The peers' part in the all-gathers round a communicator's bootstrap ring. */
#ifndef DAEMON_NCCL_GATHER_H
#define DAEMON_NCCL_GATHER_H

#include "daemon/bytes.h"
#include "daemon/nccl/forge.h"

#define GATHERS_AT_START 3

/* The previous rank or the next. Each passes on the records of the ranks behind it. */
struct neighbour {
	struct stream *stream;
	int direction;
	uint32_t sent, due; /* records */
};

struct gather {
	struct neighbour previous, next;
	uint32_t count; /* of those that have begun */
	uint32_t size;	/* of a record, while the real rank's is awaited */
	bool ended;	/* the real rank has closed the ring */
	struct buffer record;
	forger *forge;		 /* NULL if all records are the same */
	int32_t *places;	 /* in a split: each rank's in the child, or -1 */
	struct buffer peer_info; /* the real rank's */
};

/* Takes over both streams. @previous may be NULL, after a failure. */
void gather_begin(struct communicator *communicator, struct stream *next, struct stream *previous);
void gather_free(struct gather *gather);

bool gather_under_way(const struct gather *gather);

/* The real rank's handle for the communicator, if @address lies in NCCL's record of it; or 0. */
uint64_t gather_find_handle(const struct communicator *communicator, uint64_t address);

#endif
