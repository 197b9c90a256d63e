// SPDX-License-Identifier: MIT
#include "daemon/census.h"

#include <ctype.h>
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/loop.h"
#include "libemu/array.h"

#define MAX_GENERATIONS 16

/* Of a processor's line in /proc/stat. */
enum {
	COLUMN_NUMBER,
	COLUMN_IDLE = 4,
	COLUMN_IOWAIT,
	COLUMN_STEAL = 8,
	COLUMNS,
};

/* Those that are missing are 0. */
static void parse_numbers(char *text, int64_t *numbers, int count)
{
	for (int i = 0; i < count; i++)
		numbers[i] = strtoll(text, &text, 10);
}

static FILE *open_thread(int pid, int thread, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, thread, name);
	return fopen(path, "re");
}

static void count_thread(int pid, int thread, struct census *census)
{
	FILE *file = open_thread(pid, thread, "schedstat");
	int64_t times[2];
	char line[128];

	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		parse_numbers(line, times, EMU_LENGTH(times));
		census->cpu_ns += times[0];
		census->queued_ns += times[1];
	}
	fclose(file);
}

static bool is_listed(const struct census_job *job, int pid)
{
	for (int i = 0; i < job->count; i++)
		if (job->pids[i] == pid)
			return true;
	return false;
}

static bool count_process(const struct census_job *job, int pid, int generation,
			  struct census *census);

static void count_children(const struct census_job *job, FILE *list, int generation,
			   struct census *census)
{
	char word[16];

	if (!list)
		return;
	while (generation < MAX_GENERATIONS && fscanf(list, "%15s", word) == 1) {
		int child = (int)strtol(word, NULL, 10);

		if (!is_listed(job, child))
			count_process(job, child, generation + 1, census);
	}
	fclose(list);
}

/* False if it has ended. */
static bool count_process(const struct census_job *job, int pid, int generation,
			  struct census *census)
{
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return false;
	for (const struct dirent *entry; (entry = readdir(threads));) {
		int thread = (int)strtol(entry->d_name, NULL, 10);

		if (!thread)
			continue;
		count_thread(pid, thread, census);
		count_children(job, open_thread(pid, thread, "children"), generation, census);
	}
	closedir(threads);
	return true;
}

static void count_processors(const cpu_set_t *allowed, struct census *census)
{
	const int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	FILE *file = fopen("/proc/stat", "re");
	char line[256];

	if (!file)
		return;
	census->time = now_ns();
	while (fgets(line, sizeof(line), file) && !strncmp(line, "cpu", strlen("cpu"))) {
		char *text = line + strlen("cpu");
		int64_t columns[COLUMNS];

		parse_numbers(text, columns, COLUMNS);
		if (!isdigit(*text) || !CPU_ISSET(columns[COLUMN_NUMBER], allowed))
			continue;
		census->processors++;
		census->idle_ns += (columns[COLUMN_IDLE] + columns[COLUMN_IOWAIT]) * tick_ns;
		census->stolen_ns += columns[COLUMN_STEAL] * tick_ns;
	}
	fclose(file);
}

void census_add(struct census_job *job, int pid)
{
	if (pid > 0 && job->count < CENSUS_MAX_PROCESSES && !is_listed(job, pid))
		job->pids[job->count++] = pid;
}

void census_take(struct census_job *job, struct census *census)
{
	struct census daemon = {};
	cpu_set_t allowed, own;

	*census = (struct census){};
	CPU_ZERO(&allowed);
	for (int i = job->count - 1; i >= 0; i--) {
		if (!count_process(job, job->pids[i], 0, census))
			job->pids[i] = job->pids[--job->count];
		else if (!sched_getaffinity(job->pids[i], sizeof(own), &own))
			CPU_OR(&allowed, &allowed, &own);
	}
	if (!census->cpu_ns)
		return;
	/* Its own waits are in the record already, as lateness. */
	count_process(job, job->daemon, 0, &daemon);
	census->cpu_ns += daemon.cpu_ns;
	count_processors(&allowed, census);
}
