/* SPDX-License-Identifier: MIT */
/*
 * Carries values between the real ranks, on sockets of their own. A letter is taken in as soon as
 * it is sent, so a sender never waits for its receiver. Failure ends the process.
 */
#ifndef SHIM_REAL_POST_H
#define SHIM_REAL_POST_H

#include <stddef.h>
#include <stdint.h>

#include "libemu/core/list.h"

struct letter {
	struct emu_list node;
	uint64_t key, size;
	char data[];
};

/* Not _Alignas(), which a list's head would then need too. */
_Static_assert(offsetof(struct letter, data) % 16 == 0, "a letter holds values of any type");

/* Waits until real rank @rank listens. Each connects to the others before it sends or takes. */
void post_connect(uint32_t rank);

void post_letter(uint32_t rank, uint64_t key, const void *data, size_t size);

/* Waits for the oldest from @rank with that key. */
struct letter *post_take(uint32_t rank, uint64_t key);
void letter_free(struct letter *letter);

static inline uint64_t post_key(uint64_t key, uint64_t number)
{
	key = (key ^ number) * 0x9e3779b97f4a7c15 + 1;
	return key ^ key >> 32;
}

#endif
