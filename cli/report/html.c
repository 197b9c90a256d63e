// SPDX-License-Identifier: MIT
/* report.html: one page, with no script and nothing to fetch. */
#include <math.h>
#include <sys/param.h>

#include "cli/report/facts.h"
#include "cli/report/text.h"

#define MAX_BARS 200
#define MAX_ROWS 50
#define HEADROOM 1.5 /* over p90: a step that compiles would flatten all others */

static const char head[] =
	"<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	"<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=Content-Security-Policy "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	":root { color-scheme: light dark; --paper: #fff; --ink: #1d2329; --faint: #5b6670;\n"
	"  --rule: #d9dee3; --compute: #3572b8; --overlapped: #62b8ad; --exposed: #d9701e;\n"
	"  --bad: #b3261e }\n"
	"@media (prefers-color-scheme: dark) { :root { --paper: #15191d; --ink: #e3e7eb;\n"
	"  --faint: #9aa5af; --rule: #343c44; --compute: #4a88d0; --bad: #ff8a80 } }\n"
	"body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: var(--ink);\n"
	"  background: var(--paper); font: 1rem/1.5 system-ui, sans-serif }\n"
	"h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin-top: 2rem }\n"
	"dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.2rem }\n"
	"dt, th, figcaption { color: var(--faint) } dd { margin: 0; overflow-wrap: anywhere }\n"
	"figure { margin: 0 } svg { width: 100%; height: 12rem }\n"
	".wide, pre { overflow-x: auto } table { border-collapse: collapse; width: 100% }\n"
	"th, td { padding: .25rem .6rem; text-align: right; white-space: nowrap;\n"
	"  border-bottom: 1px solid var(--rule); font-variant-numeric: tabular-nums }\n"
	"th:first-child, td:first-child { text-align: left; padding-left: 0 }\n"
	"rect { fill: currentColor } .warm-up { opacity: .4 } .bad { color: var(--bad) }\n"
	".compute { color: var(--compute) } .overlapped { color: var(--overlapped) }\n"
	".exposed { color: var(--exposed) }\n"
	"</style>\n";

static void write_heading(FILE *out, const struct run *run)
{
	fputs("<title>trainemu: ", out);
	put_text(out, run->dir, FOR_HTML);
	fputs("</title>\n<h1>", out);
	if (run_has_steps(run))
		fprintf(out, "%s a step", as_time(run->analysis.length.median).text);
	else
		fputs("No steps measured", out);
	fprintf(out, " on %lld ranks%s</h1>\n", (long long)run->record.config.world,
		run_is_trusted(run) ? "" : " <span class=bad>(not trusted)</span>");
}

static void print_fact(FILE *out, const char *label, const char *text)
{
	fprintf(out, "<dt>%s</dt><dd>", label);
	put_text(out, text, FOR_HTML);
	fputs("</dd>\n", out);
}

static void write_block(FILE *out, const char *part, size_t bar, double bottom, double top)
{
	bottom = fmin(bottom, 1);
	top = fmin(top, 1);
	fprintf(out, "<rect class=%s x=%zu y=%.4f width=0.85 height=%.4f />", part, bar, 1 - top,
		top - bottom);
}

/* The mean of @n steps from @first, in a chart whose height is @ceiling. */
static void write_bar(FILE *out, const struct emu_steps *steps, size_t first, size_t n, size_t bar,
		      double ceiling)
{
	double length = 0, exposed = 0, overlapped = 0, scale = n * ceiling;

	for (size_t i = first; i < first + n; i++) {
		length += emu_step_length(&steps->step[i]);
		exposed += steps->step[i].exposed;
		overlapped += steps->step[i].overlapped;
	}
	fprintf(out, "<g%s><title>step %zu: %s</title>",
		first + n <= steps->first_steady ? " class=warm-up" : "", first + 2,
		as_time(length / n).text);
	write_block(out, "compute", bar, 0, (length - exposed - overlapped) / scale);
	write_block(out, "overlapped", bar, (length - exposed - overlapped) / scale,
		    (length - exposed) / scale);
	write_block(out, "exposed", bar, (length - exposed) / scale, length / scale);
	fputs("</g>\n", out);
}

static void write_chart(FILE *out, const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;
	const struct emu_steps *steps = &analysis->steps;
	size_t per_bar = howmany(steps->count, MAX_BARS), bars = howmany(steps->count, per_bar);
	double ceiling = HEADROOM * analysis->length.p90;

	fprintf(out,
		"<h2>Steps</h2>\n<figure>\n<svg viewBox=\"0 0 %zu 1\" preserveAspectRatio=none "
		"role=img aria-label=\"The time of each step\">\n",
		bars);
	for (size_t bar = 0; bar < bars; bar++)
		write_bar(out, steps, bar * per_bar, MIN(per_bar, steps->count - bar * per_bar),
			  bar, ceiling);
	fputs("</svg>\n<figcaption>", out);
	if (run_has_split(run))
		fputs("<span class=compute>&#9632;</span> compute "
		      "<span class=overlapped>&#9632;</span> overlapped "
		      "<span class=exposed>&#9632;</span> exposed. ",
		      out);
	fprintf(out, "Warm-up is pale. The chart ends at %s.", as_time(ceiling).text);
	if (per_bar > 1)
		fprintf(out, " A bar is the mean of %zu steps.", per_bar);
	fputs("</figcaption>\n</figure>\n", out);
}

static void write_operations(FILE *out, const struct run *run)
{
	const struct emu_op_table *table = &run->analysis.operations;

	fputs("<h2>Operations</h2>\n<div class=wide><table>\n<tr><th>operation<th>size<th>group"
	      "<th>ranks<th>count<th>median<th>total<th>bus bandwidth\n",
	      out);
	for (size_t i = 0; i < table->count && i < MAX_ROWS; i++) {
		const struct emu_op_row *row = &table->row[i];
		const struct emu_op *op = &row->first->op;
		bool timed = emu_op_timed(&run->record, row->first);

		fprintf(out, "<tr><td>%s<td>%s<td>%u<td>%u<td>%zu<td>%s<td>%s<td>%s\n",
			emu_op_name(op->kind), as_size(op->bytes).text, row->first->group,
			op->ranks, row->count, timed ? as_time(row->median_ns).text : "-",
			timed ? as_time(row->total_ns).text : "-",
			row->bus_bits_per_s ? as_rate(row->bus_bits_per_s).text : "-");
	}
	fputs("</table></div>\n", out);
	if (table->count > MAX_ROWS)
		fprintf(out, "<p>%zu rows with less total time are left out.</p>\n",
			table->count - MAX_ROWS);
}

void report_write_html(FILE *out, const struct run *run)
{
	fputs(head, out);
	write_heading(out, run);
	fputs("<dl>\n", out);
	report_each_fact(out, run, print_fact);
	fputs("</dl>\n", out);
	if (run_has_steps(run))
		write_chart(out, run);
	if (run->analysis.operations.count)
		write_operations(out, run);
	fputs("<h2>Configuration</h2>\n", out);
	if (run->record.traced)
		fputs("<p>Only the world was observed. The rest is as given or by default, and had no effect.</p>\n",
		      out);
	/* Printed from numbers and our own names, so there is nothing to escape. */
	fputs("<pre>", out);
	emu_config_print(&run->record.config, out);
	fputs("</pre>\n</html>\n", out);
}
