// SPDX-License-Identifier: MIT
#include "daemon/process_private.h"

#include <sys/mman.h>

#include "daemon/gloo/group.h"
#include "daemon/gloo/operation.h"
#include "daemon/lookout.h"
#include "daemon/nccl/nccl.h"
#include "daemon/pipeline.h"
#include "daemon/recorder.h"
#include "daemon/step_limit.h"
#include "shim/descriptor.h"

static void acknowledge(struct process *process)
{
	send(process->watch.fd, "", 1, 0);
}

/* Sealed, since to read memory that the job had cut off would be our end. It can do without. */
static void give_mailbox(struct process *process)
{
	int fd = memfd_create("trainemu-mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct mailbox *mailbox = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, sizeof(*mailbox)) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		mailbox = mmap(NULL, sizeof(*mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mailbox != MAP_FAILED)
		process->correspondence.mailbox = mailbox;
	if (mailbox == MAP_FAILED || send_with_descriptor(process->watch.fd, "", 1, fd) < 0)
		acknowledge(process);
	if (fd >= 0)
		close(fd);
}

static bool hear_of_group(struct process *process, const struct announcement *announcement)
{
	struct daemon *daemon = process->processes->daemon;
	struct group *group = groups_find(daemon->groups, process->pid, announcement->group);

	if (group && group->seat != process->seat)
		return false;
	process->processes->last_heard = announcement->time;
	if (!process->made_groups &&
	    (announcement->type == ANNOUNCE_GROUP || announcement->type == ANNOUNCE_COMMUNICATOR)) {
		process->made_groups = true;
		lookout_follow(daemon->lookout, process->pid);
	}
	if (announcement->type == ANNOUNCE_GROUP) {
		/* A process that is refused waits here until it is ended. */
		if (!group && gloo_group_open(process->seat, process->pid, announcement->group,
					      &announcement->place))
			acknowledge(process);
		return !group;
	}
	if (announcement->type >= ANNOUNCE_NCCL)
		return nccl_hear(process->seat->nccl,
				 &(struct speaker){ process->pid, process->watch.fd }, group,
				 announcement);
	/* NCCL can give up on a communicator twice: when its start fails, and on an abort. */
	if (!group && announcement->type == ANNOUNCE_CLOSE) {
		acknowledge(process);
		return true;
	}
	if (!group || (group->library != EMU_GLOO && announcement->type != ANNOUNCE_MEMBERS &&
		       announcement->type != ANNOUNCE_CLOSE))
		return false;

	switch (announcement->type) {
	case ANNOUNCE_MEMBERS:
		for (int i = 0; i < ANNOUNCE_RUNS_MAX; i++)
			if (!groups_set_members(daemon->groups, group, &announcement->runs[i]))
				return false;
		return true;
	case ANNOUNCE_START:
		operations_start(process->seat->operations, group, announcement);
		return true;
	case ANNOUNCE_END:
	case ANNOUNCE_ABANDON:
		operations_end(process->seat->operations, group, announcement);
		return true;
	case ANNOUNCE_CLOSE:
		groups_close(daemon->groups, group);
		operations_sweep(process->seat->operations);
		acknowledge(process);
		return true;
	default:
		return false;
	}
}

static void hear_of_update(struct process *process, const struct announcement *update)
{
	struct processes *processes = process->processes;
	struct daemon *daemon = processes->daemon;

	processes->last_heard = update->time;
	if (!update->id) {
		emu_stragglers_updated(&process->seat->stragglers, &daemon->config);
		process->seat->bracketed -= process->seat->bracketed > 0;
		pipeline_updated(process->seat->pipeline);
		seat_resume(process->seat);
	}
	if (!seat_is_recorded(process->seat))
		return;
	if (processes->trainer && processes->trainer != process->pid)
		record_note(daemon->recorder,
			    "several processes trained one after another, and their steps are "
			    "mixed; give each a run of its own",
			    true);
	processes->trainer = process->pid;
	record_update(daemon->recorder, update->id, update->time, update->cpu);
	step_limit_saw_update(daemon->step_limit, update->id, update->time);
}

static void hear_of_bracket(struct seat *seat, const struct announcement *bracket)
{
	if (bracket->called) {
		seat->queued = bracket->since;
		seat->bracketed = 2;
	}
	emu_stragglers_waited(&seat->stragglers, bracket->since, bracket->time);
	if (seat == seat->daemon->seats)
		record_bracket(seat->daemon->recorder, bracket);
}

static void tell_post(const struct process *asker, uint64_t rank)
{
	struct post_name post = {};

	emu_list_for_each(const struct process, process, &asker->processes->list, node)
		if (process->post.digits[0] && process->seat->rank == rank)
			post = process->post;
	send(asker->watch.fd, &post, sizeof(post), 0);
}

static bool is_time(int64_t time)
{
	return time >= 0 && time < EMU_NEVER / 4;
}

bool process_hear(struct process *process, struct announcement *announcement)
{
	struct daemon *daemon = process->processes->daemon;
	const char *text = announcement->text;

	process->seat = process->seat ?: seat_of(daemon, announcement->rank);
	if (!process->seat || !is_time(announcement->time) || !is_time(announcement->since))
		return false;
	if (announcement->type != ANNOUNCE_MEMBERS)
		announcement->text[ANNOUNCE_TEXT_MAX - 1] = '\0';

	switch (announcement->type) {
	case ANNOUNCE_PROCESS:
		record_process(daemon->recorder, process->pid, text);
		return true;
	case ANNOUNCE_MAILBOX:
		if (process->correspondence.mailbox)
			return false;
		give_mailbox(process);
		return true;
	case ANNOUNCE_WAIT:
		operations_waited(process->seat->operations, announcement->time);
		emu_stragglers_waited(&process->seat->stragglers, announcement->since,
				      announcement->time);
		if (seat_is_recorded(process->seat))
			record_wait(daemon->recorder, announcement->since, announcement->time);
		return true;
	case ANNOUNCE_BRACKET:
		hear_of_bracket(process->seat, announcement);
		return true;
	case ANNOUNCE_OPTIMIZER:
		step_limit_saw_optimizer(daemon->step_limit);
		return true;
	case ANNOUNCE_UPDATE:
		hear_of_update(process, announcement);
		return true;
	case ANNOUNCE_USAGE:
		record_usage(daemon->recorder, announcement->peak_bytes,
			     announcement->scratch_bytes);
		return true;
	case ANNOUNCE_NOTE:
		record_note(daemon->recorder, text, false);
		return true;
	case ANNOUNCE_REFUSE:
		daemon_refuse(daemon, "%s", text);
		return true;
	case ANNOUNCE_UNSUPPORTED:
		daemon_fail(daemon, "%s", text);
		return true;
	case ANNOUNCE_POST:
		process->post = announcement->post;
		return true;
	case ANNOUNCE_FIND_POST:
		tell_post(process, announcement->id);
		return true;
	default:
		return hear_of_group(process, announcement);
	}
}
