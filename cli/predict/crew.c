// SPDX-License-Identifier: MIT
#include "cli/predict/crew.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/terminal.h"

#define SHOW_EVERY_S 0.2
/* In a log, a line now and then. */
#define LOG_EVERY_S 5

struct crew {
	struct emu_search *search;
	_Atomic size_t taken;
	pthread_mutex_t lock; /* of the rest, and of the search's tally */
	struct effort effort;
	double best, shown_at;
	bool terminal;
};

static _Atomic int interruption;

static void interrupt(int signal)
{
	interruption = signal;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + now.tv_nsec / 1e9;
}

static void show_progress(struct crew *crew)
{
	const struct emu_search *search = crew->search;
	char text[128];

	if (now_s() - crew->shown_at < (crew->terminal ? SHOW_EVERY_S : LOG_EVERY_S))
		return;
	crew->shown_at = now_s();
	snprintf(text, sizeof(text),
		 "%zu of %zu families, %" PRIu64 " strategies; best so far %.4g s",
		 crew->effort.searched, search->nr_families, search->tally.evaluated, crew->best);
	if (crew->terminal)
		progress_show((double)crew->effort.searched / search->nr_families, text);
	else
		say("%s", text);
}

static void work(struct crew *crew, struct emu_predictor *predictor)
{
	struct emu_search *search = crew->search;

	for (size_t i; !interruption && !predictor->network.err &&
		       (i = crew->taken++) < search->nr_families;) {
		struct emu_strategy_family *family = &search->families[i];
		struct emu_tally tally = {};

		emu_search_family(search, family, predictor, &tally);
		pthread_mutex_lock(&crew->lock);
		emu_tally_add(&search->tally, &tally);
		if (family->feasible && (!crew->best || family->finalists->step < crew->best))
			crew->best = family->finalists->step;
		crew->effort.err = crew->effort.err ?: predictor->network.err;
		crew->effort.searched++;
		show_progress(crew);
		pthread_mutex_unlock(&crew->lock);
	}
}

/* One that cannot start leaves its share to the others. */
static void *help_out(void *context)
{
	struct crew *crew = context;
	struct emu_predictor *predictor = emu_predictor_create(crew->search->job);

	if (predictor)
		work(crew, predictor);
	emu_predictor_destroy(predictor);
	return NULL;
}

static size_t count_helpers(const struct emu_search *search, int64_t threads)
{
	cpu_set_t allowed;

	/* A plug-in is promised one caller at a time. */
	if (search->job->cluster->plugin_path)
		return 0;
	if (!threads)
		threads = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
	return emu_max(emu_min(threads, (int64_t)search->nr_families), 1) - 1;
}

struct effort crew_search(struct emu_search *search, struct emu_predictor *predictor,
			  int64_t threads)
{
	/* A second signal ends the process as usual. */
	const struct sigaction action = { .sa_handler = interrupt,
					  .sa_flags = SA_RESTART | SA_RESETHAND };
	struct crew crew = { search, .lock = PTHREAD_MUTEX_INITIALIZER, .shown_at = now_s(),
			     .terminal = is_terminal(stderr) };
	size_t wanted = count_helpers(search, threads), started = 0;
	pthread_t *helpers = must(calloc(wanted + 1, sizeof(*helpers)));

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	while (started < wanted && !pthread_create(&helpers[started], NULL, help_out, &crew))
		started++;
	work(&crew, predictor);
	while (started)
		pthread_join(helpers[--started], NULL);
	free(helpers);
	progress_clear();
	crew.effort.signal = crew.effort.searched < search->nr_families ? interruption : 0;
	return crew.effort;
}
