// SPDX-License-Identifier: MIT
#include "cli/shell.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"

void put_quoted(FILE *out, const char *text)
{
	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
	fputc('\'', out);
}

static void put_escaped(FILE *out, const char *text)
{
	fputs("$'", out);
	for (; *text; text++) {
		if (strchr("'\\\n", *text))
			fputc('\\', out);
		fputc(*text == '\n' ? 'n' : *text, out);
	}
	fputc('\'', out);
}

void put_shell_word(FILE *out, const char *text)
{
	if (*text && !text[strspn(text, PLAIN)])
		fputs(text, out);
	else if (strchr(text, '\n'))
		put_escaped(out, text);
	else
		put_quoted(out, text);
}
