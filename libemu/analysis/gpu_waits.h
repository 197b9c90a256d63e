/* SPDX-License-Identifier: MIT */
/* When the job's compute on a GPU waited for NCCL. */
#ifndef LIBEMU_ANALYSIS_GPU_WAITS_H
#define LIBEMU_ANALYSIS_GPU_WAITS_H

#include "libemu/analysis/record.h"

/* An operation's end may be stamped this long after that of the wait for it. */
#define EMU_STAMP_SLACK_NS 50000

/*
 * Adds to the record's waits, and moves the issue of NCCL's operations to when the GPU came to
 * them. Returns 0 or -ENOMEM.
 */
int emu_find_gpu_waits(struct emu_record *record);

#endif
