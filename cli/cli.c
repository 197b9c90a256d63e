// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void say(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	/* One write, so that the job's own output cannot split the line. */
	fprintf(stderr, "trainemu: %s\n", text ? text : format);
	free(text);
}

void must_succeed(bool success)
{
	if (success)
		return;
	say("out of memory");
	exit(EXIT_TRAINEMU);
}

void *must(void *allocation)
{
	must_succeed(allocation);
	return allocation;
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return must(text);
}

int finish_output(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	say("cannot write to standard output: %m");
	return EXIT_TRAINEMU;
}

char *installed_path(const char *relative)
{
	char *prefix = realpath("/proc/self/exe", NULL), *path;

	if (!prefix)
		return NULL;
	/* PREFIX/bin/trainemu, in the build folder as well as when installed. */
	for (int i = 0; i < 2; i++) {
		char *slash = strrchr(prefix, '/');

		if (slash)
			*slash = '\0';
	}
	if (asprintf(&path, "%s/%s", prefix, relative) < 0)
		path = NULL;
	free(prefix);
	return path;
}
