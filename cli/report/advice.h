/* SPDX-License-Identifier: MIT */
/* A step's bottleneck and its remedies, in words and as JSON. */
#ifndef CLI_REPORT_ADVICE_H
#define CLI_REPORT_ADVICE_H

#include "cli/report/text.h"
#include "libemu/remedy.h"

struct json_object;

/* One sentence. @awaited is what the job waits for most, or NULL. @step names the step. Free it. */
char *bottleneck_sentence(const struct emu_estimates *estimates, const char *awaited,
			  const char *step);

const char *remedy_words(enum emu_remedy remedy);
/* Such as "266.0 ms (-35%)". */
struct figure as_estimate(const struct emu_estimates *estimates, enum emu_remedy remedy);
/* All that apply, on one line. */
void tell_estimates(FILE *out, const struct emu_estimates *estimates);

/* Adds "bottleneck", and the estimates as @key in units of @unit_ns. Both are null without any. */
void add_advice(struct json_object *parent, const struct emu_estimates *estimates,
		const char *sentence, const char *key, double unit_ns);

#endif
