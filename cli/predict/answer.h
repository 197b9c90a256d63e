/* SPDX-License-Identifier: MIT */
/* One prediction, and the forms in which it is given. */
#ifndef CLI_PREDICT_ANSWER_H
#define CLI_PREDICT_ANSWER_H

#include "cli/predict/catalog.h"
#include "cli/report/facts.h"
#include "libemu/predict/layout.h"

struct json_object;

/* It holds until its site's predictor takes up another strategy. */
struct answer {
	const struct request *request;
	const struct description *description;
	struct emu_predictor *predictor;
	struct emu_layout layout;
	struct emu_events events;
	struct emu_notes caveats;
	double activities[EMU_ACTIVITIES]; /* means over the devices */
	double exposed;
	double tokens_per_s, tflops, mfu; /* the last two for one GPU */
	double days, cost;		  /* 0 without --tokens, or --price */
	struct emu_estimates estimates;	  /* this and the next from answer_advise() */
	char *bottleneck;
};

/* Returns NULL, or why there is none; free that. Either way @answer is to be freed. */
char *answer_find(struct answer *answer, const struct request *request,
		  const struct description *description, const struct emu_strategy *wishes);
/* Likewise, without a timeline or events, for a strategy whose @step a search has found. */
void answer_recall(struct answer *answer, const struct request *request,
		   const struct description *description, const struct emu_strategy *strategy,
		   double step);
/* Follows answer_find(), and returns as that does. */
char *answer_advise(struct answer *answer);
void answer_free(struct answer *answer);

/* The canonical spelling of the key @name. */
const char *strategy_value(const struct emu_strategy *strategy, const char *name,
			   char text[EMU_VALUE_MAX]);
/* As in "tp 8, pp 8, dp 1, micro-batch 1". Free it. */
char *strategy_words(const struct emu_strategy *strategy);

void answer_job_facts(void *to, const struct answer *answer, fact_printer *print);
void answer_step_facts(void *to, const struct answer *answer, fact_printer *print);

void answer_print_job(const struct answer *answer);
void answer_print_step(const struct answer *answer);
void answer_print_stages(const struct answer *answer);
void answer_print_events(const struct answer *answer);
void answer_print_caveats(const struct answer *answer);

/* The model, the GPU, the stack and the cluster. */
void answer_add_job(struct json_object *parent, const struct description *description);
void answer_add_summary(struct json_object *parent, const struct answer *answer);
/* Both, with the advice, the stages and the events. Free it. */
struct json_object *answer_to_json(const struct answer *answer);

/* These return 0, or an exit status after saying why. The folder is there, and empty. */
int answer_save_timeline(const struct answer *answer, const char *path);
int answer_save_folder(const struct answer *answer, const char *dir);

/* A row out for each row in. Returns the exit status. */
int answer_table(const struct request *request, const char *path);

/* The flags for the framework, which may add a caveat; and for "trainemu run". Free each. */
char *framework_flags(struct answer *answer, const char **framework);
char *run_command(const struct answer *answer);

#endif
