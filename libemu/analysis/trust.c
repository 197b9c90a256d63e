// SPDX-License-Identifier: MIT
#include "libemu/analysis/trust.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "libemu/analysis/crowding.h"
#include "libemu/analysis/mirror.h"
#include "libemu/fabric.h"

#define SLOWER_OR_BETTER "emulate a slower link, or use a quieter or faster host"

/*
 * Each bound alone would raise false alarms: lateness is harmless where compute hides it, and the
 * model differs from the measurement for reasons of its own.
 */
static double host_effect(const struct emu_step *step)
{
	return fmax(0, fmin(step->late + step->stall, emu_step_length(step) - step->retimed));
}

static double stall_over_lateness(const struct emu_step *step)
{
	return step->stall - step->late;
}

static const char *blame(const struct emu_record *record, double emulation, bool stalls,
			 struct emu_crowd_effect crowd)
{
	if (crowd.queued > fmax(emulation, crowd.stolen) && record->spun)
		return "the job waited for processors, of which --spin takes one; drop that, or use a quieter host";

	if (crowd.queued > fmax(emulation, crowd.stolen))
		return "the job waited for processors that other work had; use a quieter host, or one with more of them";
	if (crowd.stolen > emulation)
		return "the hypervisor kept the processors waiting; use a quieter host";
	if (stalls)
		return "the real rank's sockets were slower than the link; " SLOWER_OR_BETTER;
	return "the peers' messages were delivered late; " SLOWER_OR_BETTER;
}

static int judge_host(const struct emu_record *record, const struct emu_steps *steps,
		      struct emu_verdict *verdict)
{
	struct emu_crowd_effect crowd = emu_crowd_effect(record, steps);
	struct emu_stats length, effect, excess;

	if (emu_steps_stats(steps, emu_step_length, &length) ||
	    emu_steps_stats(steps, host_effect, &effect) ||
	    emu_steps_stats(steps, stall_over_lateness, &excess))
		return -ENOMEM;
	verdict->host_ns =
		fmin(effect.median + (crowd.queued + crowd.stolen) * length.median, length.median);
	verdict->crowd_known = crowd.known;
	verdict->crowded = crowd.queued + crowd.stolen > EMU_MAX_HOST_SHARE;
	verdict->host_bound = effect.median > EMU_MAX_HOST_SHARE * length.median;
	if (verdict->host_ns <= EMU_MAX_HOST_SHARE * length.median)
		return 0;
	return emu_notes_add(
		&verdict->warnings, true,
		"up to %.1f%% of the step is this host's doing, mostly because %s",
		100 * verdict->host_ns / length.median,
		blame(record, effect.median / length.median, excess.median > 0, crowd));
}

static bool ended_by(const struct emu_record *record, const char *reason)
{
	return record->exit_reason && !strcmp(record->exit_reason, reason);
}

static bool communicates_during(const struct emu_record *record, int64_t start, int64_t end)
{
	for (size_t i = 0; i < record->nr_ops; i++)
		if (record->ops[i].end > start && record->ops[i].start < end)
			return true;
	return false;
}

static int judge_steps(const struct emu_record *record, const struct emu_steps *steps,
		       struct emu_notes *warnings)
{
	bool all_real = record->real_ranks == record->config.world;
	size_t steady = emu_steps_steady(steps);

	if (record->traced && steps->method == EMU_STEPS_NONE)
		return emu_notes_add(
			warnings, true, "no steps were found: %s",
			record->nr_ops ?
				"the operations do not repeat; did the job reach its training loop?" :
				"no operation of Gloo's or NCCL's was seen");
	/* A job that failed or was refused has a better reason than the one suggested here. */
	if (!record->nr_ops && !all_real)
		return emu_notes_add(
			warnings, true, "the job ran no operation with the peers%s",
			record->exit_status ?
				"" :
				"; does it call torch.distributed.init_process_group()?");
	if (steps->method == EMU_STEPS_NONE)
		return emu_notes_add(
			warnings, true,
			"no steps were found: no optimiser made an update, and the "
			"operations do not repeat; did the job reach its training loop?");
	if (steady < EMU_MIN_STEADY_STEPS && ended_by(record, "steps"))
		return emu_notes_add(
			warnings, true,
			"too few steady steps: %zu, where %d are needed; raise --steps", steady,
			EMU_MIN_STEADY_STEPS);
	if (steady < EMU_MIN_STEADY_STEPS)
		return emu_notes_add(
			warnings, true,
			"too few steady steps: %zu, where %d are needed; the run may be too "
			"short, or its data set too small once it is split over %lld ranks",
			steady, EMU_MIN_STEADY_STEPS, (long long)record->config.world);
	if (all_real || communicates_during(record, steps->step[steps->first_steady].span.start,
					    steps->step[steps->count - 1].span.end))
		return 0;
	return emu_notes_add(warnings, true,
			     "the steady steps ran no operation with the peers; is the model "
			     "wrapped in DistributedDataParallel, or sharded?");
}

