// SPDX-License-Identifier: MIT
#include "cli/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ESCAPE '\033'
#define CLEAR_LINE "\r\033[K"
#define BAR_CELLS 20

static bool progress_shown;

/* It keeps errno, for a "%m" in the same printf(). */
bool is_terminal(FILE *stream)
{
	const char *name = getenv("TERM");
	int before = errno;
	bool terminal = isatty(fileno(stream));

	errno = before;
	return terminal && name && *name && strcmp(name, "dumb") != 0;
}

struct terminal_size terminal_size(FILE *stream)
{
	struct winsize size = { 0 };

	ioctl(fileno(stream), TIOCGWINSZ, &size);
	return (struct terminal_size){ size.ws_row ?: 24, size.ws_col ?: 80 };
}

const char *colour(FILE *stream, enum colour wanted)
{
	static const char *const codes[] = {
		[COLOUR_OFF] = "\033[0m",   [COLOUR_BOLD] = "\033[1m",
		[COLOUR_GOOD] = "\033[32m", [COLOUR_WARNING] = "\033[33m",
		[COLOUR_BAD] = "\033[31m",
	};
	const char *refused = getenv("NO_COLOR");

	return is_terminal(stream) && !(refused && *refused) ? codes[wanted] : "";
}

/* Errs on the wide side: all characters of three bytes or more count as East Asian ones. */
static int width_of(unsigned char byte)
{
	return byte >= 0xe0 ? 2 : (byte & 0xc0) != 0x80;
}

void put_clipped(FILE *out, const char *line, size_t length, int columns)
{
	bool in_colour = false;

	for (const char *c = line; c < line + length; c++) {
		in_colour |= *c == ESCAPE;
		if (!in_colour)
			columns -= width_of(*c);
		if (in_colour || columns >= 0)
			fputc(*c, out);
		in_colour &= *c != 'm';
	}
}

/* A job in the background would write over the shell's prompt. */
static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_show(double fraction, const char *text)
{
	char bar[BAR_CELLS + 1] = "", line[256];

	if (!is_terminal(stderr) || in_background())
		return;
	for (int i = 0; i < BAR_CELLS; i++)
		bar[i] = i + 1 <= fraction * BAR_CELLS ? '#' : '.';
	snprintf(line, sizeof(line), "[%s] %s", bar, text);
	fprintf(stderr, CLEAR_LINE "%.*s", terminal_size(stderr).columns - 1, line);
	progress_shown = true;
}

void progress_clear(void)
{
	if (progress_shown)
		fputs(CLEAR_LINE, stderr);
	progress_shown = false;
}
