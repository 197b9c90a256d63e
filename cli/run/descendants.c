// SPDX-License-Identifier: MIT
/* Launchers start sessions of their own, so only ancestry tells which processes are the job's. */
#include "cli/run/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_GENERATIONS 1000
#define MAX_SPARED 256

struct kin {
	pid_t parent, process_group;
};

static pid_t spared[MAX_SPARED];
static size_t nr_spared;

/* False if the process has gone. */
static bool read_kin(pid_t pid, struct kin *kin)
{
	char path[64], text[512] = "", *field;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	/* "PID (NAME) STATE PARENT GROUP", where the name may hold anything. */
	field = fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;
	fclose(file);
	if (!field || strlen(field) < sizeof(") S 1"))
		return false;
	kin->parent = (pid_t)strtol(field + strlen(") S"), &field, 10);
	kin->process_group = (pid_t)strtol(field, NULL, 10);
	return true;
}

static bool is_spared(pid_t pid)
{
	for (size_t i = 0; i < nr_spared; i++)
		if (spared[i] == pid)
			return true;
	return false;
}

static bool is_the_jobs(pid_t pid, struct kin kin, pid_t ancestor)
{
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		if (kin.parent == ancestor)
			return !is_spared(pid);
		pid = kin.parent;
		if (!read_kin(pid, &kin))
			break;
	}
	return false;
}

/* 0 after the last. */
static pid_t next_process(DIR *processes, struct kin *kin)
{
	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && read_kin(pid, kin))
			return pid;
	}
	if (processes)
		closedir(processes);
	return 0;
}

void spare_children(void)
{
	DIR *processes = opendir("/proc");
	struct kin kin;

	for (pid_t pid; (pid = next_process(processes, &kin));)
		if (kin.parent == getpid() && nr_spared < MAX_SPARED)
			spared[nr_spared++] = pid;
}

int signal_descendants(int signal, pid_t process_group)
{
	DIR *processes = opendir("/proc");
	struct kin kin;
	int count = 0;

	for (pid_t pid; (pid = next_process(processes, &kin));)
		if ((!process_group || kin.process_group == process_group) &&
		    is_the_jobs(pid, kin, getpid()))
			count += !kill(pid, signal);
	return count;
}

void visit_descendants(pid_t ancestor, void (*visit)(pid_t pid))
{
	DIR *processes = opendir("/proc");
	struct kin kin;

	for (pid_t pid; (pid = next_process(processes, &kin));)
		if (is_the_jobs(pid, kin, ancestor))
			visit(pid);
}
