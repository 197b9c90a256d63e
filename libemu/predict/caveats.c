// SPDX-License-Identifier: MIT
#include "libemu/predict/caveats.h"

#include <inttypes.h>
#include <string.h>

#include "libemu/predict/memory.h"
#include "libemu/predict/profile.h"

/* A count of parameters depends a little on who counts. */
#define SLACK 1.05
#define TRAFFIC_SLACK 1.5

static const char *spell_features(int64_t features, char text[EMU_VALUE_MAX])
{
	const struct emu_key key = { .kind = EMU_KEY_SET, .choices = emu_feature_choices };

	return emu_key_text(&key, &features, text);
}

static int check_range(const struct emu_job *job, const struct emu_strategy *strategy,
		       struct emu_notes *notes)
{
	const struct emu_stack *stack = &job->stack;
	int64_t unseen = emu_strategy_features(job, strategy) & ~stack->validated;
	char text[EMU_VALUE_MAX];
	int err = 0;

	if (!job->gpu.validated)
		err |= emu_notes_add(notes, true, "the GPU %s has not been validated",
				     job->gpu.name);
	if (!stack->validated_gpus)
		return err | emu_notes_add(notes, true, "the stack %s has not been validated",
					   stack->name);
	if (*stack->validated_on && !strcasestr(stack->validated_on, job->gpu.name))
		err |= emu_notes_add(notes, true, "%s has not been validated on the GPU %s",
				     stack->name, job->gpu.name);
	if (job->cluster->world > stack->validated_gpus)
		err |= emu_notes_add(notes, true, "%s is validated up to %" PRId64 " GPUs",
				     stack->name, stack->validated_gpus);
	if (emu_model_parameters(&job->model) > SLACK * stack->validated_parameters)
		err |= emu_notes_add(notes, true, "%s is validated up to %.4g billion parameters",
				     stack->name, stack->validated_parameters / 1e9);
	if (job->model.seq_len > stack->validated_seq_len)
		err |= emu_notes_add(notes, true,
				     "%s is validated up to sequences of %" PRId64 " tokens",
				     stack->name, stack->validated_seq_len);
	if (unseen)
		err |= emu_notes_add(notes, true, "%s has not been validated with: %s", stack->name,
				     spell_features(unseen, text));
	return err;
}

static int check_profile(const struct emu_profile *profile, const struct emu_strategy *strategy,
			 struct emu_notes *notes)
{
	int err = 0;

	if (!emu_same_events(&profile->strategy, strategy))
		err |= emu_notes_add(
			notes, true,
			"no profile has this tp, cp, ep, micro_batch, recompute and precision, so "
			"the nearest was scaled by the model");
	if (profile->traffic > TRAFFIC_SLACK || profile->traffic < 1 / TRAFFIC_SLACK)
		err |= emu_notes_add(
			notes, true,
			"the profile's collectives moved %.3g times the bytes that its model and strategy would; say with --profiled how it differed",
			profile->traffic);
	if (profile->by_step)
		err |= emu_notes_add(
			notes, true,
			"the profile shows no waits, so its compute is its step less the "
			"communication that the model gives it on this cluster's links");
	return err;
}

int emu_find_caveats(const struct emu_job *job, const struct emu_strategy *strategy, double memory,
		     struct emu_notes *notes)
{
	int64_t unable = emu_strategy_features(job, strategy) & ~job->stack.features &
			 ((INT64_C(1) << EMU_FEATURE_GATED) - 1);
	char text[EMU_VALUE_MAX];
	int err = job->profiles ?
			  check_profile(emu_profile_for(job->profiles, strategy), strategy, notes) :
			  check_range(job, strategy, notes);

	if (memory > (1 - EMU_MEMORY_DOUBT) * job->gpu.memory)
		err |= emu_notes_add(notes, memory > job->gpu.memory,
				     "it takes %.0f%% of the GPU's memory, so it may not fit",
				     100 * memory / job->gpu.memory);
	if (unable)
		err |= emu_notes_add(notes, false, "%s itself cannot run: %s", job->stack.name,
				     spell_features(unable, text));
	if (strategy->pipelined_updates)
		err |= emu_notes_add(
			notes, false,
			"pipelined updates use gradients that are a step old, which may take more steps");
	for (size_t i = 0; i < job->cluster->nr_peers; i++)
		if (job->cluster->peers[i].dies_ns != EMU_AUTO ||
		    job->cluster->peers[i].stalls_ns != EMU_AUTO)
			return err |
			       emu_notes_add(notes, false, "peers that die or stall are left out");
	if (job->cluster->nr_changes)
		err |= emu_notes_add(notes, false, "the links are those before any [at] section");
	return err;
}
