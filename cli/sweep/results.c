// SPDX-License-Identifier: MIT
/* The outcomes of a sweep's runs, as results.csv and as a table. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/report/files.h"
#include "cli/sweep/sweep.h"
#include "libemu/core/platform.h"
#include "libemu/csv.h"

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
		return as_number((outcome->step_ns - outcome->exposed_ns) / 1e6, outcome->step_ns,
				 text);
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
	char text[CELL_MAX], *path = path_in(sweep->folder, "results.csv");
	size_t columns = sweep->nr_varied + COLUMNS;
	struct draft draft;
	int err = draft_begin(&draft, path);

	free(path);
	if (err)
		return EXIT_TRAINEMU;
	for (size_t row = 0; row <= sweep_runs(sweep); row++) {
		for (size_t column = 0; column < columns; column++) {
			emu_csv_put(draft.out, cell_at(sweep, outcomes, row, column, text));
			fputc(column + 1 < columns ? ',' : '\n', draft.out);
		}
	}
	return draft_finish(&draft) ? EXIT_TRAINEMU : 0;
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
