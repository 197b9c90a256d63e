/* SPDX-License-Identifier: MIT */
/* INI files through iniparser, with the line numbers that it drops and without its traps. */
#ifndef LIBEMU_INI_H
#define LIBEMU_INI_H

#include <stdbool.h>

#include "libemu/units.h"

/* A line that is more than a comment. Either @section, or @key and @value, or neither is set. */
struct emu_ini_line {
	unsigned int number;
	const char *section;
	const char *key, *value;
	const char *fault; /* what is wrong with its syntax; a faulty header still has @section */
};

/* Returns false to stop the walk. */
typedef bool emu_ini_visitor(const struct emu_ini_line *line, void *context);

/*
 * Visits the lines in order, repeated sections and keys included. Returns 0, or -1 with the cause
 * in @why if the file as a whole cannot be read.
 */
int emu_ini_walk(const char *path, emu_ini_visitor *visit, void *context, char why[EMU_WHY_MAX]);

/* Whether @value reads back unchanged. */
bool emu_ini_can_hold(const char *value);

#endif
