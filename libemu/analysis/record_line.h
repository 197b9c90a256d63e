/* SPDX-License-Identifier: MIT */
/* The meaning of each type of line, for record.c. */
#ifndef LIBEMU_ANALYSIS_RECORD_LINE_H
#define LIBEMU_ANALYSIS_RECORD_LINE_H

#include "libemu/analysis/record.h"

/* Takes the record's first line, or NULL if that is not JSON. Returns as emu_record_read(). */
int emu_record_begin(struct emu_record *record, struct json_object *json, char why[EMU_WHY_MAX]);

/* Takes a later line. Returns 0, -ENOMEM, -EINVAL if it is damaged, or -EEXIST for a second run. */
int emu_record_add(struct emu_record *record, struct json_object *json);

#endif
