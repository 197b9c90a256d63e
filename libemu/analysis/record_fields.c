// SPDX-License-Identifier: MIT
#include "libemu/analysis/record_fields.h"

#include <json-c/json.h>
#include <math.h>
#include <string.h>

#define MAX_DIGITS 18 /* which cannot overflow */

static const char *const names[EMU_KEYS] = {
	[EMU_KEY_ALGORITHM] = "algorithm",
	[EMU_KEY_ASSUMED] = "assumed",
	[EMU_KEY_BACKWARD] = "backward",
	[EMU_KEY_BUSY] = "busy",
	[EMU_KEY_BYTES] = "bytes",
	[EMU_KEY_CALLED] = "called",
	[EMU_KEY_CHANGE] = "change",
	[EMU_KEY_CPU] = "cpu",
	[EMU_KEY_DAEMON_CPU] = "daemon_cpu",
	[EMU_KEY_DAEMON_PEAK_BYTES] = "daemon_peak_bytes",
	[EMU_KEY_DICTATED] = "dictated",
	[EMU_KEY_END] = "end",
	[EMU_KEY_ENGINE] = "engine",
	[EMU_KEY_EXCESS] = "excess",
	[EMU_KEY_FIRST] = "first",
	[EMU_KEY_FORMAT] = "format",
	[EMU_KEY_FORWARD] = "forward",
	[EMU_KEY_GROUP] = "group",
	[EMU_KEY_HOST_DELAY] = "host_delay",
	[EMU_KEY_INVENTED] = "invented",
	[EMU_KEY_ISSUE] = "issue",
	[EMU_KEY_LAG] = "lag",
	[EMU_KEY_LATE] = "late",
	[EMU_KEY_LIBRARY] = "library",
	[EMU_KEY_LOCAL] = "local",
	[EMU_KEY_MESSAGES] = "messages",
	[EMU_KEY_MODE] = "mode",
	[EMU_KEY_OP] = "op",
	[EMU_KEY_OPTIMIZER] = "optimizer",
	[EMU_KEY_PEAK_BYTES] = "peak_bytes",
	[EMU_KEY_PID] = "pid",
	[EMU_KEY_PLANNED] = "planned",
	[EMU_KEY_PROTOCOL] = "protocol",
	[EMU_KEY_QUEUED] = "queued",
	[EMU_KEY_RANK] = "rank",
	[EMU_KEY_RANKS] = "ranks",
	[EMU_KEY_REAL_RANKS] = "real_ranks",
	[EMU_KEY_REALTIME] = "realtime",
	[EMU_KEY_REASON] = "reason",
	[EMU_KEY_RECEIVED] = "received",
	[EMU_KEY_RETURNED] = "returned",
	[EMU_KEY_ROOT] = "root",
	[EMU_KEY_SCRATCH_BYTES] = "scratch_bytes",
	[EMU_KEY_SENT] = "sent",
	[EMU_KEY_SHARERS] = "sharers",
	[EMU_KEY_SPIN] = "spin",
	[EMU_KEY_STAGE] = "stage",
	[EMU_KEY_STALL] = "stall",
	[EMU_KEY_START] = "start",
	[EMU_KEY_STATUS] = "status",
	[EMU_KEY_STOLEN] = "stolen",
	[EMU_KEY_STRIDE] = "stride",
	[EMU_KEY_TEXT] = "text",
	[EMU_KEY_THINNING] = "thinning",
	[EMU_KEY_TIME] = "time",
	[EMU_KEY_TORCH] = "torch",
	[EMU_KEY_TYPE] = "type",
	[EMU_KEY_UNTRUSTED] = "untrusted",
	[EMU_KEY_VERSION] = "version",
	[EMU_KEY_WIDTH] = "width",
};

const char *emu_key_name(enum emu_key key)
{
	return names[key];
}

/* What stands for itself in a string. */
static inline bool is_plain(char c)
{
	return (unsigned char)c >= ' ' && c != '"' && c != '\\';
}

/* Takes the name at *@cursor. Returns its slot, or else the empty one that it would get. */
static inline struct emu_key_slot *find_slot(struct emu_fields *fields, const char **cursor,
					     uint64_t *tail)
{
	const char *name = *cursor, *end = name;
	uint64_t last = 0;
	size_t length;

	while (is_plain(*end))
		last = last << 8 | (unsigned char)*end++;
	length = end - name;
	*cursor = end;
	*tail = last;
	for (size_t i = last * 0x9e3779b97f4a7c15 >> 56;; i++) {
		struct emu_key_slot *slot = &fields->slots[i % EMU_KEY_SLOTS];

		if (slot->key == EMU_KEYS ||
		    (slot->tail == last && slot->length == length &&
		     (length <= sizeof(last) || !memcmp(name, names[slot->key], length))))
			return slot;
	}
}

