/* SPDX-License-Identifier: MIT */
/* Text for people: rounded figures, and other people's words made harmless. */
#ifndef CLI_REPORT_TEXT_H
#define CLI_REPORT_TEXT_H

#include <stdio.h>

/* Returned by value, so that a printf() can take several. */
struct figure {
	char text[48];
};

struct figure as_time(double ns);
struct figure as_size(double bytes);
struct figure as_rate(double bits_per_s);
struct figure as_percent(double share);

enum medium {
	FOR_TERMINAL, /* control characters are spelled out */
	FOR_HTML,     /* so are they here, and markup is escaped */
	FOR_JSON,     /* json-c escapes, but does not mend broken UTF-8 */
};

void put_text(FILE *out, const char *text, enum medium medium);

/* put_text() as a string. Free it. */
char *safe_text(const char *text, enum medium medium);

/* Closes a stream from open_memstream(), whose text is at *@text, and returns the text. */
char *close_text(FILE *stream, char **text);

#endif
