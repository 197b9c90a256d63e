/* SPDX-License-Identifier: MIT */
/* The real rank's Gloo contexts, and the peers' part in connecting them. */
#ifndef DAEMON_GLOO_GROUP_H
#define DAEMON_GLOO_GROUP_H

#include "daemon/daemon.h"
#include "daemon/gloo/address.h"
#include "libemu/core/list.h"
#include "shim/announce.h"

struct group {
	struct emu_list node;
	uint32_t number; /* in the record */
	uint32_t handle; /* in the engine */
	int pid;
	uint32_t alias; /* the process's number for it */
	uint32_t size, rank;
	uint32_t *members; /* global ranks */
	int64_t announced;

	/* Once the real rank has published its address: */
	struct buffer prefix; /* of the group's keys in the store */
	struct buffer record;
	struct gloo_address address;
	bool *dialled;
	struct emu_list dials; /* that are under way */
};

struct groups *groups_create(struct daemon *daemon);
void groups_destroy(struct groups *groups);

/* False, with the run stopped, if the emulated cluster cannot have such a group. */
bool groups_open(struct groups *groups, int pid, uint32_t alias, uint32_t size, uint32_t rank);
struct group *groups_find(struct groups *groups, int pid, uint32_t alias);
void groups_close(struct groups *groups, struct group *group);
/* The process that has groups, or 0. */
int groups_process(const struct groups *groups);
void groups_close_process(struct groups *groups, int pid);

/* False if the run lies outside the group or the world. */
bool groups_set_members(struct groups *groups, struct group *group, const struct member_run *run);

/* The store has been given a value. Returns whether that was a Gloo address. */
bool groups_saw_value(struct groups *groups, struct bytes key, struct bytes value);

/* Whether @key is that of a peer's address. With @record, appends the address and dials. */
bool groups_peer_address(struct groups *groups, struct bytes key, struct buffer *record);

/* Refuses a job whose rendezvous has not come through the store. */
void groups_check(struct groups *groups, int64_t now);

#endif
