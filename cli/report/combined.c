// SPDX-License-Identifier: MIT
#include "cli/report/combined.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/report/torch_trace.h"
#include "cli/report/trace.h"
#include "libemu/array.h"

struct input {
	FILE *file;
	const char *unpacker; /* the program that it comes through, or NULL */
	pid_t child;
};

static bool same_file(const char *a, const char *b)
{
	struct stat x, y;

	return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static int check_path(const struct run *run, char *const *paths, size_t index,
		      char why[EMU_WHY_MAX])
{
	static const char *const written[] = { COMBINED_FILE, REPORT_TRACE, REPORT_PAGE };

	for (size_t i = 0; i < EMU_LENGTH(written); i++) {
		char *path = path_in(run->dir, written[i]);
		bool same = same_file(path, paths[index]);

		free(path);
		if (same)
			return emu_refuse(why,
					  "the report would replace it with its own %s; "
					  "give the job's trace another name",
					  written[i]);
	}
	for (size_t i = 0; i < index; i++)
		if (same_file(paths[i], paths[index]))
			return emu_refuse(why, "it is given twice");
	return 0;
}

static const char *unpacker_of(FILE *file)
{
	unsigned char magic[4] = "";

	if (pread(fileno(file), magic, sizeof(magic), 0) < 0)
		return NULL;
	if (!memcmp(magic, "\x1f\x8b", 2))
		return "gzip";
	return memcmp(magic, "\x28\xb5\x2f\xfd", 4) ? NULL : "zstd";
}

/* Puts a pipe from the unpacker in the file's place. Returns 0 or an errno. */
static int unpack(struct input *input)
{
	char *arguments[] = { (char *)input->unpacker, "-dc", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return errno;
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(input->file), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	err = posix_spawnp(&input->child, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	fclose(input->file);
	input->file = must(fdopen(ends[0], "r"));
	return err;
}

static int copy_file(const char *path, FILE *out, const struct emu_record *record,
		     struct torch_trace *trace, char why[EMU_WHY_MAX])
{
	struct input input = { .file = fopen(path, "re") };
	int err, status = 0;

	if (!input.file)
		return emu_refuse(why, "cannot read it: %m");
	input.unpacker = unpacker_of(input.file);
	err = input.unpacker ? unpack(&input) : 0;
	if (err) {
		fclose(input.file);
		return emu_refuse(why, "cannot run %s to unpack it: %s", input.unpacker,
				  strerror(err));
	}
	err = torch_trace_copy(input.file, out, record, trace, why);
	fclose(input.file);
	if (input.unpacker)
		waitpid(input.child, &status, 0);
	return status && !err ? emu_refuse(why, "%s cannot unpack it", input.unpacker) : err;
}

static struct figure as_date(int64_t realtime)
{
	time_t seconds = realtime / 1000000000;
	struct figure date;

	strftime(date.text, sizeof(date.text), "%F %T", localtime(&seconds));
	return date;
}

static int check_time(const struct emu_record *record, const struct torch_trace *trace,
		      char why[EMU_WHY_MAX])
{
	int64_t start = record->realtime, end = start + (record->end - record->start);

	if (trace->base + trace->span.start <= end && trace->base + trace->span.end >= start)
		return 0;
	return emu_refuse(
		why, "it is from another run: it begins at %s, and this one lasted from %s to %s",
		as_date(trace->base + trace->span.start).text, as_date(start).text,
		as_date(end).text);
}

/* The first sets *@base. */
static int add_file(const char *path, size_t index, FILE *out, const struct emu_record *record,
		    int64_t *base, char why[EMU_WHY_MAX])
{
	struct torch_trace trace = { .index = index };

	if (copy_file(path, out, record, &trace, why) || check_time(record, &trace, why))
		return -1;
	if (index && trace.base != *base)
		return emu_refuse(why, "its baseTimeNanoseconds is not that of the first trace; "
				       "give them one at a time");
	*base = trace.base;
	/* It is no error: another rank, or a container, has other numbers. */
	if (!trace.has_job)
		complain(
			path,
			"warning: it is from the time of this run, but from no process in its record");
	return 0;
}

static int write_all(FILE *out, const struct run *run, char *const *paths, size_t count)
{
	char why[EMU_WHY_MAX];
	int64_t base = 0;

	trace_begin(out, run);
	for (size_t i = 0; i < count; i++) {
		if (check_path(run, paths, i, why) ||
		    add_file(paths[i], i, out, &run->record, &base, why)) {
			complain(paths[i], why);
			return -1;
		}
	}
	trace_finish(out, run, base);
	return 0;
}

int report_combine(const struct run *run, char *const *paths, size_t count)
{
	struct draft draft;
	char *path;
	int err;

	if (!run->record.realtime) {
		complain(run->dir,
			 "its record is from an earlier trainemu, and lacks the wall clock "
			 "that --with needs; run the job again");
		return EXIT_USAGE;
	}
	path = path_in(run->dir, COMBINED_FILE);
	err = draft_begin(&draft, path);
	free(path);
	if (err)
		return EXIT_TRAINEMU;
	if (!write_all(draft.out, run, paths, count))
		return draft_finish(&draft) ? EXIT_TRAINEMU : 0;
	draft_discard(&draft);
	return EXIT_USAGE;
}
