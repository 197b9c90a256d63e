// SPDX-License-Identifier: MIT
/* A prediction as JSON, which docs/predict.md describes. */
#include <math.h>

#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/report/advice.h"
#include "cli/report/prediction.h"
#include "cli/report/tree.h"

static void add_seconds(struct json_object *parent, const char *key, double seconds)
{
	add_number(parent, key, seconds, 9);
}

static void add_if_any(struct json_object *parent, const char *key, double value)
{
	if (value)
		add_number(parent, key, value, 6);
	else
		add(parent, key, NULL);
}

static void add_keys(struct json_object *parent, const struct emu_keys *keys, const void *object)
{
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		char buffer[EMU_VALUE_MAX];
		const char *text = emu_key_text(key, object, buffer);

		if (key->choices == emu_switch_choices && *emu_key_integer(key, object) != EMU_AUTO)
			add_bool(parent, key->name, *emu_key_integer(key, object));
		else if (key->kind != EMU_KEY_NAME && *text && !text[strspn(text, "0123456789")])
			add_count(parent, key->name, strtod(text, NULL));
		else
			add_text(parent, key->name, text);
	}
}

void answer_add_job(struct json_object *parent, const struct description *description)
{
	const struct emu_job *job = &description->job;
	struct json_object *model;

	add_count(parent, "format", PREDICTION_FORMAT);
	add_text(parent, "version", TRAINEMU_VERSION);
	add_count(parent, "world", (double)job->cluster->world);
	add_text(parent, "gpu", job->gpu.name);
	add_count(parent, "gpu_memory_bytes", job->gpu.memory);
	add_text(parent, "stack", job->stack.name);
	model = add_object(parent, "model");
	add_keys(model, &emu_model_keys, &job->model);
	add_count(model, "parameters", emu_model_parameters(&job->model));
	add(parent, "config", must(emu_config_to_json(job->cluster)));
}

static void add_memory(struct json_object *parent, const struct emu_memory *memory)
{
	struct json_object *kinds;

	add_count(parent, "memory_bytes", memory->total);
	kinds = add_object(parent, "memory");
	for (int kind = 0; kind < EMU_MEMORY_KINDS; kind++)
		add_count(kinds, emu_memory_names[kind], memory->kinds[kind]);
	add_count(parent, "host_memory_bytes", memory->host);
}

static void add_activities(struct json_object *parent, const double activities[EMU_ACTIVITIES])
{
	struct json_object *object = add_object(parent, "activity_s");

	for (int i = 0; i < EMU_ACTIVITIES; i++)
		add_seconds(object, emu_activity_names[i], activities[i]);
}

void answer_add_summary(struct json_object *parent, const struct answer *answer)
{
	struct json_object *warnings;

	add_keys(parent, &emu_strategy_keys, &answer->predictor->strategy);
	add_seconds(parent, "step_s", answer->layout.step);
	add_number(parent, "tokens_per_s", answer->tokens_per_s, 3);
	add_number(parent, "tflops_per_gpu", answer->tflops, 3);
	add_number(parent, "mfu", answer->mfu, 6);
	add_if_any(parent, "days", answer->days);
	add_if_any(parent, "cost", answer->cost);
	add_seconds(parent, "bubble_s", answer->activities[EMU_ACTIVITY_IDLE]);
	add_seconds(parent, "exposed_s", answer->exposed);
	add_activities(parent, answer->activities);
	add_memory(parent, &answer->predictor->fullest->memory);
	add_bool(parent, "validated", !answer->caveats.untrusted);
	warnings = add_array(parent, "warnings");
	for (size_t i = 0; i < answer->caveats.count; i++)
		add_text(warnings, NULL, answer->caveats.note[i].text);
}

static void add_stage(struct json_object *object, const struct answer *answer, uint32_t stage)
{
	struct emu_predictor *predictor = answer->predictor;
	const double *parts = predictor->deal.hands[predictor->deal.hand_of[stage]].parts;
	const struct emu_memory memory = emu_predictor_memory(predictor, stage);
	double activities[EMU_ACTIVITIES];

	emu_activities_of(predictor, stage, answer->layout.step, activities);
	add_count(object, "first_rank", stage * predictor->strides[EMU_AXIS_PIPELINE]);
	add_count(object, "layers", parts[EMU_PART_LOWER] + parts[EMU_PART_UPPER]);
	add_activities(object, activities);
	add_memory(object, &memory);
}

static double bus_bits_per_s(const struct emu_merged_event *event)
{
	const struct emu_op op = { emu_op_from_name(event->name), .ranks = event->ranks };

	return event->ranks && event->time ?
		       8 * emu_op_bus_factor(&op) * event->bytes / event->time :
		       NAN;
}

static void add_details(struct json_object *parent, const struct answer *answer)
{
	struct json_object *stages = add_array(parent, "stages"),
			   *events = add_array(parent, "events");

	for (uint32_t stage = 0; stage < answer->predictor->strategy.pp; stage++)
		add_stage(add_object(stages, NULL), answer, stage);
	for (size_t i = 0; i < answer->events.count; i++) {
		const struct emu_merged_event *event = &answer->events.list[i];
		struct json_object *object = add_object(events, NULL);

		add_text(object, "name", event->name);
		add_text(object, "activity", emu_activity_names[event->activity]);
		add_count(object, "ranks", event->ranks);
		add_count(object, "bytes", event->bytes);
		add_seconds(object, "time_s", event->time);
		add_number(object, "count", event->count, 1);
		add_count(object, "bus_bits_per_s", bus_bits_per_s(event));
	}
}

struct json_object *answer_to_json(const struct answer *answer)
{
	struct json_object *root = must(json_object_new_object());

	answer_add_summary(root, answer);
	add_advice(root, &answer->estimates, answer->bottleneck, "estimates_s", 1e9);
	add_details(root, answer);
	answer_add_job(root, answer->description);
	return root;
}
