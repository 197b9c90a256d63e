/* SPDX-License-Identifier: MIT */
/* What the reader of layouts shares with their table and its generator. */
#ifndef DAEMON_NCCL_LAYOUT_PRIVATE_H
#define DAEMON_NCCL_LAYOUT_PRIVATE_H

#include <stddef.h>
#include <stdio.h>

#include "daemon/nccl/dwarf.h"
#include "daemon/nccl/layout.h"

struct nccl_release {
	int version;
	const struct nccl_layout *layout;
};

/* Oldest first. */
extern const struct nccl_release nccl_releases[];
extern const size_t nccl_release_count;

/* Each returns 0; or -1, with the record or member at fault in @why. */
int nccl_layout_from_dwarf(struct debuginfo *info, struct nccl_layout *layout,
			   char why[EMU_WHY_MAX]);
int nccl_layout_check(const struct nccl_layout *layout, char why[EMU_WHY_MAX]);

/* As the inside of a C initializer. */
void nccl_layout_print(FILE *out, const struct nccl_layout *layout);

#endif
