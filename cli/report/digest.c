// SPDX-License-Identifier: MIT
#include "cli/report/digest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/page/page.h"
#include "cli/report/text.h"
#include "cli/report/tree.h"
#include "libemu/array.h"

static char *copy_of(const char *text)
{
	return text && *text ? must(strdup(text)) : NULL;
}

static void add_section(struct json_object *settings, const char *section, struct json_object *keys)
{
	if (!json_object_is_type(keys, json_type_object))
		return;
	json_object_object_foreach(keys, key, value) {
		char *name = format_text("%s.%s", section, key);

		add(settings, name, json_object_get(value));
		free(name);
	}
}

static void add_config(struct json_object *settings, struct json_object *config)
{
	if (!json_object_is_type(config, json_type_object))
		return;
	json_object_object_foreach(config, section, keys)
		add_section(settings, section, keys);
}

static void take_setting(void *settings, const char *label, const char *text)
{
	static const char *const labels[] = { "job", "model", "strategy" };

	for (size_t i = 0; i < EMU_LENGTH(labels); i++)
		if (!strcmp(label, labels[i]))
			add_text(settings, label, text);
}

static void take_warnings(struct digest *digest, const struct emu_notes *notes)
{
	size_t count = 0;

	for (const struct emu_note *note = notes->note; note < notes->note + notes->count; note++) {
		if (note->untrusted && !digest->doubt)
			digest->doubt = copy_of(note->text);
		else if (!note->untrusted && count < TOP_WARNINGS)
			digest->warnings[count++] = copy_of(note->text);
	}
}

void digest_run(struct digest *digest, const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;
	const struct emu_config *config = &run->record.config;
	struct json_object *json = must(emu_config_to_json(config));

	*digest = (struct digest){
		.name = must(strdup(run->dir)),
		.traced = run->record.traced,
		.staged = config->pp > 1,
		.trusted = run_is_trusted(run),
		.partial = !run->record.exit_reason,
		.world = config->world,
		.replicas = config->world / config->tp / config->cp / config->pp,
		.exit_status = run->record.exit_status,
		.link = run->record.traced ? (struct link_name){ "real (traced)" } :
					     report_link_name(config),
		.step = analysis->length.median,
		.retimed = analysis->retimed.median,
		.modelled = analysis->verdict.host_bound ? analysis->retimed.median : 0,
		.split = run_has_split(run),
		.estimates = analysis->estimates,
		.bottleneck = report_bottleneck(run),
		.settings = must(json_object_new_object()),
	};
	if (digest->split) {
		digest->parts[PART_COMPUTE] = analysis->split.compute;
		digest->parts[PART_OVERLAPPED] = analysis->split.overlapped;
		digest->parts[PART_EXPOSED] = analysis->split.exposed;
	}
	if (digest->bottleneck)
		digest->limit = copy_of(emu_limit_names[emu_step_limit(&analysis->estimates)]);
	take_warnings(digest, &analysis->verdict.warnings);
	report_each_fact(digest->settings, run, take_setting);
	if (!digest->traced)
		add_config(digest->settings, json);
	json_object_put(json);
}

static void take_doubt(void *digest, const char *label, const char *text)
{
	char **doubt = &((struct digest *)digest)->doubt;

	if (!*doubt && !strcmp(label, "because"))
		*doubt = copy_of(text);
}

void digest_prediction(struct digest *digest, const struct prediction *prediction)
{
	struct json_object *json = prediction->json, *estimates = member_of(json, "estimates_s");
	struct json_object *link = member_of(member_of(json, "config"), "link");
	double step = 1e9 * number_in(json, "step_s"), exposed = 1e9 * number_in(json, "exposed_s");
	double bubble = 1e9 * number_in(json, "bubble_s");

	*digest = (struct digest){
		.name = must(strdup(prediction->dir)),
		.predicted = true,
		.trusted = json_object_get_boolean(member_of(json, "validated")),
		.world = (int64_t)number_in(json, "world"),
		.step = step,
		.split = true,
		.parts = { fmax(step - exposed - bubble, 0), 0, exposed, bubble },
		.estimates = { estimates ? step : 0, .waiting = exposed + bubble },
		.limit = copy_of(text_in(member_of(json, "bottleneck"), "limit")),
		.bottleneck = copy_of(text_in(member_of(json, "bottleneck"), "sentence")),
		.settings = must(json_object_new_object()),
	};
	for (enum emu_remedy remedy = 0; remedy < EMU_REMEDIES; remedy++)
		digest->estimates.with[remedy] =
			1e9 * number_in(estimates, emu_remedy_names[remedy]);
	snprintf(digest->link.text, sizeof(digest->link.text), "%s, %s", text_in(link, "rate"),
		 text_in(link, "latency"));
	prediction_each_fact(digest, prediction, take_doubt);
	prediction_each_fact(digest->settings, prediction, take_setting);
	add_text(digest->settings, "gpu", text_in(json, "gpu"));
	add_text(digest->settings, "stack", text_in(json, "stack"));
	add_config(digest->settings, member_of(json, "config"));
}

static int load_run(struct digest *digest, const char *dir, FILE *page)
{
	struct run run;
	int err = report_load(&run, dir);

	if (!err)
		digest_run(digest, &run);
	if (!err && page)
		page_run(page, &run, digest);
	report_free(&run);
	return err;
}

static int load_prediction(struct digest *digest, const char *dir, FILE *page)
{
	struct prediction prediction;
	int err = prediction_load(&prediction, dir);

	if (!err)
		digest_prediction(digest, &prediction);
	if (!err && page)
		page_prediction(page, &prediction, digest);
	prediction_free(&prediction);
	return err;
}

int digest_load(struct digest *digest, const char *dir, bool with_page)
{
	char *text;
	size_t size;
	FILE *page = with_page ? must(open_memstream(&text, &size)) : NULL;
	int err;

	*digest = (struct digest){};
	err = (exists_in(dir, PREDICTION_FILE) ? load_prediction : load_run)(digest, dir, page);
	if (page)
		digest->page = close_text(page, &text);
	return err;
}

void digest_free(struct digest *digest)
{
	free(digest->name);
	free(digest->limit);
	free(digest->bottleneck);
	free(digest->doubt);
	for (int i = 0; i < TOP_WARNINGS; i++)
		free(digest->warnings[i]);
	free(digest->page);
	json_object_put(digest->settings);
}
