// SPDX-License-Identifier: MIT
/* Makes the runs that a sweep lacks, one after another, or prints them for others to make. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/report/text.h"
#include "cli/shell.h"
#include "cli/sweep/sweep.h"
#include "cli/terminal.h"
#include "daemon/control.h"
#include "libemu/array.h"

#define EXIT_SIGNAL 128

struct progress {
	size_t done, left; /* the run that is under way is one of those left */
	double mean_s;	   /* 0 until a run has succeeded */
	int64_t start;	   /* of that run */
};

static bool is_wanted(const struct outcome *outcome, bool retry)
{
	return outcome->kind == OUTCOME_PENDING || (retry && outcome->kind == OUTCOME_FAILED);
}

/* Without @text, removes it. */
static int mark(const struct sweep *sweep, size_t run, const char *suffix, const char *text)
{
	char *path = sweep_path(sweep, run, suffix);
	FILE *file = text ? fopen(path, "we") : NULL;
	bool failed;

	if (file)
		fputs(text, file);
	failed = text ? !file || fclose(file) : unlink(path) && errno != ENOENT;
	if (failed)
		say("cannot write %s: %m", path);
	free(path);
	return failed ? EXIT_TRAINEMU : 0;
}

/* No run is ever overwritten, so what an earlier try has left gets another name. */
static int set_aside(const struct sweep *sweep, size_t run)
{
	char *folder = sweep_path(sweep, run, ""),
	     *aside = sweep_path(sweep, run, ".before-XXXXXX");
	bool failed = !access(folder, F_OK) && (!mkdtemp(aside) || rename(folder, aside));

	if (failed)
		say("cannot set %s aside: %m", folder);
	free(folder);
	free(aside);
	return failed				   ? EXIT_TRAINEMU :
	       mark(sweep, run, FAILED_MARK, NULL) ?:
						     mark(sweep, run, RUNNING_MARK, NULL);
}

/* Leaves *@words NULL for a point that cannot be run. */
static int prepare(const struct sweep *sweep, size_t run, struct json_object **words)
{
	int status = set_aside(sweep, run);
	char *errors = NULL;

	*words = status ? NULL : point_command(sweep, run, &errors);
	if (errors)
		status = mark(sweep, run, FAILED_MARK, errors);
	free(errors);
	return status;
}

__attribute__((noreturn)) static void become_run(struct json_object *words, const char *log,
						 const sigset_t *mask)
{
	size_t count = json_object_array_length(words);
	char **argv = must(calloc(count + 1, sizeof(*argv)));

	for (size_t i = 0; i < count; i++)
		argv[i] = (char *)json_object_get_string(json_object_array_get_idx(words, i));
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, mask, NULL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	speak_to_log(log);
	execv("/proc/self/exe", argv);
	say("cannot start the run: %m");
	_exit(EXIT_TRAINEMU);
}

/* Empty if there is no telling. */
static struct figure time_left(const struct progress *progress, double elapsed_s)
{
	double left_s = progress->mean_s * progress->left - fmin(elapsed_s, progress->mean_s);
	struct figure figure = { "" };

	if (left_s >= 120)
		snprintf(figure.text, sizeof(figure.text), "; about %.0f min left", left_s / 60);
	else if (left_s > 0)
		snprintf(figure.text, sizeof(figure.text), "; about %.0f s left", left_s);
	return figure;
}

static void show_progress(const struct progress *progress)
{
	double elapsed_s = (now_ns() - progress->start) / 1e9;
	size_t total = progress->done + progress->left;
	char text[160];

	snprintf(text, sizeof(text), "%zu of %zu done; %.0f s in this run%s", progress->done, total,
		 elapsed_s, time_left(progress, elapsed_s).text);
	progress_show((double)progress->done / total, text);
}

