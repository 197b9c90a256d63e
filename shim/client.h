/* SPDX-License-Identifier: MIT */
/* This process's connection to the daemon. If the daemon has gone, these end the process. */
#ifndef SHIM_CLIENT_H
#define SHIM_CLIENT_H

#include <stdbool.h>
#include <stddef.h>

#include "shim/announce.h"

/* What "trainemu run" said when this process started. A script may change its environment later. */
struct cluster {
	char announce[32]; /* empty if there is no cluster, and the shim must do nothing */
	char interface[16];
	unsigned int store_port, rank, world;
	unsigned int first_real, real_ranks, ranks_per_node;
};

extern struct cluster cluster;

void cluster_read(void);

static inline bool emulated(void)
{
	return cluster.announce[0];
}

static inline bool is_real(uint64_t rank)
{
	return rank - cluster.first_real < cluster.real_ranks;
}

/* Ends the process if its environment is that of a cluster which has gone. */
void cluster_check(void);

/* Ends a process that is connected, if the daemon has expelled it or has gone. */
void check_daemon(void);

bool connected(void);
int64_t now_ns(void);
int64_t cpu_ns(void);

/* Connects if need be. A time of 0 stands for now. */
void announce(struct announcement *announcement);
void announce_and_wait(struct announcement *announcement);
/* An answer is shorter than an expulsion. */
void announce_and_ask(struct announcement *announcement, void *answer, size_t size);

/* Without one, the next two are like announce(). They are for Gloo's operations, and waits. */
void open_mailbox(void);
/* The daemon hears of it when it next wakes. */
void announce_at_leisure(struct announcement *announcement);
/* Likewise, if it is sure to wake for what the caller is about to write to a peer. */
void announce_before_writing(struct announcement *announcement);

/* These stop the run. The first blames the way the job was launched, the second its libraries. */
__attribute__((noreturn, format(printf, 1, 2))) void refuse(const char *format, ...);
__attribute__((noreturn, format(printf, 1, 2))) void unsupported(const char *format, ...);

#endif
