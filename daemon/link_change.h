/* SPDX-License-Identifier: MIT */
/* One "trainemu link set", as the user typed it. */
#ifndef DAEMON_LINK_CHANGE_H
#define DAEMON_LINK_CHANGE_H

#include <stdbool.h>
#include <stdint.h>

#define LINK_VALUE_MAX 48

/* The settings that can change while a job runs. */
enum link_key {
	LINK_RATE,
	LINK_LATENCY,
	LINK_JITTER,
	LINK_LOSS,
	LINK_BURST, /* these two are the link's alone */
	LINK_QUEUE,
	LINK_DELAY, /* and this a peer's */
	LINK_KEYS,
};

#define LINK_KEY_NAMES                                                         \
	{                                                                      \
		"rate", "latency", "jitter", "loss", "burst", "queue", "delay" \
	}

struct link_change {
	uint32_t of_peers; /* or else of [link] */
	int64_t first, last;
	int64_t after_ns;
	char values[LINK_KEYS][LINK_VALUE_MAX]; /* empty for those that stay */
};

/* Bit k is set if key k changes. */
static inline uint32_t link_change_keys(const struct link_change *change)
{
	uint32_t keys = 0;

	for (int key = 0; key < LINK_KEYS; key++)
		keys |= (uint32_t)(change->values[key][0] != '\0') << key;
	return keys;
}

#endif
