/* SPDX-License-Identifier: MIT */
/* The strategies that a search goes through: what the stack can run, and @wishes leave open. */
#ifndef LIBEMU_PREDICT_SPACE_H
#define LIBEMU_PREDICT_SPACE_H

#include "libemu/predict/search.h"

/* @strategy starts as @wishes, and *@depth as 0. Each returns false after the last combination. */
bool emu_next_degrees(const struct emu_search *search, const struct emu_strategy *wishes,
		      struct emu_strategy *strategy, size_t *depth);
bool emu_next_details(const struct emu_search *search, const struct emu_strategy *wishes,
		      struct emu_strategy *strategy, size_t *depth);

#endif
