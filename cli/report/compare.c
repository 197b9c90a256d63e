// SPDX-License-Identifier: MIT
#include "cli/report/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/report/tree.h"
#include "libemu/array.h"

#define MAX_PAGES 24
#define ENOUGH_PAGE_BYTES (3 << 20)

bool comparison_has_room(const struct comparison *comparison)
{
	return comparison->nr_pages < MAX_PAGES && comparison->page_bytes < ENOUGH_PAGE_BYTES;
}

void comparison_add(struct comparison *comparison, const struct digest *digest)
{
	must_succeed(EMU_APPEND(comparison->digests, comparison->count, (struct digest *)digest));
	if (!digest->page)
		return;
	comparison->nr_pages++;
	comparison->page_bytes += strlen(digest->page);
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++)
		digest_free(&comparison->digests[i]);
	free(comparison->digests);
}

const char *setting_of(const struct digest *digest, const char *key)
{
	return member_of(digest->settings, key) ? text_in(digest->settings, key) : "-";
}

/* That a trace has no links, or a run no strategy, is no difference worth a line. */
static bool differs(const struct comparison *comparison, const struct digest *one, const char *key)
{
	for (const struct digest *other = comparison->digests;
	     other < comparison->digests + comparison->count; other++) {
		bool alike = other->traced == one->traced && other->predicted == one->predicted;

		if ((alike || member_of(other->settings, key)) &&
		    strcmp(setting_of(one, key), setting_of(other, key)) != 0)
			return true;
	}
	return false;
}

struct differences comparison_differences(const struct comparison *comparison)
{
	struct json_object *seen = must(json_object_new_object());
	struct differences differences = {};

	for (size_t i = 0; i < comparison->count && !differences.more; i++) {
		json_object_object_foreach(comparison->digests[i].settings, key, value) {
			if (!value || member_of(seen, key))
				continue;
			add_bool(seen, key, true);
			if (!differs(comparison, &comparison->digests[i], key))
				continue;
			if (differences.count < MAX_DIFFERENCES)
				differences.keys[differences.count++] = key;
			else
				differences.more = true;
		}
	}
	json_object_put(seen);
	return differences;
}

bool compute_differs(double step, double exposed, double other_step, double other_exposed)
{
	return fabs(step - exposed - (other_step - other_exposed)) >
	       MOST_DRIFT * fmin(step, other_step);
}

static bool has_drifted(const struct digest *a, const struct digest *b)
{
	return a->split && b->split && !a->predicted && !b->predicted &&
	       compute_differs(a->step, a->parts[PART_EXPOSED], b->step, b->parts[PART_EXPOSED]);
}

char *comparison_sentence(const struct comparison *comparison)
{
	const struct digest *quickest = NULL, *slowest = NULL;

	for (const struct digest *digest = comparison->digests;
	     digest < comparison->digests + comparison->count; digest++) {
		if (!digest->step)
			continue;
		if (!quickest || digest->step < quickest->step)
			quickest = digest;
		if (!slowest || digest->step >= slowest->step)
			slowest = digest;
	}
	if (quickest == slowest)
		return NULL;
	return format_text(
		"The shortest step is that of %s, at %s; that of %s takes %.2f times as long.%s%s",
		quickest->name, as_time(quickest->step).text, slowest->name,
		slowest->step / quickest->step,
		quickest->trusted && slowest->trusted ? "" :
		quickest->trusted || slowest->trusted ? " One of them is not trusted." :
							" Neither is trusted.",
		has_drifted(quickest, slowest) ?
			" Their compute differs too; unless the jobs do, this host was busy." :
			"");
}

/* The folder comes last, where neither its length nor its script can upset the columns. */
static void print_row(const struct digest *row, const struct digest *first, int link_width)
{
	char relative[32] = "-";

	if (row->step && first->step)
		snprintf(relative, sizeof(relative), "%.3fx", row->step / first->step);
	printf("%6lld  ", (long long)row->world);
	put_text(stdout, row->link.text, FOR_TERMINAL);
	printf("%*s  %9s  %9s  %8s  %-7s  ", link_width - (int)strlen(row->link.text), "",
	       row->step ? as_time(row->step).text : "-",
	       row->split ? as_time(row->parts[PART_EXPOSED] + row->parts[PART_BUBBLE]).text : "-",
	       relative, row->trusted ? "yes" : "NO");
	put_text(stdout, row->name, FOR_TERMINAL);
	if (row->predicted)
		fputs(" (predicted)", stdout);
	if (row->partial)
		fputs(" (partial)", stdout);
	if (row->modelled)
		printf(" (modelled step: %s)", as_time(row->modelled).text);
	putchar('\n');
}

/* Those that the table does not show. */
static void print_differences(const struct comparison *comparison)
{
	const struct differences differences = comparison_differences(comparison);
	const char *heading = "\nThey also differ, in that order, in\n";

	for (size_t i = 0; i < differences.count; i++) {
		const char *key = differences.keys[i];

		if (!strcmp(key, "cluster.world") || !strcmp(key, "link.rate") ||
		    !strcmp(key, "link.latency"))
			continue;
		printf("%s  ", heading);
		heading = "";
		put_text(stdout, key, FOR_TERMINAL);
		for (size_t k = 0; k < comparison->count; k++) {
			fputs(k ? " | " : ": ", stdout);
			put_text(stdout, setting_of(&comparison->digests[k], key), FOR_TERMINAL);
		}
		putchar('\n');
	}
	if (differences.more)
		puts("  and more");
}

void print_sentence(char *sentence)
{
	if (!sentence)
		return;
	putchar('\n');
	put_text(stdout, sentence, FOR_TERMINAL);
	putchar('\n');
	free(sentence);
}

void comparison_print(const struct comparison *comparison)
{
	const struct digest *rows = comparison->digests;
	size_t count = comparison->count;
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
	print_differences(comparison);
	print_sentence(comparison_sentence(comparison));
	if (!trusted)
		puts("\n\"trainemu report DIR\" says why a run is not trusted.");
}
