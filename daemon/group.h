/* SPDX-License-Identifier: MIT */
/* The groups that the real rank is in: Gloo's contexts and NCCL's communicators. */
#ifndef DAEMON_GROUP_H
#define DAEMON_GROUP_H

#include "daemon/seat.h"
#include "libemu/core/frame.h"
#include "libemu/core/list.h"
#include "shim/announce.h"

/* Embedded in the library's own record. */
struct group {
	struct emu_list node;
	enum emu_library library;
	void (*destroy)(struct group *group); /* frees that record, once the engine has closed it */
	uint32_t number;		      /* in the record */
	uint32_t handle;		      /* in the engine */
	struct seat *seat;
	int pid;
	uint32_t alias; /* the process's number for it */
	uint32_t size, rank;
	uint32_t *members; /* global ranks */
	bool told;	   /* by the job */
	uint32_t local;	   /* members in the real rank's node; 0 until its first operation */
	int64_t announced;
	struct emu_list dials; /* that are under way */

	uint32_t nr_sockets;
	uint32_t reserved; /* descriptors, for those that are about to be connected */
	struct emu_frame_format format;
	uint32_t moving;      /* runs in the engine that will end */
	bool doomed, severed; /* it has met a dead peer; the others have hung up for that */
};

struct groups {
	struct daemon *daemon;
	struct emu_list list; /* oldest first */
	uint32_t opened;
	bool handle_used[]; /* ENGINE_MAX_GROUPS of them */
};

struct groups *groups_create(struct daemon *daemon);
void groups_destroy(struct groups *groups);

/* These return false, with the run stopped, if the emulated cluster cannot have such a group. */
bool groups_check_default(struct seat *seat, uint32_t size, uint32_t rank);
bool groups_admit(struct seat *seat, int pid, const struct place *place);
/* Likewise, before each operation. */
bool group_check_members(struct group *group, const struct emu_op *op);

/* The caller has set the library, destroy(), seat, pid, alias, size and rank. Destroys it on
 * failure. */
bool groups_add(struct groups *groups, struct group *group, uint32_t nr_sockets,
		const struct emu_frame_format *format);

struct group *groups_find(struct groups *groups, int pid, uint32_t alias);
void groups_close(struct groups *groups, struct group *group);
/* Resets its connections and ends its runs. The job can still use it, and hears nothing more. */
void groups_sever(struct groups *groups, struct group *group);
/* NULL if that rank has none. */
const struct group *groups_oldest(const struct seat *seat);
/* The process that has groups, or 0. */
int groups_process(const struct groups *groups);

void groups_close_process(struct groups *groups, int pid);

/* False if the run lies outside the group or the world. */
bool groups_set_members(struct groups *groups, struct group *group, const struct member_run *run);

#endif
