// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libemu's stepper as one unit, so that the many small calls on a frame's way are inlined. */
#include "libemu/core/budget.c"
#include "libemu/core/frame.c"
#include "libemu/core/group.c"
#include "libemu/core/link.c"
#include "libemu/core/run.c"
#include "libemu/core/schedule.c"
#include "libemu/core/socket.c"
#include "libemu/core/socket_read.c"
#include "libemu/core/socket_write.c"
#include "libemu/core/timeline.c"
#include "libemu/core/window.c"
