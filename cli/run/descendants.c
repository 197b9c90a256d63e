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

struct kin {
	pid_t parent, process_group;
};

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

static bool descends_from_us(struct kin kin)
{
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		if (kin.parent == getpid())
			return true;
		if (!read_kin(kin.parent, &kin))
			break;
	}
	return false;
}

int signal_descendants(int signal, pid_t spared, pid_t process_group)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	int count = 0;

	if (!processes)
		return 0;
	while ((entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct kin kin;

		if (pid <= 0 || pid == spared || !read_kin(pid, &kin) ||
		    (process_group && kin.process_group != process_group))
			continue;
		if (descends_from_us(kin) && !kill(pid, signal))
			count++;
	}
	closedir(processes);
	return count;
}
