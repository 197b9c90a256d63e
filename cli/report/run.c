// SPDX-License-Identifier: MIT
/* Reads and writes the files in a run's folder. */
#include "cli/report/run.h"

#include <errno.h>
#include <stdlib.h>

#include "daemon/control.h"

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
	path = path_in(dir, RECORD_FILE);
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

int report_save(const struct run *run, const char *name, report_writer *write)
{
	char *path = path_in(run->dir, name);
	struct draft draft;
	int err = draft_begin(&draft, path);

	free(path);
	if (err)
		return err;
	write(draft.out, run);
	return draft_finish(&draft);
}
