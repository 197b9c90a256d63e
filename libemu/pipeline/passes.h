/* SPDX-License-Identifier: MIT */
/* How long a real stage's passes took, worked out from when it posted and waited for transfers. */
#ifndef LIBEMU_PIPELINE_PASSES_H
#define LIBEMU_PIPELINE_PASSES_H

#include "libemu/pipeline/program.h"

/* What was seen of one instruction. Each is 0 if it was not. */
struct emu_seen {
	int64_t since; /* when an await began */
	int64_t time;  /* when it ended, or a post was made */
};

struct emu_passes {
	int64_t *tables[EMU_PASSES]; /* by a pass's number. The owner allocates them */
	int64_t typical[EMU_PASSES];
	int64_t lead_ns; /* from the step's beginning to its first post */
	int64_t end;	 /* of the step */
};

/* @seen has an entry for each instruction of a whole step. Returns 0 or -ENOMEM. */
int emu_passes_measure(const struct emu_program *program, const struct emu_seen *seen,
		       struct emu_passes *passes);

#endif
