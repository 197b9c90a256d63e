/* SPDX-License-Identifier: MIT */
/*
 * The models, GPUs, stacks and clusters that a request names. Each is read once, since a table has
 * many rows. A function that returns text returns NULL, or lines that say what is wrong; free
 * those.
 */
#ifndef CLI_PREDICT_CATALOG_H
#define CLI_PREDICT_CATALOG_H

#include "cli/predict/request.h"
#include "libemu/predict/predictor.h"

struct preset {
	struct preset *next;
	const struct emu_keys *keys;
	char *asked; /* the name or path */
	bool installed;
	bool fitted; /* --fitted has keys for it */
	union {
		struct emu_model model;
		struct emu_gpu gpu;
		struct emu_stack stack;
	};
};

struct site {
	struct site *next;
	const struct emu_gpu *gpu;
	int64_t world, library;
	double node_bits_per_s;
	struct cluster_flags flags; /* that describe it */
	char world_text[EMU_NAME_MAX], per_node_text[EMU_NAME_MAX];
	struct emu_config config;
	struct emu_predictor *predictor;
};

/* Starts zeroed but for @request. */
struct catalog {
	const struct request *request;
	struct preset *presets;
	struct site *sites;
};

/* One job, as the flags or a row describe it. */
struct description {
	struct emu_model model;	 /* need not be complete */
	const char *gpu, *stack; /* the second may be NULL */
	struct emu_strategy wishes;
	int64_t world;		/* or 0 */
	double node_bits_per_s; /* or 0 */

	/* From catalog_resolve(). */
	struct emu_job job;
	struct preset *gpu_preset, *stack_preset;
	struct site *site;
};

void catalog_free(struct catalog *catalog);

/* @name is a preset's, or a file's. */
char *catalog_preset(struct catalog *catalog, const struct emu_keys *keys, const char *name,
		     struct preset **found);
char *catalog_model(struct catalog *catalog, const char *name, struct emu_model *model);

/* If @library is not EMU_AUTO, it replaces the stack's. */
char *catalog_resolve(struct catalog *catalog, struct description *description, int64_t library);

/* Why a time is void, for a negative errno of the predictor's. */
char *timing_failure(const struct emu_config *config, int err);

#endif
