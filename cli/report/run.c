// SPDX-License-Identifier: MIT
/* Reads and writes the files in a run's folder. */
#include "cli/report/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"

#define RECORD "record.jsonl"

static char *path_of(const struct run *run, const char *name)
{
	size_t length = strlen(run->dir);
	const char *slash = length && run->dir[length - 1] != '/' ? "/" : "";
	char *path;

	return must(asprintf(&path, "%s%s%s", run->dir, slash, name) < 0 ? NULL : path);
}

static void complain(const char *path, const char *why)
{
	char *safe_path = safe_text(path, FOR_TERMINAL), *safe_why = safe_text(why, FOR_TERMINAL);

	say("%s: %s", safe_path, safe_why);
	free(safe_path);
	free(safe_why);
}

static int read_record(struct emu_record *record, const char *path, char why[EMU_WHY_MAX])
{
	FILE *file = fopen(path, "re");
	int err;

	if (!file && (errno == ENOENT || errno == ENOTDIR))
		return emu_refuse(
			why,
			"%m; give the folder that \"trainemu run\" wrote, such as one of a sweep's runs");
	if (!file)
		return emu_refuse(why, "cannot read it: %m");
	err = emu_record_read(record, file, why);
	fclose(file);
	return err;
}

int report_load(struct run *run, const char *dir)
{
	char why[EMU_WHY_MAX], *path;
	int err;

	*run = (struct run){ .dir = dir };
	path = path_of(run, RECORD);
	err = read_record(&run->record, path, why);
	if (!err && emu_analyse(&run->record, emu_collective_time, &run->analysis))
		err = emu_refuse(why, "out of memory");
	if (err)
		complain(path, why);
	free(path);
	return err;
}

void report_free(struct run *run)
{
	emu_analysis_free(&run->analysis);
	emu_record_free(&run->record);
}

static int write_file(const struct run *run, const char *path, report_writer *write)
{
	FILE *out;
	int failed;

	unlink(path); /* left by a crashed process that had our number */
	out = fopen(path, "wxe");
	if (!out)
		return -1;
	write(out, run);
	failed = fflush(out) || ferror(out) || fsync(fileno(out));
	return fclose(out) || failed ? -1 : 0;
}

int report_save(const struct run *run, const char *name, report_writer *write)
{
	char why[EMU_WHY_MAX], draft_name[64], *path = path_of(run, name), *draft;
	int err = 0;

	snprintf(draft_name, sizeof(draft_name), ".%s.%d", name, getpid());
	draft = path_of(run, draft_name);
	if (write_file(run, draft, write) || rename(draft, path)) {
		err = emu_refuse(why, "cannot write it: %m");
		complain(path, why);
		unlink(draft);
	}
	free(draft);
	free(path);
	return err;
}

bool report_exists(const struct run *run, const char *name)
{
	char *path = path_of(run, name);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}