/* Returns its exit status, and sets *@interruption to a signal that has come meanwhile. */
static int execute(struct json_object *words, const char *log, const struct progress *progress,
		   int *interruption)
{
	static const struct timespec tick = { .tv_sec = 1 };
	static const int awaited[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP };
	sigset_t signals, before;
	struct sigaction action;
	int status = 0;
	siginfo_t info;
	pid_t child;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	/* Under nohup, one is ignored. */
	for (size_t i = 0; i < EMU_LENGTH(awaited); i++)
		if (!sigaction(awaited[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, awaited[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	child = fork();
	if (!child)
		become_run(words, log, &before);
	while (child > 0) {
		show_progress(progress);
		if (sigtimedwait(&signals, &info, &tick) > 0 && info.si_signo != SIGCHLD) {
			*interruption = info.si_signo;
			/* A key's signal has reached it already. */
			if (info.si_code != SI_KERNEL || info.si_signo == SIGHUP)
				kill(child, info.si_signo);
		}
		if (waitpid(child, &status, WNOHANG))
			break;
	}
	progress_clear();
	sigprocmask(SIG_SETMASK, &before, NULL);
	return child < 0	 ? EXIT_TRAINEMU :
	       WIFEXITED(status) ? WEXITSTATUS(status) :
				   EXIT_SIGNAL + WTERMSIG(status);
}

/* Fails only if the sweep cannot go on. */
static int make_run(const struct sweep *sweep, size_t run, const struct progress *progress)
{
	char *log = sweep_path(sweep, run, ".log"), *failure = NULL;
	int interruption = 0, ending = 0;
	struct json_object *words;
	int status = prepare(sweep, run, &words);

	if (!status && words)
		status = mark(sweep, run, RUNNING_MARK, "");
	if (!status && words)
		ending = execute(words, log, progress, &interruption);
	if (interruption) {
		say("interrupted; the same command resumes the sweep");
		status = EXIT_SIGNAL + interruption;
	} else if (!status && words) {
		failure = ending ? format_text("exit status %d; see %s\n", ending,
					       strrchr(log, '/') + 1) :
				   NULL;
		status = mark(sweep, run, FAILED_MARK, failure) ?:
				 mark(sweep, run, RUNNING_MARK, NULL);
	}
	json_object_put(words);
	free(failure);
	free(log);
	return status;
}

static void say_start(const struct sweep *sweep, size_t run, const struct progress *progress)
{
	fprintf(stderr, "trainemu: run %zu of %zu:", run + 1, sweep_runs(sweep));
	for (size_t i = 0; i < sweep->nr_varied; i++)
		fprintf(stderr, " %s=%s", sweep->varied[i].key, sweep_value(sweep, run, i));
	fprintf(stderr, "%s\n", time_left(progress, 0).text);
}

static void say_outcome(const struct outcome *outcome)
{
	const char *off = colour(stderr, COLOUR_OFF);

	if (outcome->kind == OUTCOME_OK && outcome->step_ns)
		say("  %s%s a step%s%s",
		    colour(stderr, outcome->trusted ? COLOUR_GOOD : COLOUR_WARNING),
		    as_time(outcome->step_ns).text, outcome->trusted ? "" : ", not trusted", off);
	else
		say("  %s%s%s: %s", colour(stderr, COLOUR_BAD),
		    outcome->kind == OUTCOME_OK ? "no steps" : "failed", off, outcome->note ?: "");
}

int sweep_run_all(const struct sweep *sweep, struct outcome *outcomes, bool retry)
{
	int status = results_save(sweep, outcomes);
	size_t left = 0, made = 0;
	double spent_s = 0;

	for (size_t run = 0; run < sweep_runs(sweep); run++)
		left += is_wanted(&outcomes[run], retry);
	if (left < sweep_runs(sweep))
		say("resuming: %zu of %zu runs are left", left, sweep_runs(sweep));
	for (size_t run = 0; !status && run < sweep_runs(sweep); run++) {
		const struct progress progress = { sweep_runs(sweep) - left, left,
						   made ? spent_s / made : 0, now_ns() };

		if (!is_wanted(&outcomes[run], retry))
			continue;
		say_start(sweep, run, &progress);
		status = make_run(sweep, run, &progress);
		left--;
		outcome_read(sweep, run, &outcomes[run]);
		if (status)
			break;
		say_outcome(&outcomes[run]);
		status = results_save(sweep, outcomes);
		/* One that fails at once says nothing of how long the others take. */
		made += outcomes[run].kind == OUTCOME_OK;
		spent_s += outcomes[run].kind == OUTCOME_OK ? (now_ns() - progress.start) / 1e9 : 0;
	}
	return status;
}

int sweep_print_all(const struct sweep *sweep, struct outcome *outcomes, bool retry)
{
	int status = 0;

	for (size_t run = 0; !status && run < sweep_runs(sweep); run++) {
		struct json_object *words;

		if (!is_wanted(&outcomes[run], retry))
			continue;
		status = prepare(sweep, run, &words);
		outcome_read(sweep, run, &outcomes[run]);
		if (!words && !status)
			say("run %zu cannot be made: %s", run + 1, outcomes[run].note ?: "");
		for (size_t i = 0; words && i < json_object_array_length(words); i++) {
			put_shell_word(stdout,
				       json_object_get_string(json_object_array_get_idx(words, i)));
			putchar(i + 1 < json_object_array_length(words) ? ' ' : '\n');
		}
		json_object_put(words);
	}
	return status;
}
