/* SPDX-License-Identifier: MIT */
/* Colour and progress, for a person at a terminal. A pipe or a file gets neither. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum colour {
	COLOUR_OFF,
	COLOUR_BOLD,
	COLOUR_GOOD,
	COLOUR_WARNING,
	COLOUR_BAD,
};

struct terminal_size {
	int rows, columns;
};

/* One that can move its cursor, which TERM=dumb cannot. */
bool is_terminal(FILE *stream);
struct terminal_size terminal_size(FILE *stream);

/* What switches to @wanted in text that is bound for @stream; "" off a terminal or with NO_COLOR.
 */
const char *colour(FILE *stream, enum colour wanted);

/* Writes as much of one line as fits into @columns, and all of its colours. */
void put_clipped(FILE *out, const char *line, size_t length, int columns);

/* A bar and @text on standard error, in place of the last. Clear it before other output. */
void progress_show(double fraction, const char *text);
void progress_clear(void);

#endif
