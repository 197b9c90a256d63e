// SPDX-License-Identifier: MIT
#include "cli/predict/job.h"

#include "cli/cli.h"
#include "cli/report/run.h"

/* The degrees are the record's. The rest is what is being predicted, unless --profiled differs. */
static char *recorded_strategy(const struct request *request, size_t number,
			       const struct emu_job *job, const struct emu_config *config,
			       struct emu_strategy *strategy)
{
	const struct emu_pipeline_shape shape = emu_pipeline_shape_of(config);

	*strategy = request->wishes;
	strategy->global_batch = strategy->dp = strategy->shards = EMU_AUTO;
	strategy->tp = config->tp;
	strategy->cp = config->cp;
	strategy->ep = config->ep;
	strategy->pp = config->pp;
	strategy->schedule = config->pp > 1 ? shape.schedule : EMU_PIPELINE_1F1B;
	strategy->chunks = config->pp > 1 ? shape.chunks : 1;
	request_override(request, &emu_strategy_keys, strategy, number);
	if (strategy->micro_batch == EMU_AUTO)
		return format_text(
			"a record does not tell its micro-batch; give --profiled micro_batch=N");
	emu_strategy_complete(job, strategy);
	emu_assume(&strategy->global_batch,
		   strategy->dp * strategy->micro_batch * shape.micro_batches);
	return NULL;
}

/* A trace does not know its links, so they are taken to be those that are being predicted. */
static struct emu_config recorded_cluster(const struct emu_record *record,
					  const struct emu_config *predicted)
{
	struct emu_config cluster = *predicted;

	if (!record->traced)
		return record->config;
	cluster.world = record->config.world;
	cluster.ranks_per_node = emu_min(cluster.ranks_per_node, cluster.world);
	cluster.nics = emu_min(cluster.nics, cluster.ranks_per_node);
	cluster.nr_peers = 0;
	cluster.fabric.sites = 1;
	return cluster;
}

static char *measure(struct requested_job *requested, const struct run *run, size_t number)
{
	const struct request *request = requested->catalog.request;
	const struct emu_config cluster =
		recorded_cluster(&run->record, requested->description.job.cluster);
	struct emu_profile *profile = &requested->profiles.list[number - 1];
	struct emu_job job = requested->description.job;
	struct emu_strategy strategy;
	char why[EMU_WHY_MAX], *error;

	job.cluster = &cluster;
	job.model = requested->description.model;
	request_override(request, &emu_model_keys, &job.model, number);
	if (emu_model_complete(&job.model, why))
		return format_text("%s", why);
	error = recorded_strategy(request, number, &job, &run->record.config, &strategy);
	if (!error &&
	    emu_profile_measure(profile, &run->record, &run->analysis, &job, &strategy, why))
		error = format_text("%s", why);
	if (!error && profile->library == EMU_NCCL && !request->gpu)
		error = format_text("it ran on NCCL; give --gpu");
	if (!error && profile->library != requested->profiles.list->library)
		error = format_text("it ran on another library than the first profile");
	return error;
}

static int load_profiles(struct requested_job *job)
{
	const struct request *request = job->catalog.request;
	struct emu_stack *stack = &job->description.job.stack;
	int status;

	for (; job->profiles.count < request->nr_profiles; job->profiles.count++) {
		struct run run;
		int err = report_load(&run, request->profiles[job->profiles.count]);
		char *error = err ? NULL : measure(job, &run, job->profiles.count + 1);

		if (error)
			say("--profile %s: %s", run.dir, error);
		report_free(&run);
		free(error);
		if (err || error)
			return EXIT_USAGE;
	}
	job->description.job.profiles = &job->profiles;
	status = say_errors(
		catalog_resolve(&job->catalog, &job->description, job->profiles.list->library));
	for (size_t i = 0; i < job->profiles.count; i++)
		stack->bucket = job->profiles.list[i].bucket ?: stack->bucket;
	request_override(request, &emu_stack_keys, stack, 0);
	return status;
}

int job_of_request(struct requested_job *job, const struct request *request)
{
	struct description *description = &job->description;
	const char *missing =
		!request->model				 ? "--model, such as gpt3-175b" :
		!request->gpu && !request->nr_profiles	 ? "--gpu, such as a100-80gb" :
		request->wishes.global_batch == EMU_AUTO ? "--global-batch, in sequences" :
		request->price && !request->tokens	 ? "--tokens, for --price to apply to" :
							   NULL;
	int status;

	*job = (struct requested_job){ .catalog.request = request };
	if (missing)
		return say_errors(format_text("give %s", missing));
	*description = (struct description){ .gpu = request->gpu ?: "cpu",
					     .stack = request->stack,
					     .wishes = request->wishes };
	status = say_errors(catalog_model(&job->catalog, request->model, &description->model));
	request_override(request, &emu_model_keys, &description->model, 0);
	status = status ?: say_errors(catalog_resolve(&job->catalog, description, EMU_AUTO));
	if (!status && request->fitted && !description->gpu_preset->fitted &&
	    !description->stack_preset->fitted)
		status = say_errors(format_text("%s has no keys in a [gpu %s] or a [stack %s]",
						request->fitted, description->job.gpu.name,
						description->job.stack.name));
	return status || !request->nr_profiles ? status : load_profiles(job);
}
