/* SPDX-License-Identifier: MIT */
/* Settles what a user has left open. */
#ifndef LIBEMU_PREDICT_CHOOSE_H
#define LIBEMU_PREDICT_CHOOSE_H

#include "libemu/predict/predictor.h"

/*
 * Loads @wishes, completed. An open micro_batch is the quickest that fits, along with open chunks;
 * and so are an open recompute and zero, unless the plainest fit. Returns the rule that is broken
 * even so, and then the reason in @why.
 */
enum emu_rule emu_choose_strategy(struct emu_predictor *predictor, const struct emu_job *job,
				  const struct emu_strategy *wishes, char why[EMU_WHY_MAX]);

/* The least factor of @number above @after, or 0. */
int64_t emu_next_factor(int64_t number, int64_t after);

#endif