static int judge_exit(const struct emu_record *record, struct emu_notes *warnings)
{
	const char *reason = record->exit_reason;

	if (!reason)
		return emu_notes_add(warnings, false,
				     "this report is partial: the record ends early, "
				     "so the run was killed or is still going");
	/* The daemon has left a note with the cause, unless it died. */
	if (!strcmp(reason, "failed"))
		return record->notes.untrusted ?
			       0 :
			       emu_notes_add(warnings, true,
					     "trainemu itself failed during the run");
	/* A refusal has left a note with its reason. */
	if (!record->exit_status || !strcmp(reason, "refused"))
		return 0;
	return emu_notes_add(warnings, false, "the job %s, with exit status %lld",
			     strcmp(reason, "signal") ? "failed" : "was ended by a signal",
			     (long long)record->exit_status);
}

/* One that came after the last step has changed none. */
static int judge_changes(const struct emu_record *record, const struct emu_steps *steps,
			 struct emu_notes *warnings)
{
	int64_t end = steps->count ? steps->step[steps->count - 1].span.end : record->end;
	int err = 0;

	for (size_t i = 0; !err && i < record->nr_changes && record->changes[i].time < end; i++)
		err = emu_notes_add(
			warnings, true,
			"the links were changed %.1f s after the first operation (%s), so the steps "
			"are not those of one cluster",
			(record->changes[i].time - record->ops->issue) / 1e9,
			record->changes[i].text);
	return err;
}

static int judge_nccl(const struct emu_record_nccl *nccl, struct emu_notes *warnings)
{
	if (!nccl->unexpected_sizes)
		return 0;
	return emu_notes_add(warnings, true,
			     "the messages of %lld of NCCL's kernels were not as long as the model "
			     "has them, so the peers' were probably wrong too",
			     (long long)nccl->unexpected_sizes);
}

static int judge_what_ifs(const struct emu_record *record, struct emu_notes *warnings)
{
	const struct emu_config *config = &record->config;
	int err = 0;

	if (emu_fabric_has_what_ifs(config) || config->compression.nic_ratio > EMU_ONCE)
		err = emu_notes_add(
			warnings, false,
			"the what-ifs changed only the time of operations. The job's values are as without them, so this says nothing of convergence");
	if (err || config->transport != EMU_TRANSPORT_RDMA || !record->nr_ops)
		return err;
	if (!record->nccl.version)
		return emu_notes_add(
			warnings, false,
			"Gloo does not use RDMA: its own algorithms ran on sockets, at the fabric's rate and latency. NCCL would take another time");
	return emu_notes_add(
		warnings, false,
		"the RDMA fabric was played over sockets, which reproduces its timing but not its CPU load");
}

static int judge_record(const struct emu_record *record, struct emu_notes *warnings)
{
	const struct emu_notes *notes = &record->notes;
	int err = 0;

	if (record->nr_damaged)
		err = emu_notes_add(
			warnings, true,
			"line %zu of the record is damaged, and was skipped (%zu in all)",
			record->first_damaged, record->nr_damaged);
	for (size_t i = 0; !err && i < notes->count; i++)
		err = emu_notes_add(warnings, notes->note[i].untrusted, "%s", notes->note[i].text);
	warnings->omitted += notes->omitted;
	return err;
}

static int judge_trace(const struct emu_record *record, const struct emu_steps *steps,
		       struct emu_notes *warnings)
{
	size_t transfers = 0;

	for (size_t i = 0; i < record->nr_ops; i++)
		transfers += emu_op_paired(&record->ops[i].op);
	if (steps->method != EMU_STEPS_PATTERN || transfers < steps->seen)
		return 0;
	return emu_notes_add(
		warnings, false,
		"a trace does not see the optimiser. If the job is a pipeline, what is "
		"taken for a step may be one micro-batch; check the pattern's length");
}

static int judge_emulation(const struct emu_record *record, const struct emu_steps *steps,
			   struct emu_verdict *verdict)
{
	struct emu_notes *warnings = &verdict->warnings;

	return judge_host(record, steps, verdict) || judge_changes(record, steps, warnings) ||
	       judge_nccl(&record->nccl, warnings) || emu_mirror_judge(record, steps, warnings) ||
	       judge_what_ifs(record, warnings);
}

int emu_trust_judge(const struct emu_record *record, const struct emu_steps *steps,
		    struct emu_verdict *verdict)
{
	struct emu_notes *warnings = &verdict->warnings;

	*verdict = (struct emu_verdict){ 0 };
	if (judge_exit(record, warnings) || judge_steps(record, steps, warnings) ||
	    (record->traced ? judge_trace(record, steps, warnings) :
			      judge_emulation(record, steps, verdict)) ||
	    judge_record(record, warnings))
		return -ENOMEM;
	return 0;
}
