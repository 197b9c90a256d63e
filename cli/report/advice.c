// SPDX-License-Identifier: MIT
#include "cli/report/advice.h"

#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/tree.h"

static const struct {
	const char *verdict, *aside;
} limits[EMU_LIMITS] = {
	[EMU_LIMIT_UNKNOWN] = { "Communication is the bottleneck", "" },
	[EMU_LIMIT_BANDWIDTH] = { "Bandwidth is the bottleneck", ", limited by bandwidth" },
	[EMU_LIMIT_LATENCY] = { "Latency is the bottleneck", ", limited by latency" },
	[EMU_LIMIT_NODE_BANDWIDTH] = { "Bandwidth inside the node is the bottleneck",
				       ", limited by the bandwidth inside the node" },
	[EMU_LIMIT_PEERS] = { "Ranks that come late are the bottleneck",
			      ", because other ranks come late" },
	[EMU_LIMIT_BUBBLE] = { "The pipeline's bubble is the bottleneck",
			       ", above all in the pipeline's bubble" },
	[EMU_LIMIT_OVERHEAD] = { "Communication is the bottleneck, but faster links would help little",
				 ", which faster links would shorten little" },
};

char *bottleneck_sentence(const struct emu_estimates *estimates, const char *awaited,
			  const char *step)
{
	double waiting = 100 * estimates->waiting / estimates->step;
	enum emu_limit limit = emu_step_limit(estimates), cause = emu_waiting_limit(estimates);
	bool named = awaited && cause != EMU_LIMIT_BUBBLE;
	const char *mostly = named ? ", above all for " : "", *what = named ? awaited : "";

	if (waiting < 100 * EMU_SLIGHT_WAITING)
		return format_text(
			"Compute is the bottleneck: only %.1f%% of the %s is spent waiting.",
			waiting, step);
	if (limit == EMU_LIMIT_COMPUTE)
		return format_text(
			"Compute is the bottleneck, at %.0f%% of the %s; the rest is waiting%s%s%s.",
			100 - waiting, step, mostly, what, limits[cause].aside);
	return format_text("%s: %.0f%% of the %s is spent waiting%s%s.", limits[limit].verdict,
			   waiting, step, mostly, what);
}

const char *remedy_words(enum emu_remedy remedy)
{
	static const char *const words[EMU_REMEDIES] = {
		[EMU_REMEDY_BANDWIDTH] = "twice the bandwidth",
		[EMU_REMEDY_LATENCY] = "half the latency",
		[EMU_REMEDY_NODE_BANDWIDTH] = "twice the node bandwidth",
		[EMU_REMEDY_OVERLAP] = "perfect overlap",
		[EMU_REMEDY_PUNCTUALITY] = "no rank late",
		[EMU_REMEDY_NO_BUBBLE] = "no pipeline bubble",
	};

	return words[remedy];
}

struct figure as_estimate(const struct emu_estimates *estimates, enum emu_remedy remedy)
{
	double gain = round(100 * (1 - estimates->with[remedy] / estimates->step));
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%.32s (%s%.0f%%)",
		 as_time(estimates->with[remedy]).text, gain > 0 ? "-" : "", gain > 0 ? gain : 0);
	return figure;
}

void tell_estimates(FILE *out, const struct emu_estimates *estimates)
{
	const char *separator = "";

	for (enum emu_remedy remedy = 0; remedy < EMU_REMEDIES; remedy++) {
		if (!estimates->with[remedy])
			continue;
		fprintf(out, "%s%s %s", separator, remedy_words(remedy),
			as_estimate(estimates, remedy).text);
		separator = ", ";
	}
}

void add_advice(struct json_object *parent, const struct emu_estimates *estimates,
		const char *sentence, const char *key, double unit_ns)
{
	struct json_object *object;

	if (!estimates->step) {
		add(parent, "bottleneck", NULL);
		add(parent, key, NULL);
		return;
	}
	object = add_object(parent, "bottleneck");
	add_text(object, "limit", emu_limit_names[emu_step_limit(estimates)]);
	add_text(object, "sentence", sentence);
	object = add_object(parent, key);
	add_number(object, "as_is", estimates->step / unit_ns, (int)log10(unit_ns));
	for (enum emu_remedy remedy = 0; remedy < EMU_REMEDIES; remedy++)
		add_number(object, emu_remedy_names[remedy],
			   (estimates->with[remedy] ?: NAN) / unit_ns, (int)log10(unit_ns));
}
