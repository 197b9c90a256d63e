/* SPDX-License-Identifier: MIT */
/* The flags that describe a job, which predict and search share. */
#ifndef CLI_PREDICT_REQUEST_H
#define CLI_PREDICT_REQUEST_H

#include "cli/cluster.h"
#include "libemu/predict/profile.h"

/* A subcommand numbers its own long options from 0x300. */
enum {
	REQUEST_OPTION_KEY = 0x200, /* of the strategy, which has the option's name */
	REQUEST_OPTION_MODEL = REQUEST_OPTION_KEY + 0x80,
	REQUEST_OPTION_GPU,
	REQUEST_OPTION_STACK,
	REQUEST_OPTION_SEQ_LEN,
	REQUEST_OPTION_FITTED,
	REQUEST_OPTION_AFRESH,
	REQUEST_OPTION_PROFILE,
	REQUEST_OPTION_PROFILED,
	REQUEST_OPTION_TOKENS,
	REQUEST_OPTION_PRICE,
	REQUEST_OPTION_JSON,
};

/* clang-format off */
#define REQUEST_HELP \
	"  --model M                a preset such as gpt3-175b, an INI file, or a config.json\n" \
	"  --seq-len N              tokens in a sequence, if not the model's own\n" \
	"  --gpu G                  a preset such as a100-80gb or h100, or an INI file\n" \
	"  --stack S                the framework's preset or file, if not the GPU's usual one\n" \
	"  --fitted FILE            lay what \"trainemu calibrate\" printed over those presets\n" \
	"  --afresh                 forget what the presets were fitted to\n" \
	"  --profile DIR            take compute times from a run or a trace of your job\n" \
	"  --profiled KEY=VALUE     how that differed, such as layers=4 or global_batch=8\n" \
	"  --global-batch B         sequences in a step\n" \
	"  --micro-batch B          sequences in a pass\n" \
	"  --tp, --cp, --pp, --dp N the degrees of tensor, context, pipeline and data parallelism\n" \
	"  --ep N                   that of expert parallelism, a factor of dp\n" \
	"  --schedule S             1f1b, gpipe or interleaved\n" \
	"  --chunks N               parts of the model on each stage, if interleaved\n" \
	"  --zero Z                 0, 1, 2, or 3 for FSDP\n" \
	"  --shards N               ranks that it shards over, if not all replicas\n" \
	"  --recompute R            none, selective, selective-op, selective-layer or full\n" \
	"  --precision P            bf16, fp8 or fp32\n" \
	"  --sequence-parallel, --overlap, --pipelined-updates on|off\n" \
	"  --swap N                 keep the state in the host, and fetch a layer for N micro-batches\n" \
	"  --tokens N               also give the days for so many, such as 300B or 15e12\n" \
	"  --price P                and their cost, at P for a GPU and hour\n" \
	"  --json                   print JSON\n" \
	CLUSTER_HELP \
	"                           or a key of the model, gpu or stack, such as model.layers=48\n" \
	"  -h, --help               print this help\n"
/* clang-format on */

/* A key that lies over a preset's. */
struct override {
	const struct emu_keys *keys;
	const struct emu_key *key;
	const char *text;
	size_t profile; /* counted from 1, if it holds only for that one */
};

struct request {
	struct cluster_flags cluster;
	const char *model, *gpu, *stack, *fitted;
	bool afresh, json, help;
	bool alone;    /* the world is one GPU, which no emulated cluster can be */
	bool searches; /* so its degrees do not tell the world */
	struct override *overrides;
	size_t nr_overrides;
	struct emu_strategy wishes;
	const char *profiles[EMU_MAX_PROFILES];
	size_t nr_profiles;
	double tokens, price; /* or 0 */
};

/* Takes one of a subcommand's own options. Returns 0 or an exit status. */
typedef int option_handler(int option, const char *argument, void *context);

void request_init(struct request *request);
void request_free(struct request *request);

/* Returns 0, or EXIT_USAGE after saying why. */
int request_parse(struct request *request, int argc, char **argv, const struct option *own,
		  option_handler *handle, void *context);

/* Takes any of the shared options but the strategy's. Returns as above, or -1 for another one. */
int request_option(struct request *request, int option, const char *argument);

/* Applies those for @keys; with @profile 0, those that hold for all. */
void request_override(const struct request *request, const struct emu_keys *keys, void *object,
		      size_t profile);

#endif
