// SPDX-License-Identifier: MIT
#include "cli/page/run.h"

#include "cli/cli.h"
#include "cli/report/text.h"

#define MAX_ROWS 50

static void write_operation(FILE *out, const struct run *run, const struct emu_op_row *row)
{
	const struct emu_op *op = &row->first->op;
	bool timed = emu_op_timed(&run->record, row->first);

	fprintf(out, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td>%zu<td>%u<td>%u\n",
		emu_op_name(op->kind), as_size(op->bytes).text,
		row->bus_bits_per_s ? as_rate(row->bus_bits_per_s).text : "-",
		run_has_split(run) && row->exposed_ns ? as_time(row->exposed_ns).text : "-",
		timed ? as_time(row->median_ns).text : "-",
		timed ? as_time(row->total_ns).text : "-", row->count, op->ranks,
		row->first->group);
}

static void write_operations(FILE *out, const struct run *run)
{
	const struct emu_op_table *table = &run->analysis.operations;

	fputs("<h2>Collectives</h2>\n", out);
	page_begin_table(out, (const char *const[]){ "operation", "size", "bus bandwidth",
						     "wait a step", "median", "total", "count",
						     "ranks", "group", NULL });
	for (size_t i = 0; i < table->count && i < MAX_ROWS; i++)
		write_operation(out, run, &table->row[i]);
	page_end_table(out);
	fputs("<p class=note>Bus bandwidth is that of nccl-tests, at the median time. "
	      "Operations that run at once share the link, and a sender may return before its data has left.",
	      out);
	if (table->count > MAX_ROWS)
		fprintf(out, " %zu rows with less total time are left out.",
			table->count - MAX_ROWS);
	fputs("</p>\n", out);
}

void page_run(FILE *out, const struct run *run, const struct digest *digest)
{
	struct json_object *config = must(emu_config_to_json(&run->record.config));

	page_overview(out, digest);
	if (run->record.nr_ops || run_has_steps(run))
		page_run_timeline(out, run);
	if (run->record.nr_ops && run_has_steps(run))
		page_step_link_use(out, run);
	if (run->analysis.operations.count)
		write_operations(out, run);
	page_run_course(out, run);
	fputs("<h2>Summary</h2>\n<dl>\n", out);
	report_each_fact(out, run, page_fact);
	fputs("</dl>\n", out);
	if (!run->record.traced)
		page_configuration(out, config);
	json_object_put(config);
}
