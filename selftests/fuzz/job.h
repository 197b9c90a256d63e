/* SPDX-License-Identifier: MIT */
/*
 * Runs the whole daemon, from its main(), against an input that says what a job and its user do.
 * The targets for the daemon differ in their seeds, and in which listeners they may dial.
 */
#ifndef SELFTESTS_FUZZ_JOB_H
#define SELFTESTS_FUZZ_JOB_H

#include "selftests/fuzz/host_mock.h"
#include "shim/announce.h"

#define JOB_RANK 2
#define JOB_MS INT64_C(1000000)

/* An input is one of these, a set of the flags below, and then acts. */
enum cluster {
	CLUSTER_PLAIN,
	CLUSTER_PIPELINE,
	CLUSTER_NODES, /* with two real ranks */
	CLUSTER_TROUBLED,
	CLUSTER_DICTATED,
	CLUSTER_LARGE,
	CLUSTERS,
};

enum {
	JOB_PACKETS = 1,
	JOB_LASTING = 2,
	JOB_FEW_STEPS = 4,
};

/* Begins each act, so that a mutation which cuts or copies bytes leaves the other acts whole. */
#define ACT_MARK "\xac\xc7"

enum act {
	ACT_DIAL,     /* listener, process */
	ACT_SEND,     /* connection, bytes, zeros after them */
	ACT_ANNOUNCE, /* see seed_announce() */
	ACT_STEER,    /* connection, type, of_peers, first, last, after_ns, bytes for each key */
	ACT_SLEEP,    /* nanoseconds */
	ACT_HANG_UP,  /* connection */
	ACT_TOGGLE_READING, /* likewise */
	ACT_LIMIT,	    /* descriptors */
	/* These two keep the seeds honest: an input that fails one counts as refused. */
	ACT_EXPECT_BYTES, /* connection, bytes */
	ACT_EXPECT_RUNS,  /* how many the engine has completed */
	ACTS,		  /* added to an act: the daemon sees the next one at the same time */
};

extern const char *const job_words[];

/* @listeners has bit AT_TCP for all from there on. */
bool job_run(struct bytes input, unsigned int listeners);

/* A seed in the making. */
struct seed {
	struct buffer bytes;
	uint32_t world, seats;
	int calls, daemons_calls, listeners; /* so far; the last are those for TCP */
	int shim;			     /* the connection for announcements */
	int runs;
};

struct seed seed_begin(enum cluster cluster, unsigned int flags);
/* Returns the connection. */
int seed_dial(struct seed *seed, int listener);
/* Frees @bytes. */
void seed_send(struct seed *seed, int connection, struct buffer *bytes);
/* Its times count from when it is sent. */
void seed_announce(struct seed *seed, const struct announcement *announcement);
void seed_expect(struct seed *seed, int connection, const void *bytes, size_t length);
/* A whole "trainemu show", or with a @change "trainemu link set". */
void seed_steer(struct seed *seed, const struct link_change *change);

#define ACT(seed, ...) \
	(buffer_printf(&(seed)->bytes, ACT_MARK), PUT_NUMBERS(&(seed)->bytes, __VA_ARGS__))
#define ANNOUNCE(seed, ...) seed_announce(seed, &(struct announcement){ .type = __VA_ARGS__ })

#endif
