// SPDX-License-Identifier: MIT
#include "libemu/analysis/record_line.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "libemu/array.h"
#include "libemu/nccl/wire.h"

#define LIMIT (INT64_MAX / 4) /* so that a few numbers can be added without a check */
#define REQUIRED INT64_MIN
#define TYPE_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

struct line {
	const struct emu_fields *fields;
	const char *damaged; /* a field's name, set by the getters so that one check serves all */
};

static const char *const inventions[EMU_INVENTIONS] = {
	[EMU_INVENTED_NOTHING] = "",
	[EMU_INVENTED_KEPT] = "kept",
	[EMU_INVENTED_ECHO] = "echo",
	[EMU_INVENTED_NOISE] = "noise",
	[EMU_INVENTED_ZEROS] = "zeros",
	[EMU_INVENTED_REPLAYED] = "replayed",
	[EMU_INVENTED_OVERRIDDEN] = "overridden",
	[EMU_INVENTED_OTHER] = "other",
};

const char *emu_invention_name(enum emu_invention invention)
{
	return inventions[invention];
}

static enum emu_invention invention_from_name(const char *name)
{
	enum emu_invention invention = 0;

	while (invention < EMU_INVENTED_OTHER && strcmp(inventions[invention], name) != 0)
		invention++;
	return invention;
}

static inline int64_t get_within(struct line *line, enum emu_key key, int64_t fallback, int64_t min,
				 int64_t max)
{
	const struct emu_json_value *field = emu_field(line->fields, key);

	if (!field && fallback != REQUIRED)
		return fallback;
	if (field && field->real >= (double)min && field->real <= (double)max)
		return field->integer;
	line->damaged = emu_key_name(key);
	return 0;
}

static int64_t get_number(struct line *line, enum emu_key key, int64_t fallback)
{
	return get_within(line, key, fallback, 0, LIMIT);
}

/* NULL if it is absent and has no @fallback. */
static const char *get_text(struct line *line, enum emu_key key, const char *fallback)
{
	const struct emu_json_value *field = emu_field(line->fields, key);

	if (field && field->text)
		return field->text;
	if (field)
		line->damaged = emu_key_name(key);
	return fallback;
}

static bool get_flag(struct line *line, enum emu_key key)
{
	const struct emu_json_value *field = emu_field(line->fields, key);

	return field && field->truth;
}

static int copy_text(char **copy, const char *text)
{
	if (!text)
		return 0;
	free(*copy);
	*copy = strdup(text);
	return *copy ? 0 : -ENOMEM;
}

static void note_progress(struct emu_record *record, int64_t time, int64_t cpu)
{
	record->end = MAX(record->end, time);
	record->cpu = MAX(record->cpu, cpu);
}

/* 0 for a name that is absent or unknown. */
static uint32_t get_bit(struct line *line, enum emu_key key, const char *const *names, size_t count)
{
	const char *name = get_text(line, key, "");

	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, names[i]))
			return 1u << i;
	return 0;
}

static struct emu_method get_method(struct line *line)
{
	struct emu_method method = { .placement = {
					     get_within(line, EMU_KEY_LOCAL, 0, 0, EMU_MAX_WORLD),
					     get_within(line, EMU_KEY_SHARERS, 0, 0, EMU_MAX_WORLD),
					     get_within(line, EMU_KEY_FIRST, 0, 0, EMU_MAX_WORLD),
					     get_within(line, EMU_KEY_STRIDE, 0, -EMU_MAX_WORLD,
							EMU_MAX_WORLD),
				     } };

	if (strcmp(get_text(line, EMU_KEY_LIBRARY, ""), emu_library_names[EMU_NCCL]) != 0)
		return method;
	method.library = EMU_NCCL;
	method.algorithms =
		get_bit(line, EMU_KEY_ALGORITHM, emu_nccl_algorithm_names, EMU_NCCL_ALGORITHMS);
	method.protocols =
		get_bit(line, EMU_KEY_PROTOCOL, emu_nccl_protocol_names, EMU_NCCL_PROTOCOLS);
	return method;
}

