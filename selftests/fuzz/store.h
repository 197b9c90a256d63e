/* SPDX-License-Identifier: MIT */
/* A client of TCPStore, for seeds. */
#ifndef SELFTESTS_FUZZ_STORE_H
#define SELFTESTS_FUZZ_STORE_H

#include "selftests/fuzz/job.h"

enum store_opcode {
	STORE_VALIDATE,
	STORE_SET,
	STORE_COMPARE_SET,
	STORE_GET,
	STORE_ADD,
	STORE_CHECK,
	STORE_WAIT,
	STORE_GETNUMKEYS,
	STORE_DELETE_KEY,
	STORE_APPEND,
	STORE_MULTI_GET,
	STORE_MULTI_SET,
	STORE_CANCEL_WAIT,
	STORE_PING,
	STORE_QUEUE_PUSH,
	STORE_QUEUE_POP,
	STORE_QUEUE_LEN,
	STORE_LIST_KEYS,
	STORE_BARRIER,
};

/* Returns the connection. */
int store_connect(struct seed *seed, int seat);
/* @key and @value are NULL for a request that has none. */
void store_ask(struct seed *seed, int client, enum store_opcode opcode, const char *key,
	       const struct buffer *value);

#endif
