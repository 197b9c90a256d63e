/* SPDX-License-Identifier: MIT */
/* The files of a report. Each function that can fail says why. */
#ifndef CLI_REPORT_FILES_H
#define CLI_REPORT_FILES_H

#include <stdbool.h>
#include <stdio.h>

#define REPORT_FORMAT 1
#define REPORT_JSON "report.json"
#define REPORT_PAGE "report.html"
#define REPORT_TRACE "trace.json"

struct json_object;

/* A file that replaces another all at once, or not at all. */
struct draft {
	FILE *out;
	char *path;
	char *own_path; /* NULL if it is written through */
};

/* Free it. */
char *path_in(const char *dir, const char *name);
bool exists_in(const char *dir, const char *name);
void complain(const char *path, const char *why);

/* These return 0 or -1. A draft that was begun is to be finished or discarded. */
int draft_begin(struct draft *draft, const char *path);
/* For a name of the user's: a device, a pipe or a link is written through, and not replaced. */
int draft_begin_through(struct draft *draft, const char *path);
int draft_finish(struct draft *draft);
void draft_discard(struct draft *draft);

/* Whether @document, read from @path, has a "format" beyond @known. If so, that is said. */
bool is_too_new(struct json_object *document, const char *path, int known);

#endif
