// SPDX-License-Identifier: MIT
/* Several runs side by side. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/facts.h"
#include "cli/report/text.h"
#include "cli/cli.h"

/* All that is kept of a run, since its record may be large. */
struct row {
	const char *dir;
	int64_t world;
	struct link_name link;
	double step, exposed; /* 0 without steps */
	double modelled;      /* 0 unless the host was too slow */
	bool split, trusted, partial;
};

static int load_row(struct row *row, const char *dir)
{
	struct run run;
	int err = report_load(&run, dir);

	if (!err)
		*row = (struct row){
			.dir = dir,
			.world = run.record.config.world,
			.link = run.record.traced ? (struct link_name){ "real (traced)" } :
						    report_link_name(&run.record.config),
			.step = run.analysis.length.median,
			.exposed = run.analysis.split.exposed,
			.modelled =
				run.analysis.verdict.host_bound ? run.analysis.retimed.median : 0,
			.split = run_has_split(&run),
			.trusted = run_is_trusted(&run),
			.partial = !run.record.exit_reason,
		};
	report_free(&run);
	return err;
}

/* The folder comes last, where neither its length nor its script can upset the columns. */
static void print_row(const struct row *row, const struct row *first, int link_width)
{
	char relative[32] = "-";

	if (row->step && first->step)
		snprintf(relative, sizeof(relative), "%.3fx", row->step / first->step);
	printf("%6lld  %-*s  %9s  %9s  %8s  %-7s  ", (long long)row->world, link_width,
	       row->link.text, row->step ? as_time(row->step).text : "-",
	       row->split ? as_time(row->exposed).text : "-", relative,
	       row->trusted ? "yes" : "NO");
	put_text(stdout, row->dir, FOR_TERMINAL);
	if (row->partial)
		fputs(" (partial)", stdout);
	if (row->modelled)
		printf(" (modelled step: %s)", as_time(row->modelled).text);
	putchar('\n');
}

static void print_table(const struct row *rows, size_t count)
{
	int link_width = 0;
	bool trusted = true;

	for (size_t i = 0; i < count; i++) {
		link_width = MAX(link_width, (int)strlen(rows[i].link.text));
		trusted &= rows[i].trusted;
	}
	printf("%6s  %-*s  %9s  %9s  %8s  %-7s  %s\n", "world", link_width, "link", "step",
	       "exposed", "relative", "trusted", "run");
	for (size_t i = 0; i < count; i++)
		print_row(&rows[i], rows, link_width);
	if (!trusted)
		puts("\n\"trainemu report DIR\" says why a run is not trusted.");
}

int report_compare(char *const *dirs, size_t count)
{
	struct row *rows = must(calloc(count, sizeof(*rows)));
	int err = 0;

	for (size_t i = 0; i < count; i++)
		err |= load_row(&rows[i], dirs[i]);
	if (!err)
		print_table(rows, count);
	free(rows);
	return err;
}