void emu_fields_init(struct emu_fields *fields)
{
	*fields = (struct emu_fields){ 0 };
	for (size_t i = 0; i < EMU_KEY_SLOTS; i++)
		fields->slots[i].key = EMU_KEYS;
	for (enum emu_key key = 0; key < EMU_KEYS; key++) {
		uint64_t tail;
		struct emu_key_slot *slot = find_slot(fields, &(const char *){ names[key] }, &tail);

		*slot = (struct emu_key_slot){ tail, strlen(names[key]), key };
	}
}

static void begin_line(struct emu_fields *fields, struct json_object *json)
{
	memset(fields->present, 0, sizeof(fields->present));
	fields->json = json;
}

/* Each of these returns what follows the value, or NULL. */
static inline const char *scan_integer(const char *c, struct emu_json_value *field)
{
	bool negative = *c == '-';
	const char *first = c + negative;
	uint64_t digits = 0;
	int64_t value;

	for (c = first; *c >= '0' && *c <= '9'; c++)
		digits = 10 * digits + (*c - '0');
	if (c == first || c - first > MAX_DIGITS || (*first == '0' && c - first > 1))
		return NULL;
	value = negative ? -(int64_t)digits : (int64_t)digits;
	*field = (struct emu_json_value){ (double)value, value, NULL, value != 0 };
	return c;
}

/* It is copied, since the line must stay as it is for json-c. */
static inline const char *scan_text(const char *c, struct emu_json_value *field, char **room,
				    const char *limit)
{
	char *copy = *room;

	*field = (struct emu_json_value){ NAN, 0, copy, c[1] != '"' };
	for (c++; copy < limit && is_plain(*c); c++)
		*copy++ = *c;
	if (copy == limit || *c != '"')
		return NULL;
	*copy = '\0';
	*room = copy + 1;
	return c + 1;
}

static const char *scan_flag(const char *c, struct emu_json_value *field)
{
	const char *word = *c == 't' ? "true" : "false";

	*field = (struct emu_json_value){ NAN, 0, NULL, *c == 't' };
	return strncmp(c, word, strlen(word)) ? NULL : c + strlen(word);
}

static inline const char *skip_space(const char *c)
{
	return c + (*c == ' ');
}

bool emu_fields_scan(struct emu_fields *fields, const char *line, size_t length)
{
	const char *c = line, *limit = fields->texts + sizeof(fields->texts);
	char *room = fields->texts;
	uint64_t tail;

	if (*c != '{')
		return false;
	begin_line(fields, NULL);
	do {
		struct emu_json_value *field;
		enum emu_key key;

		if (*++c != '"' && (*c != ' ' || *++c != '"'))
			return false;
		c++;
		key = find_slot(fields, &c, &tail)->key;
		if (c[0] != '"' || c[1] != ':')
			return false;
		c = skip_space(c + 2);
		field = &fields->field[key];
		fields->present[key] = true;
		if (*c == '"')
			c = scan_text(c, field, &room, limit);
		else if (*c == 't' || *c == 'f')
			c = scan_flag(c, field);
		else
			c = scan_integer(c, field);
	} while (c && *c == ',');
	if (!c || *c++ != '}')
		return false;
	c += *c == '\r';
	c += *c == '\n';
	return c == line + length;
}

static struct emu_json_value field_from_json(struct json_object *value)
{
	struct emu_json_value field = { .real = NAN, .truth = json_object_get_boolean(value) };

	if (json_object_is_type(value, json_type_string)) {
		field.text = json_object_get_string(value);
	} else if (json_object_is_type(value, json_type_int) ||
		   json_object_is_type(value, json_type_double)) {
		field.real = json_object_get_double(value);
		field.integer = fabs(field.real) < 0x1p63 ? json_object_get_int64(value) : 0;
	}
	return field;
}

void emu_fields_from_json(struct emu_fields *fields, struct json_object *json)
{
	begin_line(fields, json);
	if (!json_object_is_type(json, json_type_object))
		return;
	json_object_object_foreach(json, name, value) {
		const char *end = name;
		uint64_t tail;
		enum emu_key key = find_slot(fields, &end, &tail)->key;

		if (value && !*end) {
			fields->field[key] = field_from_json(value);
			fields->present[key] = true;
		}
	}
}
