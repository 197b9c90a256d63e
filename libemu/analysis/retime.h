/* SPDX-License-Identifier: MIT */
/* Replays a record with its real compute and with modelled communication. */
#ifndef LIBEMU_ANALYSIS_RETIME_H
#define LIBEMU_ANALYSIS_RETIME_H

#include "libemu/analysis/steps.h"
#include "libemu/collective.h"

/* As emu_collective_time(). */
typedef int emu_op_timer(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method, struct emu_op_time *time);

/*
 * Fills in each step's re-timed length. *@unmodelled counts the operations that @timer refused,
 * which keep their measured time less lateness and stalls. Returns 0 or -ENOMEM.
 */
int emu_retime_steps(const struct emu_record *record, emu_op_timer *timer, struct emu_steps *steps,
		     size_t *unmodelled);

#endif
