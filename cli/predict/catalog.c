// SPDX-License-Identifier: MIT
#include "cli/predict/catalog.h"

#include <inttypes.h>
#include <math.h>

#include "cli/cli.h"
#include "libemu/array.h"
#include "libemu/topology.h"
#include "libemu/whatif/plugin.h"

void catalog_free(struct catalog *catalog)
{
	for (struct preset *preset; (preset = catalog->presets); free(preset)) {
		catalog->presets = preset->next;
		free(preset->asked);
	}
	for (struct site *site; (site = catalog->sites); free(site)) {
		catalog->sites = site->next;
		emu_predictor_destroy(site->predictor);
		emu_config_free(&site->config);
		cluster_flags_free(&site->flags);
	}
}

/* Takes what [parallel] has been given for each of @wishes that is still open. */
static void wish_as_configured(struct emu_strategy *wishes, const struct emu_config *config)
{
	const struct {
		const char *key;
		int64_t *wish, value;
	} keys[] = {
		{ "tp", &wishes->tp, config->tp },
		{ "cp", &wishes->cp, config->cp },
		{ "ep", &wishes->ep, config->ep },
		{ "pp", &wishes->pp, config->pp },
		{ "schedule", &wishes->schedule, config->schedule },
	};

	for (size_t i = 0; i < EMU_LENGTH(keys); i++)
		if (emu_config_given(config, "parallel", keys[i].key))
			emu_assume(keys[i].wish, keys[i].value);
	if (wishes->schedule == EMU_PIPELINE_INTERLEAVED &&
	    emu_config_given(config, "parallel", "chunks"))
		emu_assume(&wishes->chunks, config->chunks);
}

/* A world that does not fill whole nodes has the fullest ones that it does fill. */
static void fill_nodes(struct site *site)
{
	int64_t per_node = site->gpu->per_node;

	while (site->world % per_node)
		per_node--;
	snprintf(site->per_node_text, sizeof(site->per_node_text),
		 "cluster.ranks_per_node=%" PRId64, per_node);
	cluster_flag(&site->flags, CLUSTER_OPTION_SET, site->per_node_text);
}

static char *build_site(const struct catalog *catalog, struct site *site, struct emu_job *job)
{
	char *errors;
	bool filled;

	cluster_flags_with_gpu(&site->flags, &catalog->request->cluster, site->gpu->fabric,
			       site->gpu->node);
	free(cluster_errors(&site->flags, &site->config, false));
	filled = emu_config_given(&site->config, "cluster", "ranks_per_node");
	if (site->world != site->config.world) {
		snprintf(site->world_text, sizeof(site->world_text), "cluster.world=%" PRId64,
			 emu_max(site->world, 2));
		cluster_flag(&site->flags, CLUSTER_OPTION_SET, site->world_text);
	}
	emu_config_free(&site->config);
	if (!filled)
		fill_nodes(site);
	errors = cluster_errors(&site->flags, &site->config, true);
	if (errors)
		return errors;
	if (site->world == 1)
		site->config.world = site->config.ranks_per_node = 1;
	if (site->node_bits_per_s)
		site->config.rate_bits_per_s =
			emu_max(llround(site->node_bits_per_s / emu_nics(&site->config)), 1);
	job->cluster = &site->config;
	site->predictor = must(emu_predictor_create(job));
	return NULL;
}

static char *find_site(struct catalog *catalog, struct description *description)
{
	struct emu_job *job = &description->job;
	struct site *site = catalog->sites;
	char *errors = NULL;

	while (site && (site->gpu != &description->gpu_preset->gpu ||
			site->world != description->world || site->library != job->stack.library ||
			!site->predictor || site->node_bits_per_s != description->node_bits_per_s))
		site = site->next;
	if (!site) {
		site = must(calloc(1, sizeof(*site)));
		*site = (struct site){ catalog->sites, &description->gpu_preset->gpu,
				       description->world, job->stack.library,
				       .node_bits_per_s = description->node_bits_per_s };
		catalog->sites = site;
		errors = build_site(catalog, site, job);
	}
	description->site = site;
	job->cluster = &site->config;
	return errors;
}

/* Without a world, the degrees tell it. */
static char *find_world(const struct request *request, struct description *description)
{
	const struct emu_strategy *wishes = &description->wishes;
	struct emu_config config;
	char *errors = cluster_errors(&request->cluster, &config, false);

	wish_as_configured(&description->wishes, &config);
	description->world = description->world ?: request->alone ? 1 : config.world;
	emu_config_free(&config);
	if (errors || description->world)
		return errors;
	if (request->searches ||
	    (wishes->tp == EMU_AUTO && wishes->pp == EMU_AUTO && wishes->dp == EMU_AUTO))
		return format_text("the number of GPUs is missing; give --world N");
	description->world = emu_max(wishes->tp, 1) * emu_max(wishes->cp, 1) *
			     emu_max(wishes->pp, 1) * emu_max(wishes->dp, emu_max(wishes->ep, 1));
	return NULL;
}

char *catalog_resolve(struct catalog *catalog, struct description *description, int64_t library)
{
	struct emu_job *job = &description->job;
	char why[EMU_WHY_MAX], *error;

	error = catalog_preset(catalog, &emu_gpu_keys, description->gpu, &description->gpu_preset);
	if (error)
		return error;
	job->gpu = description->gpu_preset->gpu;
	error = catalog_preset(catalog, &emu_stack_keys,
			       description->stack      ?:
				       *job->gpu.stack ? job->gpu.stack :
							 "pytorch",
			       &description->stack_preset);
	if (error)
		return error;
	job->stack = description->stack_preset->stack;
	if (library != EMU_AUTO)
		job->stack.library = library;
	emu_assume(&description->model.family, emu_family_in(description->model.name));
	emu_assume(&description->model.family, job->stack.family);
	job->model = description->model;
	if (emu_model_complete(&job->model, why))
		return format_text("%s%s%s", job->model.name, *job->model.name ? ": " : "", why);
	return find_world(catalog->request, description) ?: find_site(catalog, description);
}

char *timing_failure(const struct emu_config *config, int err)
{
	if (err == -ERANGE)
		return format_text("%s: " EMU_PLUGIN_NONSENSE, config->plugin_path);
	if (err == -EOVERFLOW)
		return format_text("a step would take over a year");
	return format_text("cannot time the job's collectives: %s", strerror(-err));
}
