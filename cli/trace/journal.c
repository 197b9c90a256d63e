// SPDX-License-Identifier: MIT
#include "cli/trace/journal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/trace/choice.h"
#include "daemon/recorder.h"
#include "libemu/array.h"

struct journal_group {
	uint64_t key;
	uint32_t library;
};

void journal_note(struct journal *journal, bool untrusted, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (journal->recorder)
		record_note(journal->recorder, text, untrusted);
}

static void say_unwritable(void *context)
{
	(void)context;
	say("cannot write the record: %m");
}

static void check_annotations(struct journal *journal, const struct emu_config *config,
			      int64_t given_world)
{
	char *text;
	size_t size;
	FILE *errors = must(open_memstream(&text, &size));
	int count = emu_config_check(config, errors);

	fclose(errors);
	if (given_world && given_world != config->world)
		journal_note(journal, false,
			     "the job has %" PRId64
			     " ranks, so the record does not take the %" PRId64 " that were given",
			     config->world, given_world);
	else if (count)
		journal_note(journal, false, "the settings do not fit this job: %.*s",
			     (int)strcspn(must(text), "\n"), text);
	free(text);
}

void journal_begin(struct journal *journal, struct trace *trace, const struct process *process)
{
	const struct process *any = process ?: choice_best(LOWEST_RANK);
	struct launch *launch = &trace->launch;
	int64_t given_world = launch->config.world;
	char *path = format_text("%s/" RECORD_FILE, launch->folder);
	const struct backlog *backlog;

	journal->process = process;
	journal->world = launch->config.world = any ? choice_place(any).world : given_world;
	launch->orders.rank = process ? choice_place(process).rank : emu_max(trace->rank, 0);
	launch->orders.real_ranks = journal->world ?: 1;
	if (!folder_rewrite_config(launch) && !record_start(launch) &&
	    !(journal->recorder = recorder_open(path, say_unwritable, NULL)))
		say_unwritable(NULL);
	free(path);
	if (any)
		check_annotations(journal, &launch->config, given_world);
	if (any && !process)
		journal_note(journal, true,
			     "rank %" PRId64 " was not seen on this host; the job has %" PRId64
			     " ranks, and the lowest here is %" PRId64,
			     trace->rank, journal->world, choice_place(any).rank);
	if (!process || !journal->recorder)
		return;
	record_process(journal->recorder, process->first_pid, NULL);
	backlog = choice_backlog(process);
	for (size_t i = 0; i < backlog->count; i++)
		journal_add(journal, &backlog->events[i]);
}

/* A new group may have the address of one that has been destroyed, so the latest counts. */
static uint32_t number_group(struct journal *journal, const struct event *event)
{
	const struct journal_group group = { event->group, event->library };

	for (size_t i = journal->nr_groups; event->type != EVENT_GROUP && i--;)
		if (journal->groups[i].key == group.key &&
		    journal->groups[i].library == group.library)
			return i;
	must_succeed(EMU_APPEND(journal->groups, journal->nr_groups, &group));
	return journal->nr_groups - 1;
}

static void introduce_nccl(struct journal *journal)
{
	record_nccl(journal->recorder, journal->process->libraries[LIBRARY_NCCL]->version, false);
	journal_note(
		journal, false,
		"uprobes see when an NCCL operation was enqueued, and not when the GPU ran it. So these "
		"have no duration, waits for them are unknown, and a step is the host's. Replays of a "
		"CUDA graph are not seen");
}

static void add_op(struct journal *journal, const struct event *event)
{
	struct emu_call call = { event->op, number_group(journal, event), .issue = event->issue,
				 .start = event->start };

	if (event->library == EMU_NCCL && !journal->uses[EMU_NCCL])
		introduce_nccl(journal);
	journal->uses[event->library] = true;
	journal->outgrown |= call.op.ranks > journal->world;
	/* A receive from any rank that never ended has no source. */
	if (call.op.root >= call.op.ranks)
		call.op.root = call.op.rank;
	record_traced_op(journal->recorder, &call, event->library, event->end);
}

void journal_add(struct journal *journal, const struct event *event)
{
	if (!journal->recorder || &processes[event->process] != journal->process)
		return;
	journal->nr_events++;
	if (event->type == EVENT_GROUP)
		number_group(journal, event);
	else if (event->type == EVENT_WAIT)
		record_wait(journal->recorder, event->start, event->end);
	else
		add_op(journal, event);
}

void journal_flush(struct journal *journal)
{
	if (journal->recorder)
		recorder_flush(journal->recorder);
}

static void note_gaps(struct journal *journal, const struct process *process)
{
	struct tally tally = probes_tally(process->number);
	uint64_t lost = tally.lost + choice_backlog(process)->lost;

	for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++) {
		/* PyTorch loads NCCL whether or not the job uses it. */
		bool harmless = kind == LIBRARY_NCCL && process->libraries[kind] &&
				process->libraries[kind]->fault[0] && !tally.unread[EMU_NCCL];

		if (process->faults[kind] && !harmless)
			journal_note(journal, true, "%s", process->faults[kind]);
	}
	for (int library = 0; library < EMU_LIBRARIES; library++)
		if (tally.unread[library])
			journal_note(
				journal, true,
				"%" PRIu64
				" %s operations are left out, since the library's structures were not as expected",
				tally.unread[library], emu_library_names[library]);
	if (lost && process == journal->process)
		journal_note(
			journal, true,
			"%" PRIu64 " of %" PRIu64
			" events were lost, since the tracer did not keep up; give a larger --buffer",
			lost, lost + journal->nr_events);
}

bool journal_end(struct journal *journal)
{
	/* Without a rank, any process may hold the reason. */
	for (size_t i = 0; i < nr_processes; i++)
		if (!journal->process || journal->process == &processes[i])
			note_gaps(journal, &processes[i]);
	if (journal->outgrown)
		journal_note(
			journal, true,
			"the job later used a group of more than %" PRId64
			" ranks, so the world and the rank are wrong; set RANK and WORLD_SIZE for each of its processes",
			journal->world);
	if (journal->recorder && journal->process)
		record_usage(journal->recorder, journal->process->peak_bytes, 0);
	free(journal->groups);
	return recorder_close(journal->recorder);
}
