/* SPDX-License-Identifier: MIT */
/*
 * Peers send zeros, which must not reach the job's tensors. While a landing is open, what recv()
 * would have put in its memory is dropped, and the result is written in its place. That costs what
 * the kernel's copy would have, on the same thread and at the same time, so it does not show.
 */
#ifndef SHIM_VALUES_LANDING_H
#define SHIM_VALUES_LANDING_H

#include <stdbool.h>
#include <stddef.h>

#include "libemu/core/list.h"

struct landing {
	char *start;
	size_t size;
	/* @length bytes have come for @offset. NULL keeps what is there. */
	void (*_Atomic arrived)(struct landing *landing, size_t offset, size_t length);
	/* Another has had some of its memory, so what arrives may be another operation's. */
	_Atomic bool shared;

	struct emu_list node;
	_Atomic int users;
	bool open;
};

void landing_open(struct landing *landing);
/* Does nothing unless it is open. Afterwards no thread is left in its arrived(). */
void landing_close(struct landing *landing);

/* Takes the place of recv(). */
ssize_t landing_recv(int fd, void *memory, size_t length, int flags);

#endif
