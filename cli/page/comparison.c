// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/page/page.h"
#include "cli/report/advice.h"

#define MAX_COLUMNS 12

static size_t rows_of(const struct comparison *comparison)
{
	return MIN(comparison->count, MAX_COMPARED);
}

static void put_time(FILE *out, double time)
{
	page_put(out, "td", "%s", time ? as_time(time).text : "-");
}

static void write_row(FILE *out, const struct digest *digest, const struct digest *first,
		      bool modelled)
{
	fputs("<tr>", out);
	page_put(out, "td class=prose", "%.*s", MAX_NAME, digest->name);
	put_time(out, digest->step);
	if (digest->step && first->step)
		page_put(out, "td", "%.3fx", digest->step / first->step);
	else
		page_put(out, "td", "-");
	if (modelled)
		put_time(out, digest->modelled);
	page_put(out, "td", "%s", digest->limit ?: "-");
	put_time(out, digest->estimates.with[EMU_REMEDY_BANDWIDTH]);
	put_time(out, digest->estimates.with[EMU_REMEDY_LATENCY]);
	put_time(out, digest->estimates.with[EMU_REMEDY_OVERLAP]);
	fputs("<td>", out);
	page_badges(out, digest);
}

static void write_remedies(FILE *out, const struct digest *digests, const struct digest *end)
{
	bool modelled = false;

	for (const struct digest *digest = digests; digest < end; digest++)
		modelled |= digest->modelled > 0;
	fputs("<h2>What would help</h2>\n", out);
	page_begin_table(out, (const char *const[]){ "name", "step", "relative",
						     modelled ? "modelled" : "", "bottleneck",
						     "2x bandwidth", "half latency",
						     "perfect overlap", "verdict", NULL });
	for (const struct digest *digest = digests; digest < end; digest++)
		write_row(out, digest, digests, modelled);
	page_end_table(out);
	if (modelled)
		page_put(
			out, "p class=note",
			"Where the host was too slow, the estimates start from the modelled step.");
}

void page_compared(FILE *out, const struct comparison *comparison)
{
	const struct digest *digests = comparison->digests, *end = digests + rows_of(comparison);
	double longest = 0;

	for (const struct digest *digest = digests; digest < end; digest++)
		longest = fmax(longest, digest->step);
	fputs("<h2>Where the time goes</h2>\n<div class=\"rows compared\">", out);
	for (const struct digest *digest = digests; digest < end; digest++) {
		page_put(out, "span", "%.*s", MAX_NAME, digest->name);
		page_split_bar(out, digest, longest);
		page_put(out, digest->trusted ? "span" : "span class=bad", "%s%s",
			 digest->step ? as_time(digest->step).text : "no steps",
			 digest->trusted ? "" : " (not trusted)");
	}
	fputs("</div>\n", out);
	page_part_keys(out, digests, end - digests);
	write_remedies(out, digests, end);
	if (comparison->count > MAX_COMPARED)
		page_put(out, "p class=note", "%zu more are left out.",
			 comparison->count - MAX_COMPARED);
}

void page_folded(FILE *out, const struct comparison *comparison)
{
	fputs("<h2>Each in full</h2>\n", out);
	for (size_t i = 0; i < comparison->count; i++) {
		if (!comparison->digests[i].page)
			continue;
		fputs("<details>", out);
		page_put(out, "summary", "%s", comparison->digests[i].name);
		fprintf(out, "<article>\n%s</article></details>\n", comparison->digests[i].page);
	}
	if (comparison->nr_pages < comparison->count)
		page_put(out, "p class=note",
			 "For any of the other %zu, run \"trainemu report\" on its folder.",
			 comparison->count - comparison->nr_pages);
}

static void write_differences(FILE *out, const struct comparison *comparison)
{
	const struct differences differences = comparison_differences(comparison);
	const char *headings[MAX_COLUMNS + 2] = { "setting" };
	size_t columns = MIN(comparison->count, MAX_COLUMNS);

	fputs("<h2>What differs</h2>\n", out);
	if (!differences.count) {
		page_put(out, "p", "Nothing that was recorded.");
		return;
	}
	for (size_t i = 0; i < columns; i++)
		headings[i + 1] = comparison->digests[i].name;
	page_begin_table(out, headings);
	for (size_t row = 0; row < differences.count; row++) {
		fputs("<tr>", out);
		page_put(out, "td", "%s", differences.keys[row]);
		for (size_t i = 0; i < columns; i++)
			page_put(out, "td class=prose", "%s",
				 setting_of(&comparison->digests[i], differences.keys[row]));
	}
	page_end_table(out);
	if (differences.more || columns < comparison->count)
		page_put(out, "p class=note", "There are more than fit here.");
}

void page_comparison(FILE *out, const struct comparison *comparison)
{
	char *sentence = comparison_sentence(comparison);

	page_put(out, "h1", "%zu results compared", comparison->count);
	if (sentence)
		page_put(out, "p class=lead", "%s", sentence);
	free(sentence);
	page_compared(out, comparison);
	write_differences(out, comparison);
	page_folded(out, comparison);
}
