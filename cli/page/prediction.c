// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/page/page.h"
#include "cli/page/timeline.h"
#include "cli/report/tree.h"
#include "libemu/array.h"
#include "libemu/predict/predictor.h"

/* The keys of a stage in the file's timeline, and their classes too. */
static const struct {
	const char *key, *meaning;
} pursuits[] = {
	{ "forward", "forward" },
	{ "backward", "backward" },
	{ "exposed", "communication" },
	{ "update", "update" },
};

static void add_stage(struct timeline *timeline, struct json_object *stage)
{
	char name[32];
	struct lane *lane;

	snprintf(name, sizeof(name), "stage %.0f", number_in(stage, "stage"));
	lane = timeline_add_lane(timeline, name);
	for (size_t k = 0; k < EMU_LENGTH(pursuits); k++) {
		struct json_object *times = member_of(stage, pursuits[k].key);

		for (size_t i = 0; i + 1 < length_of(times); i += 2)
			lane_add(lane, (struct bar){ pursuits[k].key, pursuits[k].meaning,
						     1e9 * number_of(item_of(times, i)),
						     1e9 * number_of(item_of(times, i + 1)), 0 });
	}
}

static void write_timeline(FILE *out, struct json_object *json)
{
	struct json_object *stored = member_of(json, "timeline"),
			   *stages = member_of(stored, "stages");
	double omitted = number_in(stored, "omitted_micro_batches");
	struct timeline timeline;

	if (!length_of(stages))
		return;
	timeline_init(&timeline, 1e9 * number_in(stored, "length_s"));
	for (size_t i = 0; i < MIN(length_of(stages), MAX_LANES); i++)
		add_stage(&timeline, item_of(stages, i));
	if (omitted)
		page_put(out, "h2", "One step, without %.0f micro-batches that repeat its middle",
			 omitted);
	else
		page_put(out, "h2", "One step");
	timeline_write(out, &timeline);
	fputs("<p class=keys>", out);
	for (size_t k = 0; k < EMU_LENGTH(pursuits); k++)
		page_key(out, pursuits[k].key, pursuits[k].meaning);
	fputs("</p>\n<p class=note>Only the communication that no compute hides is shown, in one piece for "
	      "each pass. A gap is a wait for another stage.",
	      out);
	if (length_of(stages) < number_in(json, "pp"))
		fputs(" The stages between those shown are left out.", out);
	fputs("</p>\n", out);
}

static void write_event(FILE *out, struct json_object *event, double stages, double step)
{
	double time = 1e9 * number_in(event, "time_s"), count = number_in(event, "count") / stages;
	double bus = number_in(event, "bus_bits_per_s");

	fputs("<tr>", out);
	page_put(out, "td", "%s", text_in(event, "name"));
	page_put(out, "td", "%s", text_in(event, "activity"));
	fprintf(out, "<td>%s<td>%.0f<td>%.5g<td>%s<td>%s<td>%s<td>%s\n",
		as_size(number_in(event, "bytes")).text, number_in(event, "ranks"), count,
		as_time(time).text, as_time(count * time).text,
		as_percent(count * time / step).text, bus ? as_rate(bus).text : "-");
}

static void write_collectives(FILE *out, struct json_object *json, double step)
{
	struct json_object *events = member_of(json, "events");
	bool begun = false;

	for (size_t i = 0; i < MIN(length_of(events), EMU_MAX_EVENTS); i++) {
		if (!number_in(item_of(events, i), "ranks"))
			continue;
		if (!begun) {
			fputs("<h2>Collectives</h2>\n", out);
			page_begin_table(out, (const char *const[]){ "operation", "for", "size",
								     "ranks", "count", "each",
								     "total", "link use",
								     "bus bandwidth", NULL });
		}
		begun = true;
		write_event(out, item_of(events, i), fmax(number_in(json, "pp"), 1), step);
	}
	if (!begun)
		return;
	page_end_table(out);
	page_put(
		out, "p class=note",
		"For the mean GPU in one step, so a count is a fraction where few stages have it. Link use is the total's share of the step, hidden or not.");
}

static void write_memory(FILE *out, struct json_object *json)
{
	double used = number_in(json, "memory_bytes"),
	       room = fmax(number_in(json, "gpu_memory_bytes"), used);
	struct json_object *kinds = member_of(json, "memory");

	if (!room)
		return;
	page_put(out, "h2", "Memory of the fullest GPU: %s of %s", as_size(used).text,
		 as_size(number_in(json, "gpu_memory_bytes")).text);
	fputs("<div class=bar>", out);
	for (int kind = 0; kind < EMU_MEMORY_KINDS; kind++)
		fprintf(out, "<i class=%s style=\"width:%.2f%%\"></i>", emu_memory_names[kind],
			100 * fmin(number_in(kinds, emu_memory_names[kind]) / room, 1));
	fputs("</div>\n<p class=keys>", out);
	for (int kind = 0; kind < EMU_MEMORY_KINDS; kind++) {
		char meaning[96];

		snprintf(meaning, sizeof(meaning), "%s %s", emu_memory_names[kind],
			 as_size(number_in(kinds, emu_memory_names[kind])).text);
		page_key(out, emu_memory_names[kind], meaning);
	}
	fputs("</p>\n", out);
}

void page_prediction(FILE *out, const struct prediction *prediction, const struct digest *digest)
{
	page_overview(out, digest);
	write_timeline(out, prediction->json);
	write_collectives(out, prediction->json, digest->step);
	write_memory(out, prediction->json);
	fputs("<h2>Summary</h2>\n<dl>\n", out);
	prediction_each_fact(out, prediction, page_fact);
	fputs("</dl>\n", out);
	page_configuration(out, member_of(prediction->json, "config"));
}
