/* SPDX-License-Identifier: MIT */
/* A peer's record in an all-gather is the real rank's, with what tells ranks apart changed. */
#ifndef DAEMON_NCCL_FORGE_H
#define DAEMON_NCCL_FORGE_H

#include <string.h>

#include "shim/nccl/layout.h"

struct communicator;

/* Changes a copy of the real rank's @record into that of @peer. */
typedef void forger(const struct communicator *communicator, uint32_t peer, char *record);

forger forge_addresses, forge_peer_info, forge_graphs, forge_color;

/* For fields of up to 8 bytes, or the first 8 of a longer one. */
static inline uint64_t field_get(const char *record, struct nccl_field field)
{
	uint64_t value = 0;

	memcpy(&value, record + field.offset, field.size < 8 ? field.size : 8);
	return value;
}

static inline void field_put(char *record, struct nccl_field field, uint64_t value)
{
	memcpy(record + field.offset, &value, field.size < 8 ? field.size : 8);
}

#endif
