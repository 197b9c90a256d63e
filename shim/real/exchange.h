/* SPDX-License-Identifier: MIT */
/*
 * The results of collectives in a group with several real ranks. They are made before the operation
 * is played, which then leaves them alone. So that also starts only when all of them have come.
 */
#ifndef SHIM_REAL_EXCHANGE_H
#define SHIM_REAL_EXCHANGE_H

#include "shim/real/company.h"
#include "shim/values/fold.h"

struct exchange {
	const struct company *company;
	uint32_t tag;
};

/* Memory with a block for each rank: @size bytes each, unless it has offsets and lengths. */
struct blocks {
	char *memory;
	size_t size;
	const size_t *offsets, *lengths;
};

/* Each real rank's contribution counts for the peers that mirror it. @fold has its operator set. */
void exchange_reduce(struct exchange exchange, struct fold *fold, void *values, size_t count);

/* What a peer broadcasts is what the first real rank has. */
void exchange_broadcast(struct exchange exchange, uint32_t root, void *data, size_t size);

/* @root is real, or the group's size if all get the result. */
void exchange_gather(struct exchange exchange, uint32_t root, const void *in, struct blocks out);

/* @root is real. @in matters only there. */
void exchange_scatter(struct exchange exchange, uint32_t root, const void *const *in, void *out,
		      size_t size);

void exchange_all_to_all(struct exchange exchange, struct blocks in, struct blocks out);

#endif