static struct emu_record_op get_op(struct line *line)
{
	int64_t start = get_number(line, EMU_KEY_START, REQUIRED);
	int64_t issue = get_number(line, EMU_KEY_ISSUE, start);

	return (struct emu_record_op){
		.op.kind = emu_op_from_name(get_text(line, EMU_KEY_OP, "")),
		.op.ranks = get_within(line, EMU_KEY_RANKS, REQUIRED, 1, EMU_MAX_WORLD),
		.op.rank = get_within(line, EMU_KEY_RANK, 0, 0, UINT32_MAX),
		.op.root = get_within(line, EMU_KEY_ROOT, 0, 0, UINT32_MAX),
		.op.bytes = get_number(line, EMU_KEY_BYTES, REQUIRED),
		.op.width = get_number(line, EMU_KEY_WIDTH, 1),
		.method = get_method(line),
		.group = get_within(line, EMU_KEY_GROUP, 0, 0, UINT32_MAX),
		.invented = invention_from_name(get_text(line, EMU_KEY_INVENTED, "")),
		.issue = MIN(issue, start),
		.start = start,
		.end = get_number(line, EMU_KEY_END, EMU_ABSENT),
		.planned = get_number(line, EMU_KEY_PLANNED, EMU_ABSENT),
		.sent = get_number(line, EMU_KEY_SENT, 0),
		.received = get_number(line, EMU_KEY_RECEIVED, 0),
		.lag = get_within(line, EMU_KEY_LAG, 0, -LIMIT,
				  LIMIT), /* peers may have been ahead */
		.host_delay = get_number(line, EMU_KEY_HOST_DELAY, 0),
		.late = get_number(line, EMU_KEY_LATE, 0),
		.stall = get_number(line, EMU_KEY_STALL, 0),
		.cpu = get_number(line, EMU_KEY_CPU, 0),
		.dictated = get_number(line, EMU_KEY_DICTATED, EMU_ABSENT),
		.busy = get_number(line, EMU_KEY_BUSY, 0),
	};
}

static int add_op(struct emu_record *record, struct line *line)
{
	struct emu_record_op op = get_op(line);

	if (line->damaged || (emu_op_finished(&op) && op.end < op.start))
		return -EINVAL;
	if (!EMU_APPEND(record->ops, record->nr_ops, &op))
		return -ENOMEM;
	note_progress(record, MAX(op.start, op.end), op.cpu);
	return 0;
}

static struct emu_span get_span(struct line *line, enum emu_key start, enum emu_key end)
{
	struct emu_span span = { get_number(line, start, REQUIRED),
				 get_number(line, end, REQUIRED) };

	if (span.end < span.start)
		line->damaged = emu_key_name(end);
	return span;
}

static int add_span(struct emu_record *record, struct line *line, struct emu_span **spans,
		    size_t *count)
{
	struct emu_span span = get_span(line, EMU_KEY_START, EMU_KEY_END);

	if (line->damaged)
		return -EINVAL;
	if (!EMU_APPEND(*spans, *count, &span))
		return -ENOMEM;
	note_progress(record, span.end, 0);
	return 0;
}

static int add_wait(struct emu_record *record, struct line *line)
{
	return add_span(record, line, &record->waits, &record->nr_waits);
}

static int add_bracket(struct emu_record *record, struct line *line)
{
	struct emu_record_bracket bracket = { .gpu = get_span(line, EMU_KEY_START, EMU_KEY_END) };

	if (emu_field(line->fields, EMU_KEY_CALLED))
		bracket.call = get_span(line, EMU_KEY_CALLED, EMU_KEY_RETURNED);
	if (line->damaged)
		return -EINVAL;
	return EMU_APPEND(record->nccl.brackets, record->nccl.nr_brackets, &bracket) ? 0 : -ENOMEM;
}

