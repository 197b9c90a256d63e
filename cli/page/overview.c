// SPDX-License-Identifier: MIT
/* The top of a page, which is all that a reader with ten seconds sees. */
#include <math.h>

#include "cli/page/page.h"
#include "cli/report/advice.h"
#include "cli/report/text.h"

static const struct {
	const char *class, *meaning;
} parts[STEP_PARTS] = {
	[PART_COMPUTE] = { "compute", "compute alone" },
	[PART_OVERLAPPED] = { "overlapped", "compute that hides communication" },
	[PART_EXPOSED] = { "exposed", "waiting for communication" },
	[PART_BUBBLE] = { "bubble", "waiting for other stages" },
};

static void put_piece(FILE *out, const char *class, double time, double longest)
{
	if (time > 0)
		fprintf(out, "<i class=%s style=\"width:%.2f%%\" title=\"%s\"></i>", class,
			100 * fmin(time / longest, 1), as_time(time).text);
}

void page_split_bar(FILE *out, const struct digest *digest, double longest)
{
	fputs("<div class=bar>", out);
	for (int part = 0; part < STEP_PARTS; part++)
		put_piece(out, parts[part].class, digest->parts[part], longest);
	if (!digest->split)
		put_piece(out, "step", digest->step, longest);
	fputs("</div>\n", out);
}

static const char *meaning_of(enum step_part part, const struct digest *digest)
{
	if (part == PART_EXPOSED && digest->staged)
		return "waiting for communication or other stages";
	return part == PART_COMPUTE && digest->predicted ? "compute" : parts[part].meaning;
}

void page_part_keys(FILE *out, const struct digest *digests, size_t count)
{
	fputs("<p class=keys>", out);
	for (int part = 0; part < STEP_PARTS; part++) {
		size_t i = 0;

		while (i < count && !digests[i].parts[part])
			i++;
		if (i < count)
			page_key(out, parts[part].class, meaning_of(part, &digests[i]));
	}
	fputs("</p>\n", out);
}

void page_badges(FILE *out, const struct digest *digest)
{
	if (digest->trusted)
		page_put(out, "span class=\"badge good\"",
			 digest->predicted ? "predicted" : "trusted");
	else
		page_put(out, "span class=\"badge bad\"",
			 digest->predicted ? "predicted, not validated" : "not trusted");
	if (digest->partial)
		page_put(out, "span class=\"badge bad\"", "partial");
}

static void write_split(FILE *out, const struct digest *digest)
{
	fputs("<section class=\"split tall\"><h2>Where the time goes</h2>\n", out);
	page_split_bar(out, digest, digest->step);
	fputs("<div class=rows style=\"grid-template-columns:1fr auto 2.5rem\">", out);
	for (int part = 0; part < STEP_PARTS; part++) {
		if (part == (digest->predicted ? PART_OVERLAPPED : PART_BUBBLE))
			continue;
		page_key(out, parts[part].class, meaning_of(part, digest));
		page_put(out, "span", "%s", as_time(digest->parts[part]).text);
		page_put(out, "span", "%.0f%%", 100 * digest->parts[part] / digest->step);
	}
	fputs("</div></section>\n", out);
}

static void write_estimate(FILE *out, const struct emu_estimates *estimates, const char *name,
			   double step, const char *text)
{
	double compute = fmin(estimates->step - estimates->waiting, step);

	page_put(out, "span", "%s", name);
	fputs("<div class=bar>", out);
	put_piece(out, "compute", compute, estimates->step);
	put_piece(out, "exposed", step - compute, estimates->step);
	fputs("</div>\n", out);
	page_put(out, "span", "%s", text);
}

static void write_estimates(FILE *out, const struct digest *digest)
{
	const struct emu_estimates *estimates = &digest->estimates;

	fputs("<section class=estimates><h2>What would help</h2>\n<div class=rows>", out);
	write_estimate(out, estimates,
		       estimates->step == digest->modelled ? "as modelled" : "as it is",
		       estimates->step, as_time(estimates->step).text);
	for (enum emu_remedy remedy = 0; remedy < EMU_REMEDIES; remedy++)
		if (estimates->with[remedy])
			write_estimate(out, estimates, remedy_words(remedy),
				       estimates->with[remedy],
				       as_estimate(estimates, remedy).text);
	fputs("</div>\n", out);
	page_put(
		out, "p class=note", "%s",
		estimates->with[EMU_REMEDY_BANDWIDTH] ?
			"Estimates, each for one change alone and with the same compute." :
			"Other links can be estimated only for an emulated run whose links did not change.");
	fputs("</section>\n", out);
}

void page_overview(FILE *out, const struct digest *digest)
{
	fputs("<h1>", out);
	if (digest->step)
		fprintf(out, "%s a step", as_time(digest->step).text);
	else
		fputs("No steps measured", out);
	fprintf(out, " on %lld rank%s\n", (long long)digest->world, digest->world == 1 ? "" : "s");
	page_badges(out, digest);
	fputs("</h1>\n", out);
	if (digest->bottleneck)
		page_put(out, "p class=lead", "%s", digest->bottleneck);
	if (digest->doubt)
		page_put(out, "p class=reason", "%s: %s.",
			 digest->predicted ? "Beyond the validated range" : "Not trusted",
			 digest->doubt);
	if (digest->modelled)
		page_put(
			out, "p class=reason",
			"On a host that kept up, the step would take about %s.%s",
			as_time(digest->modelled).text,
			digest->estimates.step == digest->modelled ?
				" The bottleneck and the estimates are of that modelled step; the rest is as measured." :
				"");
	for (int i = 0; i < TOP_WARNINGS && digest->warnings[i]; i++)
		page_put(out, "p class=\"reason warning\"", "Note: %s.", digest->warnings[i]);
	if (!digest->split)
		return;
	fputs("<div class=pair>\n", out);
	write_split(out, digest);
	if (digest->estimates.step)
		write_estimates(out, digest);
	fputs("</div>\n", out);
}
