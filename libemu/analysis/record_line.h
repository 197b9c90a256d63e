/* SPDX-License-Identifier: MIT */
/* The meaning of each type of line, for record.c. */
#ifndef LIBEMU_ANALYSIS_RECORD_LINE_H
#define LIBEMU_ANALYSIS_RECORD_LINE_H

#include "libemu/analysis/record.h"
#include "libemu/analysis/record_fields.h"

/* Takes the record's first line. Returns as emu_record_read(). */
int emu_record_begin(struct emu_record *record, const struct emu_fields *fields,
		     char why[EMU_WHY_MAX]);

/* Takes a later line. Returns 0, -ENOMEM, -EINVAL if it is damaged, or -EEXIST for a second run. */
int emu_record_add(struct emu_record *record, const struct emu_fields *fields);

#endif
