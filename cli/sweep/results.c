// SPDX-License-Identifier: MIT
/* What has come of a sweep's runs, as results.csv and as a table. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/report/run.h"
#include "cli/run/launch.h"
#include "cli/sweep/sweep.h"
#include "libemu/csv.h"
#include "libemu/text.h"
#include "libemu/core/platform.h"

enum column {
	REPEAT,
	STEP,
	TRUSTED,
	STATUS,
	MODELLED,
	EXPOSED,
	COMPUTE,
	THROUGHPUT,
	SCALING,
	FOLDER,
	NOTE,
	COLUMNS,
};

#define CELL_MAX 48

static const char *const headings[COLUMNS] = {
	"repeat",	    "step_ms",	  "trusted",	"status",
	"modelled_step_ms", "exposed_ms", "compute_ms", "samples_per_s",
	"scaling",	    "run",	  "note"
};

static bool exists(const struct sweep *sweep, size_t run, const char *suffix)
{
	char *path = sweep_path(sweep, run, suffix);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static char *first_reason(const struct run *run)
{
	const struct emu_notes *warnings = &run->analysis.verdict.warnings;

	if (run->record.exit_status)
		return format_text("exit status %lld", (long long)run->record.exit_status);
	for (size_t i = 0; i < warnings->count; i++)
		if (warnings->note[i].untrusted)
			return must(strdup(warnings->note[i].text));
	return NULL;
}

static bool has_begun(const char *folder)
{
	char *path = path_in(folder, RECORD_FILE);
	struct stat file;
	bool begun = !stat(path, &file) && file.st_size;

	free(path);
	return begun;
}

static void read_record(const char *folder, struct outcome *outcome)
{
	struct run run;
	int err = report_load(&run, folder);

	/* One that a later release made is not to be made again unasked. */
	if (err && has_begun(folder)) {
		outcome->kind = OUTCOME_FAILED;
		outcome->note = format_text("its record cannot be read");
	} else if (!err && run.record.exit_reason) {
		const struct emu_config *config = &run.record.config;

		*outcome = (struct outcome){
			.kind = run.record.exit_status ? OUTCOME_FAILED : OUTCOME_OK,
			.world = config->world,
			.replicas = config->world / (config->tp * config->cp * config->pp),
			.note = first_reason(&run),
		};
		if (outcome->kind == OUTCOME_OK) {
			outcome->trusted = run_is_trusted(&run);
			outcome->step_ns = run.analysis.length.median;
			outcome->modelled_ns = run.analysis.retimed.median;
			outcome->exposed_ns = run.analysis.split.exposed;
			outcome->compute_ns = outcome->step_ns - outcome->exposed_ns;
		}
	}
	report_free(&run);
}

bool outcome_is_recorded(const struct sweep *sweep, size_t run)
{
	return !exists(sweep, run, ".failed") && !exists(sweep, run, ".running") &&
	       exists(sweep, run, "/" RECORD_FILE);
}

void outcome_read(const struct sweep *sweep, size_t run, struct outcome *outcome)
{
	char *failure = sweep_path(sweep, run, ".failed"), *folder = sweep_path(sweep, run, "");
	char why[EMU_WHY_MAX];

	free(outcome->note);
	*outcome = (struct outcome){};
	if (!access(failure, F_OK)) {
		outcome->kind = OUTCOME_FAILED;
		outcome->note = emu_text_read(failure, why);
		if (outcome->note)
			outcome->note[strcspn(outcome->note, "\n")] = '\0';
	} else if (outcome_is_recorded(sweep, run)) {
		read_record(folder, outcome);
	}
	free(failure);
	free(folder);
}

static const char *as_number(double number, bool known, char text[CELL_MAX])
{
	snprintf(text, CELL_MAX, "%.3f", number);
	return known ? text : "";
}

static const char *cell_of(const struct sweep *sweep, size_t run, const struct outcome *outcome,
			   enum column column, char text[CELL_MAX])
{
	static const char *const kinds[] = { "pending", "ok", "failed" };
	double samples = (double)sweep->samples * (sweep->weak ? outcome->replicas : 1);

	switch (column) {
	case REPEAT:
		snprintf(text, CELL_MAX, "%zu", run / (sweep_runs(sweep) / sweep->repeats) + 1);
		return text;
	case STEP:
		return as_number(outcome->step_ns / 1e6, outcome->step_ns, text);
	case TRUSTED:
		return outcome->kind == OUTCOME_PENDING ? "" : outcome->trusted ? "true" : "false";
	case STATUS:
		return kinds[outcome->kind];
	case MODELLED:
		return as_number(outcome->modelled_ns / 1e6, outcome->step_ns, text);
	case EXPOSED:
		return as_number(outcome->exposed_ns / 1e6, outcome->step_ns, text);
	case COMPUTE:
		return as_number(outcome->compute_ns / 1e6, outcome->step_ns, text);
	case THROUGHPUT:
		return as_number(1e9 * samples / (outcome->step_ns ?: 1),
				 samples && outcome->step_ns, text);
	case SCALING:
		return !sweep->samples ? "" : sweep->weak ? "weak" : "strong";
	case FOLDER:
		snprintf(text, CELL_MAX, "run-%03zu", run + 1);
		return text;
	default:
		return outcome->note ?: "";
	}
}

/* Row 0 has the headings. */
static const char *cell_at(const struct sweep *sweep, const struct outcome *outcomes, size_t row,
			   size_t column, char text[CELL_MAX])
{
	if (column < sweep->nr_varied)
		return row ? sweep_value(sweep, row - 1, column) : sweep->varied[column].key;
	column -= sweep->nr_varied;
	return row ? cell_of(sweep, row - 1, &outcomes[row - 1], column, text) : headings[column];
}

int results_save(const struct sweep *sweep, const struct outcome *outcomes)
{
	char *path = format_text("%s/results.csv", sweep->folder),
	     *draft = format_text("%s.%d", path, getpid());
	size_t columns = sweep->nr_varied + COLUMNS;
	FILE *out = fopen(draft, "we");
	char text[CELL_MAX];
	bool failed = !out;

	for (size_t row = 0; out && row <= sweep_runs(sweep); row++) {
		for (size_t column = 0; column < columns; column++) {
			emu_csv_put(out, cell_at(sweep, outcomes, row, column, text));
			fputc(column + 1 < columns ? ',' : '\n', out);
		}
	}
	if (out)
		failed = ferror(out);
	failed = (out && fclose(out)) || failed || rename(draft, path);
	if (failed) {
		say("cannot write %s: %m", path);
		unlink(draft);
	}
	free(draft);
	free(path);
	return failed ? EXIT_TRAINEMU : 0;
}

void results_print(const struct sweep *sweep, const struct outcome *outcomes)
{
	size_t columns = sweep->nr_varied + (sweep->samples ? FOLDER : THROUGHPUT);
	int widths[MAX_VARIED + COLUMNS] = {};
	char text[CELL_MAX];

	for (size_t row = 0; row <= sweep_runs(sweep); row++)
		for (size_t column = 0; column < columns; column++)
			widths[column] = (int)emu_max(
				widths[column],
				(int64_t)strlen(cell_at(sweep, outcomes, row, column, text)));
	for (size_t row = 0; row <= sweep_runs(sweep); row++)
		for (size_t column = 0; column < columns; column++)
			printf("%*s%s", widths[column], cell_at(sweep, outcomes, row, column, text),
			       column + 1 < columns ? "  " : "\n");
	fflush(stdout);
}
