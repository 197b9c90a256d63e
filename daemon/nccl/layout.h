/* SPDX-License-Identifier: MIT */
/* Finds the layout of a libnccl: in its DWARF, or by its version if it was stripped. */
#ifndef DAEMON_NCCL_LAYOUT_H
#define DAEMON_NCCL_LAYOUT_H

#include <sys/types.h>

#include "libemu/units.h"
#include "shim/nccl/layout.h"

/*
 * @version is ncclGetVersion()'s. Returns 0, or a negative errno with the cause and the cure in
 * @why. Every member lies inside its record. Ranks, counts, devices, keys, colours and the
 * descriptor have 4 bytes; magics, hashes, the bus id, pointers, @base and sizes in bytes have 8;
 * addresses have 28, except check_in.ring, which has more.
 */
int nccl_layout_read(const char *path, int version, struct nccl_layout *layout,
		     char why[EMU_WHY_MAX]);

/*
 * Likewise, but a daemon that is root does not open or parse a file that a job of @user's names.
 * @fd is -1, or that file if it is open already: @user may be unable to follow @path into a
 * container.
 */
int nccl_layout_read_as(uid_t user, const char *path, int fd, int version,
			struct nccl_layout *layout, char why[EMU_WHY_MAX]);

#endif