static int add_update(struct emu_record *record, struct line *line)
{
	struct emu_record_update update = {
		.time = get_number(line, EMU_KEY_TIME, REQUIRED),
		.cpu = get_number(line, EMU_KEY_CPU, 0),
		.optimizer = get_number(line, EMU_KEY_OPTIMIZER, 0),
	};

	if (line->damaged)
		return -EINVAL;
	if (!EMU_APPEND(record->updates, record->nr_updates, &update))
		return -ENOMEM;
	note_progress(record, update.time, update.cpu);
	return 0;
}

static int add_stage(struct emu_record *record, struct line *line)
{
	struct emu_record_stage stage = {
		.stage = get_number(line, EMU_KEY_STAGE, REQUIRED),
		.forward = get_number(line, EMU_KEY_FORWARD, REQUIRED),
		.backward = get_number(line, EMU_KEY_BACKWARD, REQUIRED),
		.assumed = get_flag(line, EMU_KEY_ASSUMED),
	};

	if (line->damaged)
		return -EINVAL;
	return EMU_APPEND(record->stages, record->nr_stages, &stage) ? 0 : -ENOMEM;
}

static int add_crowding(struct emu_record *record, struct line *line)
{
	struct emu_crowding crowding = {
		.span = get_span(line, EMU_KEY_START, EMU_KEY_END),
		.cpu = get_number(line, EMU_KEY_CPU, REQUIRED),
		.queued = get_number(line, EMU_KEY_QUEUED, REQUIRED),
		.busy = get_number(line, EMU_KEY_BUSY, REQUIRED),
		.stolen = get_number(line, EMU_KEY_STOLEN, 0),
	};

	if (line->damaged)
		return -EINVAL;
	return EMU_APPEND(record->crowdings, record->nr_crowdings, &crowding) ? 0 : -ENOMEM;
}

static int add_process(struct emu_record *record, struct line *line)
{
	const struct emu_json_value *pid = emu_field(line->fields, EMU_KEY_PID);

	if (pid && !EMU_APPEND(record->pids, record->nr_pids, &pid->integer))
		return -ENOMEM;
	return copy_text(&record->torch, get_text(line, EMU_KEY_TORCH, NULL));
}

static int add_nccl(struct emu_record *record, struct line *line)
{
	record->nccl.thinning |= get_flag(line, EMU_KEY_THINNING);
	return copy_text(&record->nccl.version, get_text(line, EMU_KEY_VERSION, "unknown"));
}

static int add_override(struct emu_record *record, struct line *line)
{
	struct emu_record_nccl *nccl = &record->nccl;
	const char *text = get_text(line, EMU_KEY_TEXT, NULL);
	char *copy = text ? strdup(text) : NULL;

	if (copy && EMU_APPEND(nccl->overrides, nccl->nr_overrides, &copy))
		return 0;
	free(copy);
	return text ? -ENOMEM : -EINVAL;
}

static int add_kernel(struct emu_record *record, struct line *line)
{
	record->nccl.messages += get_within(line, EMU_KEY_MESSAGES, 0, 0, UINT32_MAX);
	record->nccl.unexpected_sizes += get_within(line, EMU_KEY_EXCESS, 0, -LIMIT, LIMIT) != 0;
	return add_span(record, line, &record->nccl.kernels, &record->nccl.nr_kernels);
}

static int add_note(struct emu_record *record, struct line *line)
{
	bool untrusted = get_flag(line, EMU_KEY_UNTRUSTED);
	const char *text = get_text(line, EMU_KEY_TEXT, NULL);

	return text ? emu_notes_add(&record->notes, untrusted, "%s", text) : -EINVAL;
}

