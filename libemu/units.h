/* SPDX-License-Identifier: MIT */
/* Numbers with units, spelled as in tc(8). A tc spelling never has another meaning here. */
#ifndef LIBEMU_UNITS_H
#define LIBEMU_UNITS_H

#include <stdint.h>

#define EMU_WHY_MAX 256
#define EMU_UNIT_MAX 32

#define EMU_WHOLE INT64_C(1000000000) /* a share of 100% */
#define EMU_ONCE INT64_C(1000000)     /* a factor of 1 */

/*
 * Each reads all of @text, in any letter case, and returns 0; or returns -1 with the cause in @why
 * and @value untouched. Only 0 may go without a unit. Fractions round to the nearest base unit.
 */
int emu_parse_rate(const char *text, int64_t *value, char why[EMU_WHY_MAX]); /* bit/s */
int emu_parse_time(const char *text, int64_t *value, char why[EMU_WHY_MAX]); /* ns */
int emu_parse_size(const char *text, int64_t *value, char why[EMU_WHY_MAX]); /* bytes */
int emu_parse_count(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
int emu_parse_share(const char *text, int64_t *value, char why[EMU_WHY_MAX]); /* per billion */
/* As in "1.5", "1.5x" or "3:2", in millionths. */
int emu_parse_factor(const char *text, int64_t *value, char why[EMU_WHY_MAX]);

/* The one canonical spelling, which parses back to exactly @value. Each returns @text. */
const char *emu_format_rate(int64_t value, char text[EMU_UNIT_MAX]);
const char *emu_format_time(int64_t value, char text[EMU_UNIT_MAX]);
const char *emu_format_size(int64_t value, char text[EMU_UNIT_MAX]);
const char *emu_format_count(int64_t value, char text[EMU_UNIT_MAX]);
const char *emu_format_share(int64_t value, char text[EMU_UNIT_MAX]);
const char *emu_format_factor(int64_t value, char text[EMU_UNIT_MAX]);

/* Fills in @why and returns -1, for parsers built on these. */
__attribute__((format(printf, 2, 3))) int emu_refuse(char why[EMU_WHY_MAX], const char *format,
						     ...);

#endif
