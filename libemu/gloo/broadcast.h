/* SPDX-License-Identifier: MIT */
/* Times a broadcast message by message, where there are too many ranks to simulate its packets. */
#ifndef LIBEMU_GLOO_BROADCAST_H
#define LIBEMU_GLOO_BROADCAST_H

#include "libemu/collective.h"
#include "libemu/gloo/situation.h"

/* All ranks start together, on like links. Returns 0 or -ENOMEM. */
int emu_gloo_broadcast_time(const struct emu_situation *situation, struct emu_op_time *time);

#endif
