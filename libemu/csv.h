/* SPDX-License-Identifier: MIT */
/* Tables as spreadsheets save them: with commas, semicolons or tabs, and quotes. */
#ifndef LIBEMU_CSV_H
#define LIBEMU_CSV_H

#include "libemu/units.h"

#include <stdbool.h>
#include <stdio.h>

#define EMU_CSV_COLUMNS 256

struct emu_csv {
	char *text, *cursor;
	unsigned char separator;
	bool lenient;		      /* a quote that is never closed is then just a character */
	unsigned int line, next_line; /* on which the row began, and the next will */
	char *cells[EMU_CSV_COLUMNS];
	int count;
};

/* Returns 0, or -1 with the cause in @why. Either way it is to be closed. */
int emu_csv_open(struct emu_csv *csv, const char *path, char why[EMU_WHY_MAX]);
void emu_csv_close(struct emu_csv *csv);

/* Skips blank rows. Returns 1 with the cells trimmed, 0 at the end, or -1 as above. */
int emu_csv_next(struct emu_csv *csv, char why[EMU_WHY_MAX]);

/*
 * Reads on to the first row for which @is_header holds, past any title. Since a title does not tell
 * the separator, each is tried. Returns as emu_csv_next().
 */
int emu_csv_seek(struct emu_csv *csv, bool (*is_header)(const struct emu_csv *csv),
		 char why[EMU_WHY_MAX]);

/* Writes one cell, in such a way that no spreadsheet takes its text for a formula. */
void emu_csv_put(FILE *out, const char *text);

/* The column of this row that has @name in any letter case, or -1. */
int emu_csv_find(const struct emu_csv *csv, const char *name);

/* Empty for a column that the row lacks. */
static inline const char *emu_csv_cell(const struct emu_csv *csv, int column)
{
	return column >= 0 && column < csv->count ? csv->cells[column] : "";
}

#endif
