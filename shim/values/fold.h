/* SPDX-License-Identifier: MIT */
/* Reduces N equal contributions in one pass, given nothing but the library's operator. */
#ifndef SHIM_VALUES_FOLD_H
#define SHIM_VALUES_FOLD_H

#include <stddef.h>
#include <stdint.h>

struct fold {
	/* to[i] = a[i] op b[i]. @to may be @a or @b. */
	void (*apply)(const struct fold *fold, void *to, const void *a, const void *b,
		      size_t count);
	const void *identity; /* tells operators apart */
	size_t width;
	uint32_t ranks;

	/* Set by fold_prepare(): */
	void (*run)(const struct fold *fold, void *values, size_t count);
	const uint16_t *table;
};

/* Chooses the quickest way for @count values in all. */
void fold_prepare(struct fold *fold, size_t count);

#endif
