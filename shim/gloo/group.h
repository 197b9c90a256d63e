/* SPDX-License-Identifier: MIT */
/* The Gloo contexts that this process has announced. */
#ifndef SHIM_GLOO_GROUP_H
#define SHIM_GLOO_GROUP_H

#include "libemu/core/list.h"
#include "shim/gloo/layout.h"
#include "shim/real/company.h"
#include "shim/values/noise.h"

#define ISSUES_KEPT 1024

/* What is known when the job asks for an operation, but no longer when a worker runs it. */
struct issue {
	uint32_t tag;
	enum number_format format;
	int64_t time;
};

struct group {
	struct emu_list node;
	const struct gloo_transport *transport;
	uint32_t number, ranks, rank;
	bool untouched;
	struct company *company; /* NULL with one real rank */
	struct turns *turns;	 /* of sends and receives within that */
	_Atomic bool members_told;
	_Atomic uint32_t receives_from_any;
	struct issue issues[ISSUES_KEPT]; /* by tag */
};

/* NULL outside an emulation. A group outlives its buffers and operations. */
struct group *group_of_transport(const struct gloo_transport *transport);
struct group *group_of(const struct gloo_context *context);

/* Names the next send to another real rank, or receive from it, as the other end does. */
uint64_t group_next_transfer(struct group *group, const struct fellow *fellow, bool sends,
			     uint64_t tag);

void group_keep_issue(struct group *group, struct issue issue);
/* Its time is 0 if it has been forgotten. */
struct issue group_find_issue(struct group *group, uint32_t tag);

#endif
