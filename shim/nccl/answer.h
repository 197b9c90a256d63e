/* SPDX-License-Identifier: MIT */
/* Results that are replayed or overridden, as the GPU has to move them. */
#ifndef SHIM_NCCL_ANSWER_H
#define SHIM_NCCL_ANSWER_H

#include "shim/nccl/call.h"
#include "shim/values/answer.h"

/* Makes @size bytes of the call's output from @answer. */
struct fill answer_fill(const struct call *call, struct answer *answer, size_t size);

/* Has an override listed in the report, before its first use. */
void answer_report(const struct answer *answer);

#endif
