// SPDX-License-Identifier: MIT
#include "daemon/process_private.h"

#include <signal.h>
#include <sys/mman.h>

#include "daemon/gloo/operation.h"
#include "daemon/group.h"
#include "daemon/pipeline.h"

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

/* @announcement is NULL if it has the wrong length. */
static void hear_or_expel(struct process *process, struct announcement *announcement)
{
	process->processes->speaker = process;
	if (!announcement || !process_hear(process, announcement)) {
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
