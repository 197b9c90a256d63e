// SPDX-License-Identifier: MIT
/*
 * The time from one post to the next, less the waits, is that of the passes between. Where there
 * are several, they share it as typical ones would.
 */
#include "libemu/pipeline/passes.h"

#include "libemu/analysis/stats.h"
#include "libemu/array.h"
#include "libemu/core/platform.h"

/* Unless a stage shows otherwise, a backward pass takes twice as long as a forward one. */
#define BACKWARD_FACTOR 2

struct stretch {
	uint32_t first, end; /* instructions */
	uint32_t counts[EMU_PASSES];
	int64_t length;
};

/* From the post before @first up to the first one that follows a pass, or to the program's end. */
static struct stretch stretch_at(const struct emu_program *program, const struct emu_seen *seen,
				 uint32_t first)
{
	struct stretch stretch = { .first = first };
	int64_t start = seen[first - 1].time;
	bool computed = false;

	for (stretch.end = first; stretch.end < program->count; stretch.end++) {
		enum emu_verb verb = program->instructions[stretch.end].verb;
		const struct emu_seen *sight = &seen[stretch.end];

		if (verb < EMU_PASSES) {
			stretch.counts[verb]++;
			computed = true;
		} else if (verb == EMU_POST && computed &&
			   (program->instructions[stretch.end].sends || !program->roving)) {
			stretch.length = emu_max(sight->time - start, 0);
			break;
		} else if (verb == EMU_AWAIT && sight->since) {
			start += sight->time - sight->since;
		} else if (verb == EMU_AWAIT && !computed) {
			start = emu_max(start, sight->time);
		}
	}
	return stretch;
}

/* Of the stretches with just these passes; -1 if there are none. */
static int64_t median(const struct stretch *stretches, size_t count, double *room, uint32_t forward,
		      uint32_t backward)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (stretches[i].counts[EMU_FORWARD] == forward &&
		    stretches[i].counts[EMU_BACKWARD] == backward)
			room[found++] = stretches[i].length;
	return found ? (int64_t)emu_stats_of(room, found).median : -1;
}

static void find_typical(const struct stretch *stretches, size_t count, double *room,
			 int64_t typical[EMU_PASSES])
{
	int64_t forward = median(stretches, count, room, 1, 0),
		backward = median(stretches, count, room, 0, 1);
	int64_t both = median(stretches, count, room, 1, 1);

	if (forward < 0 && backward < 0)
		forward = both / (1 + BACKWARD_FACTOR);
	else if (forward < 0)
		forward = both < 0 ? backward / BACKWARD_FACTOR : both - backward;
	if (backward < 0)
		backward = both < 0 ? forward * BACKWARD_FACTOR : both - forward;
	typical[EMU_FORWARD] = emu_max(forward, 1);
	typical[EMU_BACKWARD] = emu_max(backward, 1);
}

/* Returns the time of the passes from instruction @first up to @end, each @scale times a typical
 * one. */
static int64_t enter(const struct emu_program *program, uint32_t first, uint32_t end, double scale,
		     struct emu_passes *passes)
{
	int64_t sum = 0;

	for (const struct emu_instruction *pass = program->instructions + first;
	     pass < program->instructions + end; pass++)
		if (pass->verb < EMU_PASSES)
			sum += passes->tables[pass->verb][pass->number] =
				(int64_t)(scale * passes->typical[pass->verb]);
	return sum;
}

static void share_out(const struct emu_program *program, const struct stretch *stretch,
		      struct emu_passes *passes)
{
	double typical = enter(program, stretch->first, stretch->end, 1, passes);

	enter(program, stretch->first, stretch->end, stretch->length / typical, passes);
}

/* No post marks the end of the passes that a step ends with, so they count as typical. */
static int64_t find_end(const struct emu_program *program, const struct emu_seen *seen,
			uint32_t first, struct emu_passes *passes)
{
	int64_t end = seen[first - 1].time;

	for (uint32_t i = first; i < program->count; i++)
		end = emu_max(end + enter(program, i, i + 1, 1, passes), seen[i].time);
	return end;
}

int emu_passes_measure(const struct emu_program *program, const struct emu_seen *seen,
		       struct emu_passes *passes)
{
	struct stretch *stretches = calloc(program->count, sizeof(*stretches));
	double *room = calloc(program->count, sizeof(*room));
	uint32_t lead = 0;
	size_t count = 0;

	if (!stretches || !room) {
		free(stretches);
		free(room);
		return -ENOMEM;
	}
	while (program->instructions[lead].verb != EMU_POST)
		lead++;
	stretches[0] = stretch_at(program, seen, lead + 1);
	for (; stretches[count].end < program->count; count++)
		stretches[count + 1] = stretch_at(program, seen, stretches[count].end + 1);
	find_typical(stretches, count, room, passes->typical);
	for (size_t i = 0; i < count; i++)
		share_out(program, &stretches[i], passes);
	passes->lead_ns = enter(program, 0, lead, 1, passes);
	passes->end = find_end(program, seen, stretches[count].first, passes);
	free(stretches);
	free(room);
	return 0;
}
