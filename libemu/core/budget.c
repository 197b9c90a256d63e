// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "libemu/core/budget.h"

struct block {
	struct emu_budget *budget;
	size_t bytes;
	uint64_t memory[];
};

bool emu_budget_charge(struct emu_budget *budget, size_t bytes)
{
	if (bytes > budget->limit - budget->used)
		return false;
	budget->used += bytes;
	return true;
}

void emu_budget_refund(struct emu_budget *budget, size_t bytes)
{
	budget->used -= bytes;
}

void *emu_alloc(struct emu_budget *budget, size_t count, size_t size)
{
	struct block *block;
	size_t bytes;

	if (count > (SIZE_MAX / 2 - sizeof(*block)) / size)
		return NULL;
	bytes = emu_platform_size(sizeof(*block) + count * size);
	if (!emu_budget_charge(budget, bytes))
		return NULL;
	block = emu_platform_alloc(bytes);
	if (!block) {
		emu_budget_refund(budget, bytes);
		return NULL;
	}
	block->budget = budget;
	block->bytes = bytes;
	return block->memory;
}

void emu_free(void *memory)
{
	struct block *block;

	if (!memory)
		return;
	block = emu_container_of(memory, struct block, memory);
	emu_budget_refund(block->budget, block->bytes);
	emu_platform_free(block);
}
