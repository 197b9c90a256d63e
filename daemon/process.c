// SPDX-License-Identifier: MIT
#include "daemon/process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/gloo/group.h"
#include "daemon/gloo/operation.h"
#include "daemon/lookout.h"
#include "daemon/nccl/nccl.h"
#include "daemon/pipeline.h"
#include "daemon/recorder.h"
#include "daemon/step_limit.h"
#include "shim/descriptor.h"
#include "shim/mailbox.h"

struct process {
	struct watch watch;
	struct emu_list node;
	struct processes *processes;
	struct seat *seat; /* NULL until it has spoken */
	struct correspondence correspondence;
	int pid;
	int pidfd; /* -1 on a kernel without them */
	bool expelled;
	bool made_groups;
	struct post_name post;
};

struct processes {
	struct daemon *daemon;
	struct watch listener;
	struct emu_list list;
	int64_t last_heard;
	struct process *speaker; /* whose announcement is being heard */
	int trainer;		 /* the process that made the latest update */
};

static void drop(struct process *process)
{
	struct daemon *daemon = process->processes->daemon;

	groups_close_process(daemon->groups, process->pid);
	if (process->seat && process->made_groups) {
		pipeline_reset(process->seat->pipeline);
		process->seat->stragglers = (struct emu_stragglers){};
		memset(process->seat->bookings, 0, sizeof(process->seat->bookings));
	}
	/* The groups may have been made on another connection of that process. */
	for_each_seat(seat, daemon)
		operations_sweep(seat->operations);
	loop_close(&daemon->loop, &process->watch);
	emu_list_remove(&process->node);
	if (process->pidfd >= 0)
		close(process->pidfd);
	if (process->correspondence.mailbox)
		munmap(process->correspondence.mailbox, sizeof(struct mailbox));
	free(process);
}

/* Its connection can outlive it, and its number then be a stranger's. */
static void signal_process(const struct process *process, int signal)
{
	if (process->pidfd >= 0)
		syscall(SYS_pidfd_send_signal, process->pidfd, signal, NULL, 0);
	else if (process->pid > 0 && process->processes->daemon->orders.guest == geteuid())
		kill(process->pid, signal);
}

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

/* These return false for an announcement that makes no sense. */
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
	/* NCCL can give up on a communicator twice: when its start fails, and when it is aborted.
	 */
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

static bool hear(struct process *process, struct announcement *announcement)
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

/* @announcement is NULL if it has the wrong length. */
static void hear_or_expel(struct process *process, struct announcement *announcement)
{
	process->processes->speaker = process;
	if (!announcement || !hear(process, announcement)) {
		daemon_fail(process->processes->daemon,
			    "process %d made an announcement that makes no "
			    "sense; is its shim from another build of trainemu?",
			    process->pid);
		process->expelled = true;
	}
	process->processes->speaker = NULL;
}

static void read_letters(struct process *process)
{
	struct announcement announcement;

	for (int i = 0; i < MAILBOX_LETTERS && !process->expelled &&
			mailbox_take(&process->correspondence, &announcement);
	     i++)
		hear_or_expel(process, &announcement);
}

static void collect_letters(void *owner)
{
	struct processes *processes = owner;
	bool alert = processes->daemon->engine->alert;

	emu_list_for_each(struct process, process, &processes->list, node) {
		struct mailbox *mailbox = process->correspondence.mailbox;

		if (mailbox && mailbox->alert != alert)
			mailbox->alert = alert;
		read_letters(process);
	}
}

/* Returns false once the process has gone. */
static bool listen_to(struct process *process)
{
	while (!process->expelled) {
		struct announcement announcement;
		ssize_t length =
			recv(process->watch.fd, &announcement, sizeof(announcement), MSG_TRUNC);
		bool more_to_come = length < 0 && errno == EAGAIN;

		read_letters(process);
		if (length <= 0)
			return more_to_come;
		if (!process->expelled)
			hear_or_expel(process,
				      length == sizeof(announcement) ? &announcement : NULL);
		process->correspondence.messages++;
	}
	return false;
}

