/* SPDX-License-Identifier: MIT */
/* Names the process's groups, whichever library they are of, and tells the daemon who is in them.
 */
#ifndef SHIM_MEMBERS_H
#define SHIM_MEMBERS_H

#include <stdint.h>

uint32_t new_group_number(void);

void announce_members(uint32_t group, const uint64_t *members, uint32_t count);

#endif
