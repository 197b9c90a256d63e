// SPDX-License-Identifier: MIT
/* The first stage has the embedding and the last the loss, so one stage cannot speak for all. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/run.h"
#include "cli/run/command.h"
#include "libemu/parallel.h"

#define STEPS 7

static void remove_run(char *folder)
{
	int fd = open(folder, O_PATH | O_CLOEXEC);

	unlinkat(fd, "report.json", 0);
	close(fd);
	folder_discard(&(struct launch){ .folder = folder, .made_folder = true });
}

static int measure(struct launch launch, uint32_t rank, struct emu_record_stage *times)
{
	char folder[PATH_MAX];
	struct run run = {};
	int status = command_take_one_rank(&launch);

	if (status)
		return status;
	snprintf(folder, sizeof(folder), "%s/trainemu-stage-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(folder)) {
		say("cannot make %s: %m", folder);
		return EXIT_TRAINEMU;
	}
	launch.orders.rank = rank;
	launch.orders.steps = STEPS;
	status = launch_run_apart(launch, folder) ?: report_load(&run, folder) ? EXIT_TRAINEMU : 0;
	if (!status && !run.record.nr_stages) {
		say("--measure-stages: rank %u showed no whole step of the pipeline that [parallel] describes",
		    rank);
		status = EXIT_USAGE;
	}
	*times = run.analysis.stage;
	report_free(&run);
	if (!status)
		remove_run(folder);
	return status;
}

/* The first and the last stage are each a run of ranks. A middle one speaks for all the rest. */
static int measure_stage(struct launch *launch, const struct emu_axis *axis, uint32_t stage)
{
	uint32_t rank = axis->first + stage * axis->stride, first = rank - rank % axis->stride;
	char section[32] = "parallel", text[EMU_UNIT_MAX];
	struct emu_record_stage times;
	int status = measure(*launch, rank, &times);

	if (!stage || stage == axis->size - 1)
		snprintf(section, sizeof(section), "peer %u-%u", first, first + axis->stride - 1);
	if (!status && (emu_config_set(&launch->config, section, "forward",
				       emu_format_time(times.forward, text), NULL, stderr) ||
			emu_config_set(&launch->config, section, "backward",
				       emu_format_time(times.backward, text), NULL, stderr)))
		status = EXIT_TRAINEMU;
	return status;
}

int stages_measure(struct launch *launch)
{
	struct emu_axis axis =
		emu_parallel_axis(&launch->config, launch->orders.rank, EMU_AXIS_PIPELINE);
	uint32_t span = axis.size * axis.stride;
	int status;

	if (axis.size == 1) {
		say("--measure-stages needs a pipeline; set parallel.pp");
		return EXIT_USAGE;
	}
	if (launch->orders.rank % span + launch->orders.real_ranks > span) {
		say("--measure-stages: the real ranks must lie in one run of %u ranks, which has all stages once",
		    span);
		return EXIT_USAGE;
	}
	status = measure_stage(launch, &axis, 0);
	if (!status && axis.size > 2)
		status = measure_stage(launch, &axis, axis.size / 2);
	return status ?: measure_stage(launch, &axis, axis.size - 1);
}
