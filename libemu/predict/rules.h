/* SPDX-License-Identifier: MIT */
/* What a strategy must divide, and fit in. */
#ifndef LIBEMU_PREDICT_RULES_H
#define LIBEMU_PREDICT_RULES_H

#include "libemu/predict/strategy.h"

enum emu_rule {
	EMU_RULE_NONE,
	EMU_RULE_WORLD,
	EMU_RULE_HEADS,
	EMU_RULE_WIDTH,
	EMU_RULE_SEQUENCE,
	EMU_RULE_EXPERTS,
	EMU_RULE_LAYERS,
	EMU_RULE_BATCH,
	EMU_RULE_SCHEDULE,
	EMU_RULE_SHARDS,
	EMU_RULE_PRECISION,
	EMU_RULE_MEMORY,
	EMU_RULE_HOST_MEMORY,
	EMU_RULES,
};

extern const char *const emu_rule_names[EMU_RULES];

/* The first rule that a complete strategy breaks, those of memory aside. @why may be NULL. */
enum emu_rule emu_strategy_check(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why);

#endif
