/* SPDX-License-Identifier: MIT */
/* The real rank's latest sends. Its peers are taken to have sent the same. */
#ifndef SHIM_VALUES_ECHO_H
#define SHIM_VALUES_ECHO_H

#include "libemu/core/list.h"
#include "libemu/op.h"

struct echo {
	struct emu_list node;
	uint32_t group;
	uint64_t tag;
	struct emu_op op;
	char data[];
};

void echo_keep(uint32_t group, uint64_t tag, const struct emu_op *send, const void *data);

/* Whether a send to the rank @newer answers a receive better than an earlier one, to @older. */
bool echo_is_better(const struct emu_op *receive, uint32_t newer, uint32_t older);

/* Hands over the send that matches a receive, or returns NULL. */
struct echo *echo_take(uint32_t group, uint64_t tag, const struct emu_op *receive);
void echo_free(struct echo *echo);

#endif
