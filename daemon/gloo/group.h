/* SPDX-License-Identifier: MIT */
/* The real rank's Gloo contexts, and the peers' part in connecting them. */
#ifndef DAEMON_GLOO_GROUP_H
#define DAEMON_GLOO_GROUP_H

#include "daemon/gloo/address.h"
#include "daemon/group.h"
#include "libemu/core/schedule.h"

enum peer_state {
	PEER_UNUSED,
	PEER_COUNTED, /* an operation is about to ask for it */
	PEER_DIALLED,
};

struct gloo_group {
	struct group base;
	bool untouched;

	/* Once the real rank has published its address: */
	struct buffer prefix; /* of the group's keys in the store */
	struct buffer record;
	struct gloo_address address;
	uint8_t peers[]; /* enum peer_state */
};

/* False, with the run stopped, if the emulated cluster cannot have such a group. */
bool gloo_group_open(struct seat *seat, int pid, uint32_t alias, const struct place *place);

/* The store has been given a value. It may be the real rank's address. */
void gloo_saw_value(struct seat *seat, struct bytes key, struct bytes value);

/* Whether @key is that of a peer's address. With @record, appends the address and dials. */
bool gloo_peer_address(struct seat *seat, struct bytes key, struct buffer *record);

/* False, with the job ended, if there are too few descriptors for the peers of @schedule. */
bool gloo_group_reserve(struct group *group, const struct emu_op *op,
			const struct emu_schedule *schedule);

/* Refuses a job whose rendezvous has not come through the store. */
void gloo_check_groups(struct daemon *daemon, int64_t now);

#endif
