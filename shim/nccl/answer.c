// SPDX-License-Identifier: MIT
#include "shim/nccl/answer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "shim/client.h"

struct fill answer_fill(const struct call *call, struct answer *answer, size_t size)
{
	struct fill fill = call_fill(call, FILL_COPY, size);

	if (!answer->pinned)
		answer->pinned =
			memcpy(gpu_pin(call->gpu, answer->size), answer->data, answer->size);
	fill.from = answer->pinned;
	fill.period = answer->size;
	return fill;
}

void answer_report(const struct answer *answer)
{
	static const char *const kinds[EMU_OP_KINDS] = EMU_OP_NAMES;
	struct announcement override = { .type = ANNOUNCE_OVERRIDE };

	snprintf(override.text, sizeof(override.text),
		 "the result of %s of %" PRIu64 " bytes is that of --override", kinds[answer->kind],
		 answer->op_bytes);
	if (!answer->pinned)
		announce(&override);
}