static int add_fault(struct emu_record *record, struct line *line)
{
	struct emu_record_fault fault = { .time = get_number(line, EMU_KEY_TIME, REQUIRED) };
	const char *text = get_text(line, EMU_KEY_TEXT, NULL);

	if (line->damaged || !text)
		return -EINVAL;
	note_progress(record, fault.time, 0);
	if (record->nr_faults == EMU_MAX_FAULTS) {
		record->faults_omitted++;
		return 0;
	}
	if (!EMU_APPEND(record->faults, record->nr_faults, &fault))
		return -ENOMEM;
	return copy_text(&record->faults[record->nr_faults - 1].text, text);
}

static void raise_to(int64_t *peak, struct line *line, enum emu_key key)
{
	int64_t value = get_number(line, key, 0);

	*peak = MAX(*peak, value);
}

static int add_usage(struct emu_record *record, struct line *line)
{
	raise_to(&record->peak_bytes, line, EMU_KEY_PEAK_BYTES);
	raise_to(&record->scratch_bytes, line, EMU_KEY_SCRATCH_BYTES);
	raise_to(&record->daemon_cpu, line, EMU_KEY_DAEMON_CPU);
	raise_to(&record->daemon_peak_bytes, line, EMU_KEY_DAEMON_PEAK_BYTES);
	return 0;
}

static int add_exit(struct emu_record *record, struct line *line)
{
	const char *reason = get_text(line, EMU_KEY_REASON, NULL);
	int64_t status = get_number(line, EMU_KEY_STATUS, REQUIRED);
	int64_t time = get_number(line, EMU_KEY_TIME, 0);

	if (line->damaged || !reason)
		return -EINVAL;
	record->exit_status = status;
	note_progress(record, time, 0);
	return copy_text(&record->exit_reason, reason);
}

/* A later version may have more settings, which are no reason to refuse its record. */
static int read_config(struct emu_record *record, struct json_object *config)
{
	char *text = NULL;
	size_t size;
	FILE *errors = open_memstream(&text, &size);
	int count, err;

	if (!errors)
		return -ENOMEM;
	count = emu_config_from_json(&record->config, config, errors);
	err = fclose(errors) ? -ENOMEM : 0;
	if (!err && count)
		err = emu_notes_add(&record->notes, false,
				    "this report ignores a recorded setting (%.*s)",
				    (int)strcspn(text, "\n"), text);
	free(text);
	return err;
}

/* link.rate in @config, or else as it was. */
static int64_t rate_after(const struct emu_record *record, struct json_object *config)
{
	struct json_object *link = json_object_object_get(config, "link");
	const char *text = json_object_get_string(json_object_object_get(link, "rate"));
	char why[EMU_WHY_MAX];
	int64_t rate;

	if (text && !emu_parse_rate(text, &rate, why) && rate > 0)
		return rate;
	return record->nr_changes ? record->changes[record->nr_changes - 1].rate_bits_per_s :
				    record->config.rate_bits_per_s;
}

static int add_link(struct emu_record *record, struct line *line)
{
	struct json_object *config = json_object_object_get(line->fields->json, "config");
	struct emu_record_change change = { .time = get_number(line, EMU_KEY_TIME, REQUIRED) };
	const char *text = get_text(line, EMU_KEY_CHANGE, NULL);

	if (line->damaged || !text || !json_object_is_type(config, json_type_object))
		return -EINVAL;
	/* Until then, it is just another way to describe the cluster. */
	if (!record->nr_ops) {
		emu_config_free(&record->config);
		return read_config(record, config);
	}
	change.rate_bits_per_s = rate_after(record, config);
	if (!EMU_APPEND(record->changes, record->nr_changes, &change))
		return -ENOMEM;
	return copy_text(&record->changes[record->nr_changes - 1].text, text);
}

