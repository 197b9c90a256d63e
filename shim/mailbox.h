/* SPDX-License-Identifier: MIT */
/*
 * Memory that the daemon shares with one process, for announcements that can wait until it wakes
 * anyway. To send one would cost the job more than all else that the shim does. Each letter says
 * where it belongs among those on the socket. The daemon believes nothing that it reads here.
 */
#ifndef SHIM_MAILBOX_H
#define SHIM_MAILBOX_H

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include "shim/announce.h"

#define MAILBOX_LETTERS 64
#define CACHE_LINE 64

struct letter {
	_Alignas(CACHE_LINE) _Atomic uint64_t number; /* from 1, and written last */
	uint64_t after;				      /* so many announcements on the socket */
	char beginning[offsetof(struct announcement, floating) + 1];
};

struct mailbox {
	_Alignas(CACHE_LINE) _Atomic uint64_t taken;
	/* Whatever the real rank writes to a peer wakes the daemon. */
	_Alignas(CACHE_LINE) _Atomic uint8_t alert;
	struct letter letters[MAILBOX_LETTERS];
};

/* Each side has its own. Starts zeroed. */
struct correspondence {
	struct mailbox *_Atomic mailbox; /* NULL if there is none */
	uint64_t letters, taken;   /* that it has put or taken; that the shim knows to be taken */
	_Atomic uint64_t messages; /* that it has sent or heard on the socket */
};

/* False if there is no room. */
static inline bool mailbox_put(struct correspondence *shim, const struct announcement *announcement)
{
	struct letter *letter;

	if (!shim->mailbox)
		return false;
	if (shim->letters - shim->taken >= MAILBOX_LETTERS)
		shim->taken = shim->mailbox->taken;
	if (shim->letters - shim->taken >= MAILBOX_LETTERS)
		return false;
	letter = &shim->mailbox->letters[shim->letters % MAILBOX_LETTERS];
	letter->after = shim->messages;
	memcpy(letter->beginning, announcement, sizeof(letter->beginning));
	atomic_store_explicit(&letter->number, ++shim->letters, memory_order_release);
	return true;
}

/* False if there is none, or the socket has to be heard first. */
static inline bool mailbox_take(struct correspondence *daemon, struct announcement *announcement)
{
	const struct letter *letter;

	if (!daemon->mailbox)
		return false;
	letter = &daemon->mailbox->letters[daemon->letters % MAILBOX_LETTERS];
	if (letter->number != daemon->letters + 1 || letter->after > daemon->messages)
		return false;
	memset(announcement, 0, sizeof(*announcement));
	memcpy(announcement, letter->beginning, sizeof(letter->beginning));
	atomic_store_explicit(&daemon->mailbox->taken, ++daemon->letters, memory_order_release);
	return true;
}

#endif
