// SPDX-License-Identifier: MIT
#include "daemon/census.h"

#include <ctype.h>
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "daemon/loop.h"
#include "libemu/array.h"

#define MAX_DESCENDANTS 4096

/* A census that is being taken. */
struct count {
	struct census_job *job;
	struct census *census;
	cpu_set_t allowed; /* to any of the ranks' threads */
	int descendants[MAX_DESCENDANTS], nr_descendants;
};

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

static void count_thread(struct count *count, int pid, int id)
{
	struct census_thread *thread = &count->job->threads[id % CENSUS_THREADS];
	struct census *census = count->census;
	FILE *file = open_thread(pid, id, "schedstat");
	int64_t running_and_queued[2];
	cpu_set_t allowed;
	char line[128];

	if (!file)
		return;
	if (fgets(line, sizeof(line), file) && !sched_getaffinity(id, sizeof(allowed), &allowed)) {
		parse_numbers(line, running_and_queued, EMU_LENGTH(running_and_queued));
		if (thread->id == id)
			census->queued_ns = emu_max(census->queued_ns,
						    running_and_queued[1] - thread->queued_ns);
		*thread = (struct census_thread){ id, running_and_queued[1] };
		CPU_OR(&count->allowed, &count->allowed, &allowed);
	}
	fclose(file);
}

static int64_t cpu_ns_of(int pid)
{
	struct timespec time;
	clockid_t clock;

	if (!pid || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static bool is_listed(const struct census_job *job, int pid)
{
	for (int i = 0; i < job->count; i++)
		if (job->pids[i] == pid)
			return true;
	return false;
}

static void list_children(struct count *count, int pid, int thread)
{
	FILE *file = open_thread(pid, thread, "children");
	char word[16];

	if (!file)
		return;
	while (count->nr_descendants < MAX_DESCENDANTS && fscanf(file, "%15s", word) == 1) {
		int child = (int)strtol(word, NULL, 10);

		if (!is_listed(count->job, child))
			count->descendants[count->nr_descendants++] = child;
	}
	fclose(file);
}

/* False if it has ended. A data loader works ahead, so only a rank's own waits count. */
static bool count_process(struct count *count, int pid, bool is_rank)
{
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return false;
	for (const struct dirent *entry; (entry = readdir(threads));) {
		int thread = (int)strtol(entry->d_name, NULL, 10);

		if (thread && is_rank)
			count_thread(count, pid, thread);
		if (thread)
			list_children(count, pid, thread);
	}
	closedir(threads);
	count->census->cpu_ns += cpu_ns_of(pid);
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
	struct count count = { .job = job, .census = census };

	*census = (struct census){ .cpu_ns = cpu_ns_of(job->helper) };
	for (int i = job->count - 1; i >= 0; i--)
		if (!count_process(&count, job->pids[i], true))
			job->pids[i] = job->pids[--job->count];
	for (int i = 0; i < count.nr_descendants; i++)
		count_process(&count, count.descendants[i], false);
	count_processors(&count.allowed, census);
}
