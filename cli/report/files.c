// SPDX-License-Identifier: MIT
#include "cli/report/files.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "libemu/units.h"

char *path_in(const char *dir, const char *name)
{
	size_t length = strlen(dir);

	return format_text("%s%s%s", dir, length && dir[length - 1] != '/' ? "/" : "", name);
}

bool exists_in(const char *dir, const char *name)
{
	char *path = path_in(dir, name);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

void complain(const char *path, const char *why)
{
	char *safe_path = safe_text(path, FOR_TERMINAL), *safe_why = safe_text(why, FOR_TERMINAL);

	say("%s: %s", safe_path, safe_why);
	free(safe_path);
	free(safe_why);
}

static int conclude(struct draft *draft, bool failed)
{
	char why[EMU_WHY_MAX];

	if (failed) {
		emu_refuse(why, "cannot write it: %m");
		complain(draft->path, why);
	}
	if (failed && draft->own_path)
		unlink(draft->own_path);
	free(draft->own_path);
	free(draft->path);
	return failed ? -1 : 0;
}

int draft_begin(struct draft *draft, const char *path)
{
	const char *name = basename(path);

	draft->path = must(strdup(path));
	draft->own_path = format_text("%.*s.%.64s.%d", (int)(name - path), path, name, getpid());
	unlink(draft->own_path); /* left by a crashed process that had our number */
	draft->out = fopen(draft->own_path, "wxe");
	return draft->out ? 0 : conclude(draft, true);
}

int draft_begin_through(struct draft *draft, const char *path)
{
	struct stat status;

	if (lstat(path, &status) || S_ISREG(status.st_mode))
		return draft_begin(draft, path);
	*draft = (struct draft){ .path = must(strdup(path)) };
	draft->out = fopen(path, "we");
	return draft->out ? 0 : conclude(draft, true);
}

int draft_finish(struct draft *draft)
{
	bool failed = fflush(draft->out) || ferror(draft->out) ||
		      (draft->own_path && fsync(fileno(draft->out)));

	return conclude(draft, fclose(draft->out) || failed ||
				       (draft->own_path && rename(draft->own_path, draft->path)));
}

void draft_discard(struct draft *draft)
{
	fclose(draft->out);
	if (draft->own_path)
		unlink(draft->own_path);
	conclude(draft, false);
}

bool is_too_new(struct json_object *document, const char *path, int known)
{
	const char *version = json_object_get_string(json_object_object_get(document, "version"));
	long long format = json_object_get_int64(json_object_object_get(document, "format"));
	char why[EMU_WHY_MAX];

	if (format <= known)
		return false;
	emu_refuse(
		why,
		"it is in format %lld, from trainemu %.32s; this trainemu reads format %d, so use a newer one",
		format, version ?: "of a later date", known);
	complain(path, why);
	return true;
}
