/* SPDX-License-Identifier: MIT */
/*
 * The fields of one line of a record. Nearly all lines are flat objects of integers and plain
 * words, which a scanner takes many times faster than json-c. The others are left to that.
 */
#ifndef LIBEMU_ANALYSIS_RECORD_FIELDS_H
#define LIBEMU_ANALYSIS_RECORD_FIELDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMU_KEY_SLOTS 256

struct json_object;

/* Those that the reader knows, but for the ones with objects and arrays. */
enum emu_key {
	EMU_KEY_ALGORITHM,
	EMU_KEY_ASSUMED,
	EMU_KEY_BACKWARD,
	EMU_KEY_BUSY,
	EMU_KEY_BYTES,
	EMU_KEY_CALLED,
	EMU_KEY_CHANGE,
	EMU_KEY_CPU,
	EMU_KEY_DAEMON_CPU,
	EMU_KEY_DAEMON_PEAK_BYTES,
	EMU_KEY_DICTATED,
	EMU_KEY_END,
	EMU_KEY_ENGINE,
	EMU_KEY_EXCESS,
	EMU_KEY_FIRST,
	EMU_KEY_FORMAT,
	EMU_KEY_FORWARD,
	EMU_KEY_GROUP,
	EMU_KEY_HOST_DELAY,
	EMU_KEY_INVENTED,
	EMU_KEY_ISSUE,
	EMU_KEY_LAG,
	EMU_KEY_LATE,
	EMU_KEY_LIBRARY,
	EMU_KEY_LOCAL,
	EMU_KEY_MESSAGES,
	EMU_KEY_MODE,
	EMU_KEY_OP,
	EMU_KEY_OPTIMIZER,
	EMU_KEY_PEAK_BYTES,
	EMU_KEY_PID,
	EMU_KEY_PLANNED,
	EMU_KEY_PROTOCOL,
	EMU_KEY_QUEUED,
	EMU_KEY_RANK,
	EMU_KEY_RANKS,
	EMU_KEY_REAL_RANKS,
	EMU_KEY_REALTIME,
	EMU_KEY_REASON,
	EMU_KEY_RECEIVED,
	EMU_KEY_RETURNED,
	EMU_KEY_ROOT,
	EMU_KEY_SCRATCH_BYTES,
	EMU_KEY_SENT,
	EMU_KEY_SHARERS,
	EMU_KEY_SPIN,
	EMU_KEY_STAGE,
	EMU_KEY_STALL,
	EMU_KEY_START,
	EMU_KEY_STATUS,
	EMU_KEY_STOLEN,
	EMU_KEY_STRIDE,
	EMU_KEY_TEXT,
	EMU_KEY_THINNING,
	EMU_KEY_TIME,
	EMU_KEY_TORCH,
	EMU_KEY_TYPE,
	EMU_KEY_UNTRUSTED,
	EMU_KEY_VERSION,
	EMU_KEY_WIDTH,
	EMU_KEYS,
};

struct emu_json_value {
	double real; /* NaN unless it is a number */
	int64_t integer;
	const char *text; /* NULL unless it is a string */
	bool truth;
};

struct emu_fields {
	bool present[EMU_KEYS + 1];
	struct emu_json_value field[EMU_KEYS + 1]; /* the last takes those of unknown keys */
	struct json_object *json;		   /* NULL if the line was scanned */

	char texts[256];
	struct emu_key_slot {
		uint64_t tail; /* the name's last eight bytes */
		uint32_t length, key;
	} slots[EMU_KEY_SLOTS];
};

const char *emu_key_name(enum emu_key key);

void emu_fields_init(struct emu_fields *fields);

/* False if the line is not that simple, valid or not. A NUL must follow its @length bytes. */
bool emu_fields_scan(struct emu_fields *fields, const char *line, size_t length);

/* Borrows @json, which has no fields unless it is an object. */
void emu_fields_from_json(struct emu_fields *fields, struct json_object *json);

/* NULL if it is absent or null. */
static inline const struct emu_json_value *emu_field(const struct emu_fields *fields,
						     enum emu_key key)
{
	return fields->present[key] ? &fields->field[key] : NULL;
}

#endif
