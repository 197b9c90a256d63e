/* SPDX-License-Identifier: MIT */
/* Numbers the process's groups, of either library, and finds and announces their members. */
#ifndef SHIM_MEMBERS_H
#define SHIM_MEMBERS_H

#include "shim/announce.h"

uint32_t new_group_number(void);

/*
 * Sets the world in @place, if PyTorch has a default group. If this thread is in a call about one
 * of its groups, also sets that group's size, and *@members unless @members is NULL.
 */
void python_find_group(struct place *place, uint64_t **members);

/* Of the group at @place that this thread is making. Stops the run if it cannot tell. */
uint64_t *members_of_job(struct place *place);

void announce_members(uint32_t group, const uint64_t *members, uint32_t count);

#endif
