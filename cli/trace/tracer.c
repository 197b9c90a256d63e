// SPDX-License-Identifier: MIT
#include "cli/trace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/run/descendants.h"
#include "cli/trace/choice.h"
#include "cli/trace/gate.h"
#include "cli/trace/journal.h"

#define TICK_MS 100
#define SLOW_TICKS 10

enum {
	WATCH_CONTROL,
	WATCH_GATE,
	WATCH_EVENTS,
	WATCHES
};

static struct journal journal;
static bool chosen;
/* Of the job. An orphaned tracer's parent would be init, from which all processes descend. */
static pid_t ancestor;

static void take_event(const struct event *event)
{
	if (chosen)
		journal_add(&journal, event);
	else
		choice_keep(event);
}

int tracer_prepare(const struct trace *trace)
{
	return probes_load(trace->buffer_bytes, take_event) ? EXIT_TRAINEMU : 0;
}

/* Where there is no gate. */
static void look_around(const struct trace *trace)
{
	static unsigned int ticks;

	/* It may yet load another library. Reading its maps can hold it up, so that is done seldom.
	 */
	if (chosen) {
		if (!(++ticks % SLOW_TICKS))
			process_inspect(journal.process->pid);
		return;
	}
	if (trace->pid)
		process_inspect(ancestor);
	visit_descendants(ancestor, process_inspect);
}

static void follow(struct trace *trace, const struct process *process)
{
	chosen = true;
	journal_begin(&journal, trace, process);
	choice_free_backlogs();
}

static void tick(struct trace *trace, bool has_gate)
{
	const struct process *best = chosen ? NULL : choice_best(trace->rank);

	if (best && choice_is_ripe(best, trace->rank)) {
		follow(trace, best);
		processes_keep_only(best);
	}
	if (!has_gate)
		look_around(trace);
	processes_review();
	journal_flush(&journal);
}

static void serve(struct trace *trace, int control, int gate)
{
	struct pollfd watched[WATCHES] = {
		[WATCH_CONTROL] = { control, POLLIN, 0 },
		[WATCH_GATE] = { gate, POLLIN, 0 },
		[WATCH_EVENTS] = { probes_descriptor(), POLLIN, 0 },
	};

	for (int64_t next_tick = 0; !watched[WATCH_CONTROL].revents;) {
		poll(watched, WATCHES, TICK_MS);
		if (watched[WATCH_GATE].revents & POLLIN)
			gate_serve(gate, process_inspect);
		else if (watched[WATCH_GATE].revents)
			watched[WATCH_GATE].fd = -1;
		probes_drain();
		if (now_ns() < next_tick)
			continue;
		tick(trace, gate >= 0);
		next_tick = now_ns() + TICK_MS * INT64_C(1000000);
	}
}

/* Returns whether the record is complete. */
static bool finish(struct trace *trace, int gate_error)
{
	probes_drain();
	probes_drain_unfinished();
	if (!chosen)
		follow(trace, choice_best(trace->rank));
	if (gate_error)
		journal_note(
			&journal, false,
			"the job's first operations may be missing, since seccomp could not hold it until it was probed: %s",
			strerror(gate_error));
	return journal_end(&journal);
}

__attribute__((noreturn)) static void become_tracer(struct trace *trace, int control, int gate,
						    int gate_error)
{
	prctl(PR_SET_NAME, "trainemu-trace");
	if (trace->pid) {
		look_around(trace);
		say("tracing process %d and its descendants; Gloo or NCCL is loaded in %zu so far. Ctrl-C ends the trace, and not the job",
		    (int)trace->pid, nr_processes);
	}
	serve(trace, control, gate);
	/* The probes go when we do, which can outlast the patience for a daemon that says nothing.
	 */
	close(control);
	_exit(finish(trace, gate_error) ? 0 : EXIT_TRAINEMU);
}

int tracer_start(struct trace *trace)
{
	struct launch *launch = &trace->launch;
	int gate = trace->pid ? -1 : gate_open();
	int gate_error = gate < 0 && !trace->pid ? errno : 0;
	int ends[2];

	ancestor = (pid_t)trace->pid ?: getpid();
	spare_children();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
	    (launch->daemon = fork()) < 0) {
		say("cannot start the tracer: %m");
		return EXIT_TRAINEMU;
	}
	if (!launch->daemon) {
		close(ends[0]);
		become_tracer(trace, ends[1], gate, gate_error);
	}
	launch->control = ends[0];
	close(ends[1]);
	if (gate >= 0)
		close(gate);
	return 0;
}
