/* SPDX-License-Identifier: MIT */
/* What NCCL's Socket transport sends: on which connections, how many messages, and how long. */
#ifndef LIBEMU_NCCL_WIRE_H
#define LIBEMU_NCCL_WIRE_H

#include "libemu/core/frame.h"
#include "libemu/nccl/pat.h"

#define EMU_NCCL_HEADER 4
#define EMU_NCCL_MAX_CONNECTIONS (2 * EMU_NCCL_PAT_MAX_DIMENSIONS)

extern const struct emu_frame_format emu_nccl_format;

/* One direction between the real rank and a peer. */
struct emu_nccl_connection {
	uint32_t peer;
	uint32_t sends; /* the real rank does */
	uint32_t messages;
	uint32_t socket; /* the engine's number for it */
};

/* What one channel does for a task. */
struct emu_nccl_part {
	struct emu_op op;
	uint32_t algorithm, protocol;
	uint32_t channel;
	uint32_t second_tree;
	struct emu_nccl_share share;
	const struct emu_nccl_connection *connections;
	size_t nr_connections;
};

extern const char *const emu_nccl_algorithm_names[EMU_NCCL_ALGORITHMS];
extern const char *const emu_nccl_protocol_names[EMU_NCCL_PROTOCOLS];

/* Whether all ranks do the same at the same time. Otherwise messages are relayed, or go to one
 * peer. */
bool emu_nccl_in_step(const struct emu_nccl_part *part);

/* Whether the engine could hold its messages. The rest of this file takes that for granted. */
bool emu_nccl_part_valid(const struct emu_nccl_part *part);

/* Messages that make up a chunk. */
uint32_t emu_nccl_slices(const struct emu_nccl_part *part);

/* On each connection, and the length of message @index from @rank. Not for PAT. */
int64_t emu_nccl_messages(const struct emu_nccl_part *part);
int64_t emu_nccl_message_bytes(const struct emu_nccl_part *part, uint32_t rank, int64_t index);

/* Where a broadcast or a reduction begins its way round the ring. */
uint32_t emu_nccl_chain_head(const struct emu_op *op);

/*
 * Those that NCCL will use, with neither messages nor sockets; that needs no share. Returns how
 * many.
 */
size_t emu_nccl_connections(const struct emu_nccl_part *part,
			    struct emu_nccl_connection list[EMU_NCCL_MAX_CONNECTIONS]);

/* NULL if the part has no such connection. */
const struct emu_nccl_connection *emu_nccl_connection(const struct emu_nccl_part *part,
						      uint32_t peer, bool sends);

struct emu_nccl_pat emu_nccl_pat_of(const struct emu_nccl_part *part);

#endif