static void process_ready(struct watch *watch, uint32_t events)
{
	struct process *process = emu_container_of(watch, struct process, watch);

	(void)events;
	if (!listen_to(process))
		drop(process);
}

static int accept_process(struct processes *processes)
{
	int pid, fd = daemon_accept(processes->daemon, processes->listener.fd, &pid), err;
	struct process *process;

	if (fd < 0)
		return fd == -EAGAIN ? 0 : fd;
	process = calloc(1, sizeof(*process));
	if (!process) {
		close(fd);
		return -ENOMEM;
	}
	process->watch = (struct watch){ fd, EPOLLIN, process_ready };
	process->processes = processes;
	process->pid = pid;
	process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	emu_list_append(&processes->list, &process->node);
	err = loop_add(&processes->daemon->loop, &process->watch);
	if (err)
		drop(process);
	return err;
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct processes *processes = emu_container_of(watch, struct processes, listener);
	int err = accept_process(processes);

	(void)events;
	if (!err)
		return;
	daemon_abort(processes->daemon, "cannot hear a process of the job: %s", explain_error(err));
	loop_close(&processes->daemon->loop, watch);
}

struct processes *processes_create(struct daemon *daemon, char *name, size_t size)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct processes *processes = calloc(1, sizeof(*processes));
	socklen_t length = sizeof(address);
	int fd;

	if (!processes)
		return NULL;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	processes->daemon = daemon;
	processes->listener = (struct watch){ fd, EPOLLIN, listener_ready };
	emu_list_init(&processes->list);
	/* Given only a family, Linux picks a free abstract name. */
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) ||
	    listen(fd, SOMAXCONN) || getsockname(fd, (struct sockaddr *)&address, &length) ||
	    loop_add(&daemon->loop, &processes->listener)) {
		processes_destroy(processes);
		return NULL;
	}
	daemon->loop.collect = collect_letters;
	daemon->loop.collect_owner = processes;
	snprintf(name, size, "%s", address.sun_path + 1);
	return processes;
}

void processes_destroy(struct processes *processes)
{
	if (!processes)
		return;
	emu_list_for_each(struct process, process, &processes->list, node) {
		/* One that is still there has outlived its cluster, and could only hang. */
		if (listen_to(process))
			signal_process(process, SIGKILL);
		drop(process);
	}
	loop_close(&processes->daemon->loop, &processes->listener);
	processes->daemon->loop.collect = NULL;
	free(processes);
}

void processes_expel(struct processes *processes, enum control_type type, const char *reason,
		     bool all)
{
	struct expulsion expulsion = { .refused = type == CONTROL_REFUSED };

	snprintf(expulsion.reason, sizeof(expulsion.reason), "%s", reason);
	emu_list_for_each(struct process, process, &processes->list, node) {
		if (!all && processes->speaker && process != processes->speaker)
			continue;
		/* The loop then drops it, and its peers hang up. */
		send(process->watch.fd, &expulsion, sizeof(expulsion), 0);
		shutdown(process->watch.fd, SHUT_RDWR);
		process->expelled = true;
		/* One that was refused in silence waits where it will never hear of that. */
		if (expulsion.refused && !processes->speaker)
			signal_process(process, SIGTERM);
	}
}

int64_t processes_last_heard(const struct processes *processes)
{
	return processes->last_heard;
}

char process_state(int pid)
{
	char text[256] = "";
	const char *name_end;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	file = fopen(text, "re");
	if (!file)
		return '?';
	/* The state follows the name, which may have brackets of its own. */
	name_end = fgets(text, sizeof(text), file) ? strrchr(text, ')') : NULL;
	fclose(file);
	if (!name_end || !name_end[1])
		return '?';
	return name_end[2];
}

int processes_find_stopped(const struct processes *processes)
{
	emu_list_for_each(const struct process, process, &processes->list, node)
		if (process->made_groups && process_state(process->pid) == 'T')
			return process->pid;
	return 0;
}
