/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Memory that is counted, so that no schedule or stream can take more than its engine may have. */
#ifndef LIBEMU_CORE_BUDGET_H
#define LIBEMU_CORE_BUDGET_H

#include "libemu/core/platform.h"

struct emu_budget {
	size_t used, limit;
};

/* For memory that is had by other means. False if it would pass the limit. */
bool emu_budget_charge(struct emu_budget *budget, size_t bytes);
void emu_budget_refund(struct emu_budget *budget, size_t bytes);

/* Zeroed; NULL only on failure. */
void *emu_alloc(struct emu_budget *budget, size_t count, size_t size);
void emu_free(void *memory);

#endif
