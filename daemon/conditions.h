/* SPDX-License-Identifier: MIT */
/*
 * What the configuration has happen in the course of a run: stragglers, changes of the links, and
 * peers that stall or die. Its times count from the first operation.
 */
#ifndef DAEMON_CONDITIONS_H
#define DAEMON_CONDITIONS_H

#include "daemon/group.h"

/* NULL without memory. */
struct conditions *conditions_create(struct daemon *daemon);
void conditions_destroy(struct conditions *conditions);

/*
 * When the peers come to an operation that the real rank came to at @time, beyond their pace and
 * their fixed delays; or 0. It may change the configuration, so it comes before the route.
 */
int64_t conditions_arrive(struct group *group, const struct emu_op *op, int64_t time);

/* The peers of a group with a dead one hang up, once what they had begun is over. */
void conditions_check(struct conditions *conditions);

#endif
