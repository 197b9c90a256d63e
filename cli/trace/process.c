// SPDX-License-Identifier: MIT
#include "cli/trace/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/trace/proc.h"
#include "libemu/config.h"

struct process processes[MAX_PROCESSES];
size_t nr_processes;

static const struct process *only;

static struct process *find_process(pid_t pid)
{
	for (size_t i = 0; i < nr_processes; i++)
		if (processes[i].pid == pid)
			return &processes[i];
	return NULL;
}

static int64_t number_in(char **environment, const char *prefix)
{
	char why[EMU_WHY_MAX];
	int64_t value = -1;

	for (; *environment; environment++)
		if (!strncmp(*environment, prefix, strlen(prefix)))
			emu_parse_count(*environment + strlen(prefix), &value, why);
	return value;
}

static struct place_in_job read_place(pid_t pid)
{
	char **environment = proc_words(pid, "environ");
	struct place_in_job place = { number_in(environment, "RANK="),
				      number_in(environment, "WORLD_SIZE=") };

	proc_words_free(environment);
	if (place.rank < 0 || place.rank >= place.world || place.world > EMU_MAX_WORLD)
		return (struct place_in_job){};
	return place;
}

static struct process *add_process(pid_t pid)
{
	struct process *process = &processes[nr_processes];
	static bool warned;

	if (nr_processes == MAX_PROCESSES) {
		if (!warned)
			say("warning: only the job's first %d processes are probed", MAX_PROCESSES);
		warned = true;
		return NULL;
	}
	*process = (struct process){ pid, pid, nr_processes++, .told = read_place(pid) };
	return process;
}

/* Fills in the libraries that are mapped as code, for the caller to free. */
static void read_maps(pid_t pid, char *paths[LIBRARY_KINDS])
{
	FILE *maps = proc_open(pid, "maps");
	char *line = NULL;
	size_t room = 0;

	/* "START-END r-xp OFFSET DEVICE INODE PATH" */
	while (maps && getline(&line, &room, maps) > 0) {
		char *path = strchr(line, '/');
		enum library_kind kind;

		if (!path || strncmp(line + strcspn(line, " "), " r-x", 4) != 0)
			continue;
		path[strcspn(path, "\n")] = '\0';
		kind = library_kind_of(path);
		if (kind < LIBRARY_KINDS && !paths[kind])
			paths[kind] = must(strdup(path));
	}
	free(line);
	if (maps)
		fclose(maps);
}

static void probe_library(struct process *process, enum library_kind kind, const char *path)
{
	/* The job may be in a container. */
	char *reachable = format_text("/proc/%d/root%s", process->pid, path);
	const struct library *library =
		library_read(reachable, kind, (uid_t)proc_status(process->pid, "Uid:"));
	int err = library ? probes_attach(&process->attachments, library, reachable, process->pid,
					  process->number) :
			    -errno;

	process->libraries[kind] = library;
	if (!library || err)
		process->faults[kind] =
			format_text("%s cannot be probed: %s", path, strerror(-err));
	else if (library->fault[0])
		process->faults[kind] =
			format_text("%s is not supported: %s", path, library->fault);
	free(reachable);
}

void process_inspect(pid_t thread)
{
	pid_t pid = (pid_t)proc_status(thread, "Tgid:");
	struct process *process = pid > 0 ? find_process(pid) : NULL;
	char *paths[LIBRARY_KINDS] = {};

	if (pid <= 0 || (only && process != only))
		return;
	read_maps(pid, paths);
	if (!process && (paths[LIBRARY_TORCH] || paths[LIBRARY_NCCL]))
		process = add_process(pid);
	for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++) {
		/* Only Gloo's waits can be seen. */
		bool wanted = paths[kind] && (kind != LIBRARY_CXX || paths[LIBRARY_TORCH]);

		if (process && wanted && !process->libraries[kind] && !process->faults[kind])
			probe_library(process, kind, paths[kind]);
	}
	for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++)
		free(paths[kind]);
}

void processes_review(void)
{
	for (struct process *process = processes; process < processes + nr_processes; process++) {
		int64_t peak_kib;

		if (!process->pid || (only && process != only))
			continue;
		peak_kib = proc_status(process->pid, "VmHWM:");
		if (peak_kib >= 0)
			process->peak_bytes = peak_kib * 1024;
		else if (proc_status(process->pid, "Tgid:") < 0)
			process->pid = 0;
	}
}

static void *release_others(void *unused)
{
	for (size_t i = 0; i < nr_processes; i++)
		if (&processes[i] != only)
			probes_detach(&processes[i].attachments);
	return unused;
}

/* Single probes take seconds to remove, in which the buffer and the gate must still be served. */
void processes_keep_only(const struct process *kept)
{
	pthread_t thread;

	only = kept;
	if (pthread_create(&thread, NULL, release_others, NULL))
		release_others(NULL);
}
