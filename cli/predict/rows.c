// SPDX-License-Identifier: MIT
/* trainemu predict --csv: the table as it came, with the answers in more columns. */
#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/predict/table.h"
#include "cli/report/text.h"
#include "libemu/spelling.h"

enum added {
	STEP,
	ERROR,
	MEMORY,
	TFLOPS,
	STRATEGY,
	BEYOND,
	ADDED,
};

static const char *const headings[ADDED] = { "predicted_s",	 "error",
					     "predicted_mem_gb", "predicted_tflops_per_gpu",
					     "predicted_for",	 "beyond_validated" };

/* A table that has been through here before gets fresh answers. */
static bool is_replaced(const struct table *table, int column)
{
	for (enum added added = 0; added < ADDED; added++)
		if (emu_same_name(emu_csv_cell(&table->header, column), headings[added]))
			return true;
	return false;
}

/* Cells beyond the header have no column, so they follow ours. */
static void put_row(const struct table *table, const char *const added[ADDED])
{
	for (int column = 0; column < table->header.count; column++) {
		if (is_replaced(table, column))
			continue;
		emu_csv_put(stdout, emu_csv_cell(&table->csv, column));
		putchar(',');
	}
	for (enum added i = 0; i < ADDED; i++) {
		fputs(i ? "," : "", stdout);
		emu_csv_put(stdout, added[i] ?: "");
	}
	for (int column = table->header.count; column < table->csv.count; column++) {
		fputs(*table->csv.cells[column] ? "," : "", stdout);
		emu_csv_put(stdout, table->csv.cells[column]);
	}
	putchar('\n');
}

static char *join_caveats(const struct emu_notes *caveats)
{
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 0; i < caveats->count; i++)
		if (caveats->note[i].untrusted)
			fprintf(out, "%s%s", ftell(out) ? "; " : "", caveats->note[i].text);
	return close_text(out, &text);
}

static void fill_in(const struct answer *answer, char *cells[ADDED])
{
	cells[STEP] = format_text("%.6f", answer->layout.step);
	cells[MEMORY] = format_text("%.2f", answer->predictor->fullest->memory.total / (1 << 30));
	cells[TFLOPS] = format_text("%.2f", answer->tflops);
	cells[STRATEGY] = strategy_words(&answer->predictor->strategy);
	cells[BEYOND] = join_caveats(&answer->caveats);
}

/*
 * Rows mostly describe runs that were made, so one is refused only if it is too large beyond doubt.
 * An open micro-batch is still chosen from those that fit, if any does.
 */
static char *answer_leniently(struct answer *answer, const struct request *request,
			      struct description *description)
{
	if (description->wishes.micro_batch == EMU_AUTO) {
		char *error = answer_find(answer, request, description, &description->wishes);

		if (!error)
			return NULL;
		free(error);
		answer_free(answer);
	}
	description->job.doubt = EMU_MEMORY_DOUBT;
	return answer_find(answer, request, description, &description->wishes);
}

/* Returns false for a bad row. */
static bool answer_row(const struct table *table, struct catalog *catalog)
{
	struct description description;
	struct answer answer = {};
	char *cells[ADDED] = {};
	bool good;

	cells[ERROR] = table_job(table, catalog, &description) ?:
			       answer_leniently(&answer, catalog->request, &description);
	good = !cells[ERROR];
	if (good)
		fill_in(&answer, cells);
	else
		cells[ERROR][strcspn(cells[ERROR], "\n")] = '\0';
	put_row(table, (const char *const *)cells);
	answer_free(&answer);
	for (enum added i = 0; i < ADDED; i++)
		free(cells[i]);
	return good;
}

int answer_table(const struct request *request, const char *path)
{
	struct catalog catalog = { .request = request };
	size_t rows = 0, bad = 0;
	char why[EMU_WHY_MAX];
	struct table table;
	int found = table_open(&table, path, why);

	if (!found)
		found = emu_refuse(why, NO_HEADER);
	if (found > 0) {
		table_say_unread(&table);
		put_row(&table, headings);
	}
	for (; found > 0 && (found = emu_csv_next(&table.csv, why)) > 0; rows++)
		bad += !answer_row(&table, &catalog);
	if (bad)
		say("%zu of %zu rows have no prediction; the column \"error\" says why", bad, rows);
	if (found < 0)
		say("%s: %s", path, why);
	emu_csv_close(&table.csv);
	catalog_free(&catalog);
	return found < 0 ? EXIT_USAGE : 0;
}
