/* SPDX-License-Identifier: MIT */
/* What each device of a stage does when, in a predicted step. */
#ifndef CLI_PREDICT_SPANS_H
#define CLI_PREDICT_SPANS_H

#include "cli/predict/answer.h"

enum pursuit {
	PURSUIT_FORWARD,
	PURSUIT_BACKWARD,
	PURSUIT_EXPOSED,
	PURSUIT_UPDATE,
	PURSUIT_PASS, /* a whole one, of which the spans that follow are parts */
};

struct stage_span {
	enum pursuit pursuit;
	const char *name;
	struct emu_span span;
	uint32_t micro_batch, chunk; /* of a whole pass */
};

typedef void span_visitor(void *context, const struct stage_span *span);

void answer_each_span(const struct answer *answer, uint32_t stage, span_visitor *visit,
		      void *context);

#endif