int emu_record_add(struct emu_record *record, const struct emu_fields *fields)
{
	static const struct {
		const char *name;
		int (*add)(struct emu_record *record, struct line *line);
	} types[] = {
		{ "op", add_op },
		{ "wait", add_wait },
		{ "update", add_update },
		{ "note", add_note },
		{ "usage", add_usage },
		{ "process", add_process },
		{ "link", add_link },
		{ "exit", add_exit },
		{ "nccl", add_nccl },
		{ "override", add_override },
		{ "kernel", add_kernel },
		{ "bracket", add_bracket },
		{ "stage", add_stage },
		{ "fault", add_fault },
		{ "crowding", add_crowding },
	};
	struct line line = { .fields = fields };
	const char *type = get_text(&line, EMU_KEY_TYPE, NULL);

	if (!type || !*type)
		return -EINVAL;
	for (size_t i = 0; i < sizeof(types) / sizeof(*types); i++) {
		if (*type == *types[i].name && !strcmp(type, types[i].name))
			return types[i].add(record, &line) ?: line.damaged ? -EINVAL : 0;
	}
	/* A type from a later version is skipped in silence, which a garbled one must not be. */
	if (type[strspn(type, TYPE_LETTERS)])
		return -EINVAL;
	return strcmp(type, "run") ? 0 : -EEXIST;
}

static int read_command(struct emu_record *record, struct json_object *command)
{
	size_t count;

	if (!json_object_is_type(command, json_type_array))
		return 0;
	count = json_object_array_length(command);
	record->command = calloc(count + 1, sizeof(*record->command));
	if (!record->command)
		return -ENOMEM;
	record->nr_arguments = count;
	for (size_t i = 0; i < count; i++) {
		const char *word = json_object_get_string(json_object_array_get_idx(command, i));

		if (copy_text(&record->command[i], word ?: ""))
			return -ENOMEM;
	}
	return 0;
}

int emu_record_begin(struct emu_record *record, const struct emu_fields *fields,
		     char why[EMU_WHY_MAX])
{
	struct line line = { .fields = fields };
	int64_t format = get_within(&line, EMU_KEY_FORMAT, REQUIRED, 1, LIMIT);

	if (strcmp(get_text(&line, EMU_KEY_TYPE, ""), "run") != 0)
		return emu_refuse(why, "it is not a record of trainemu's: that has "
				       "one JSON object a line, the first of type "
				       "\"run\", in UTF-8 with LF or CRLF line ends");
	if (format > EMU_RECORD_FORMAT)
		return emu_refuse(why,
				  "it is in format %lld, from trainemu %.32s; this "
				  "trainemu reads format %d, so use a newer one",
				  (long long)format,
				  get_text(&line, EMU_KEY_VERSION, "of a later date"),
				  EMU_RECORD_FORMAT);

	record->spun = get_flag(&line, EMU_KEY_SPIN);
	record->rank = get_number(&line, EMU_KEY_RANK, 0);
	record->real_ranks = get_within(&line, EMU_KEY_REAL_RANKS, 1, 1, EMU_MAX_WORLD);
	record->realtime = get_within(&line, EMU_KEY_REALTIME, 0, 0, 2 * LIMIT);
	record->start = record->end = get_number(&line, EMU_KEY_START, REQUIRED);
	if (copy_text(&record->version, get_text(&line, EMU_KEY_VERSION, NULL)) ||
	    copy_text(&record->engine, get_text(&line, EMU_KEY_ENGINE, NULL)) ||
	    copy_text(&record->mode, get_text(&line, EMU_KEY_MODE, NULL)) ||
	    read_command(record, json_object_object_get(fields->json, "command")) ||
	    read_config(record, json_object_object_get(fields->json, "config")))
		return emu_refuse(why, "out of memory");
	record->traced = record->engine && !strcmp(record->engine, EMU_TRACE_ENGINE);
	/* A traced job may have made no group, and no configuration can say so. */
	if (record->traced && !record->config.world)
		record->config.world = 1;
	if (line.damaged || !record->config.world)
		return emu_refuse(why,
				  "on its first line, \"%s\" is missing or has an impossible value",
				  line.damaged ?: "config.cluster.world");
	return 0;
}
