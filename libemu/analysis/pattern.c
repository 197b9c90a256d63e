// SPDX-License-Identifier: MIT
/*
 * A step is a run of operations that comes twice in a row somewhere. So are a layer and an epoch,
 * and ten steps with their logging. We collect such units at a few places in the sequence, and take
 * the shortest that explains nearly as much of it as any.
 */
#include "libemu/analysis/pattern.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PROBES 16
#define MAX_UNITS 64
#define SMALL_BYTES 1024 /* from each rank: a loss, a counter or a flag */
#define BULK 1		 /* the bit of a signature that says that it is more than that */

struct unit {
	size_t start, length;
	size_t repeats;
	size_t variety; /* different signatures in it */
	uint64_t sum;	/* of its signatures, which is the same for all its rotations */
};

struct search {
	uint64_t *text;
	size_t *origin; /* where each of @text was before the others were left out */
	size_t n;
	size_t *border; /* Knuth, Morris and Pratt's table */
	uint64_t *sorted;
	struct unit units[MAX_UNITS];
	size_t nr_units;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

uint64_t emu_op_signature(const struct emu_op *op, uint32_t group)
{
	bool gathers = op->kind == EMU_OP_ALL_GATHER || op->kind == EMU_OP_ALL_GATHER_V ||
		       op->kind == EMU_OP_GATHER;
	uint64_t share = gathers && op->ranks ? op->bytes / op->ranks : op->bytes;
	uint64_t hash = mix(mix(mix(mix(1, op->kind), group), op->root), op->bytes);

	return hash << 1 | (share > SMALL_BYTES ? BULK : 0);
}

/* How much of @word is matched after @next, if @matched of it was before. */
static size_t extend(const struct search *search, const uint64_t *word, size_t matched,
		     uint64_t next)
{
	while (matched && word[matched] != next)
		matched = search->border[matched - 1];
	return matched + (word[matched] == next);
}

static void find_borders(struct search *search, size_t start, size_t length)
{
	const uint64_t *word = search->text + start;

	search->border[0] = 0;
	for (size_t i = 1; i < length; i++)
		search->border[i] = extend(search, word, search->border[i - 1], word[i]);
}

/* Counts up to @limit occurrences that do not overlap. @ends, if given, gets where each ends. */
static size_t match(struct search *search, const struct unit *unit, size_t limit, size_t *ends)
{
	size_t matched = 0, count = 0;

	find_borders(search, unit->start, unit->length);
	for (size_t i = 0; i < search->n && count < limit; i++) {
		matched = extend(search, search->text + unit->start, matched, search->text[i]);
		if (matched < unit->length)
			continue;
		if (ends)
			ends[count] = i + 1;
		count++;
		matched = 0;
	}
	return count;
}

static void add_unit(struct search *search, size_t start, size_t length)
{
	struct unit unit = { .start = start, .length = length };

	for (size_t i = 0; i < length; i++)
		unit.sum += search->text[start + i];
	for (size_t i = 0; i < search->nr_units; i++) {
		if (search->units[i].length == length && search->units[i].sum == unit.sum)
			return;
	}
	if (search->nr_units < MAX_UNITS)
		search->units[search->nr_units++] = unit;
}

/* Adds whatever comes twice in a row from @start, unless it is itself a repetition. */
static void probe(struct search *search, size_t start)
{
	find_borders(search, start, search->n - start);
	for (size_t length = 1; 2 * length <= search->n - start; length++) {
		if (search->border[2 * length - 1] == length)
			add_unit(search, start, length);
	}
}

static int compare_signatures(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void measure(struct search *search, struct unit *unit)
{
	const uint64_t *text = search->text;
	size_t end = unit->start + unit->length;

	/* A probe lands in mid-step. The step begins where the repetition first does. */
	match(search, unit, 1, &end);
	for (; end > unit->length && text[end - unit->length - 1] == text[end - 1]; end--)
		;
	unit->start = end - unit->length;
	unit->repeats = match(search, unit, SIZE_MAX, NULL);

	memcpy(search->sorted, text + unit->start, unit->length * sizeof(*text));
	qsort(search->sorted, unit->length, sizeof(*text), compare_signatures);
	for (size_t i = 0; i < unit->length; i++)
		unit->variety += !i || search->sorted[i] != search->sorted[i - 1];
}

static size_t coverage(const struct unit *unit)
{
	return unit->repeats > 1 ? unit->repeats * unit->length : 0;
}

/* With @whole, a unit that lacks some operation of the widest is only a layer of it. */
static const struct unit *choose(const struct search *search, bool whole)
{
	const struct unit *end = search->units + search->nr_units, *widest = NULL, *best;

	for (const struct unit *unit = search->units; unit < end; unit++) {
		if (coverage(unit) > (widest ? coverage(widest) : 0))
			widest = unit;
	}
	best = widest;
	for (const struct unit *unit = search->units; best && unit < end; unit++) {
		if (unit->length < best->length && 4 * coverage(unit) > 3 * coverage(widest) &&
		    (!whole || unit->variety >= widest->variety))
			best = unit;
	}
	return best;
}

/* What lies between two occurrences counts towards the later one. */
static int cut(struct search *search, const struct unit *unit, struct emu_pattern *pattern)
{
	size_t *bounds = calloc(unit->repeats + 1, sizeof(*bounds));

	if (!bounds)
		return -ENOMEM;
	match(search, unit, unit->repeats, bounds + 1);
	bounds[0] = search->origin[bounds[1] - unit->length];
	for (size_t i = 1; i <= unit->repeats; i++)
		bounds[i] = search->origin[bounds[i] - 1] + 1;

	*pattern = (struct emu_pattern){ SIZE_MAX, unit->repeats, bounds };
	for (size_t i = 1; i < unit->repeats; i++) {
		if (bounds[i + 1] - bounds[i] < pattern->length)
			pattern->length = bounds[i + 1] - bounds[i];
	}
	return 0;
}

static int find_among(struct search *search, const uint64_t *signatures, size_t n, bool bulk_only,
		      struct emu_pattern *pattern)
{
	const struct unit *unit;

	search->n = search->nr_units = 0;
	for (size_t i = 0; i < n; i++) {
		if (bulk_only && !(signatures[i] & BULK))
			continue;
		search->text[search->n] = signatures[i];
		search->origin[search->n++] = i;
	}
	for (size_t i = 0; i < PROBES && search->n; i++)
		probe(search, search->n * i / PROBES);
	for (size_t i = 0; i < search->nr_units; i++)
		measure(search, &search->units[i]);
	unit = choose(search, bulk_only);
	return unit ? cut(search, unit, pattern) : 0;
}

static size_t reach(const struct emu_pattern *pattern)
{
	return pattern->steps ? pattern->bounds[pattern->steps] - pattern->bounds[0] : 0;
}

/* Small operations are logging, and ignored, unless the large ones repeat only in passing. */
static int find(struct search *search, const uint64_t *signatures, size_t n,
		struct emu_pattern *pattern)
{
	struct emu_pattern all = { 0 };
	int err = find_among(search, signatures, n, true, pattern);

	if (err || 4 * reach(pattern) >= n)
		return err;
	err = find_among(search, signatures, n, false, &all);
	if (err || reach(&all) > 4 * reach(pattern)) {
		free(pattern->bounds);
		*pattern = all;
	} else {
		free(all.bounds);
	}
	return err;
}

int emu_pattern_find(const uint64_t *signatures, size_t n, struct emu_pattern *pattern)
{
	struct search search = {
		.text = calloc(n + 1, sizeof(*search.text)),
		.origin = calloc(n + 1, sizeof(*search.origin)),
		.border = calloc(n + 1, sizeof(*search.border)),
		.sorted = calloc(n + 1, sizeof(*search.sorted)),
	};
	int err = -ENOMEM;

	*pattern = (struct emu_pattern){ 0 };
	if (search.text && search.origin && search.border && search.sorted)
		err = find(&search, signatures, n, pattern);
	free(search.text);
	free(search.origin);
	free(search.border);
	free(search.sorted);
	return err;
}

size_t emu_pattern_count(const uint64_t *signatures, size_t n)
{
	struct emu_pattern pattern;

	if (emu_pattern_find(signatures, n, &pattern))
		return 0;
	free(pattern.bounds);
	return pattern.steps;
}
