/* SPDX-License-Identifier: MIT */
/* Names the process's groups, whichever library they are of, and tells the daemon who is in them.
 */
#ifndef SHIM_MEMBERS_H
#define SHIM_MEMBERS_H

#include "shim/announce.h"

uint32_t new_group_number(void);

/* Of the group of @place's size and rank that this thread is making. Stops the run if it cannot
 * tell. */
uint64_t *members_of_job(struct place *place);

void announce_members(uint32_t group, const uint64_t *members, uint32_t count);

#endif
