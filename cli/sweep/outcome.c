// SPDX-License-Identifier: MIT
/* What has come of one run of a sweep, from its marks and its record. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/digest.h"
#include "cli/sweep/sweep.h"
#include "daemon/control.h"
#include "libemu/text.h"

/* Of a file in or beside the run's folder; -1 if there is none. */
static off_t size_of(const struct sweep *sweep, size_t run, const char *suffix)
{
	char *path = sweep_path(sweep, run, suffix);
	struct stat file;
	off_t size = stat(path, &file) ? -1 : file.st_size;

	free(path);
	return size;
}

static void read_failure(const struct sweep *sweep, size_t run, struct outcome *outcome)
{
	char why[EMU_WHY_MAX], *path = sweep_path(sweep, run, FAILED_MARK);

	outcome->kind = OUTCOME_FAILED;
	outcome->note = emu_text_read(path, why);
	if (outcome->note)
		outcome->note[strcspn(outcome->note, "\n")] = '\0';
	free(path);
}

static void judge(const struct digest *digest, struct outcome *outcome)
{
	if (digest->exit_status) {
		outcome->kind = OUTCOME_FAILED;
		outcome->note = format_text("exit status %lld", (long long)digest->exit_status);
		return;
	}
	*outcome = (struct outcome){
		.kind = OUTCOME_OK,
		.trusted = digest->trusted,
		.step_ns = digest->step,
		.modelled_ns = digest->retimed,
		.exposed_ns = digest->parts[PART_EXPOSED],
		.world = digest->world,
		.replicas = digest->replicas,
		.note = digest->doubt ? must(strdup(digest->doubt)) : NULL,
	};
}

static void read_record(const struct sweep *sweep, size_t run, struct outcome *outcome,
			struct digest *digest, bool with_page)
{
	char *folder = sweep_path(sweep, run, "");

	/* One that a later release made is not to be made again unasked. */
	if (digest_load(digest, folder, with_page)) {
		outcome->kind = OUTCOME_FAILED;
		outcome->note = format_text("its record cannot be read");
	} else if (!digest->partial) {
		judge(digest, outcome);
	}
	free(folder);
}

void outcome_load(const struct sweep *sweep, size_t run, struct outcome *outcome,
		  struct digest *digest, bool with_page)
{
	free(outcome->note);
	*outcome = (struct outcome){ .kind = OUTCOME_PENDING };
	*digest = (struct digest){};
	if (size_of(sweep, run, FAILED_MARK) >= 0)
		read_failure(sweep, run, outcome);
	else if (size_of(sweep, run, RUNNING_MARK) < 0 && size_of(sweep, run, "/" RECORD_FILE) > 0)
		read_record(sweep, run, outcome, digest, with_page);
}

void outcome_read(const struct sweep *sweep, size_t run, struct outcome *outcome)
{
	struct digest digest;

	outcome_load(sweep, run, outcome, &digest, false);
	digest_free(&digest);
}
