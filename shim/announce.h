/* SPDX-License-Identifier: MIT */
/*
 * What the shim tells the daemon: one struct announcement to a message, on a SOCK_SEQPACKET socket
 * in the abstract namespace. Each process of the job connects when it first has something to say.
 * Both ends come from one build, so this is not a stable interface. Flags are bytes, since a bool
 * from a socket could be neither true nor false.
 */
#ifndef SHIM_ANNOUNCE_H
#define SHIM_ANNOUNCE_H

#include <stdbool.h>
#include <stdint.h>

#include "libemu/op.h"
#include "shim/nccl/announce.h"

/* What "trainemu run" puts in the job's environment. Without the first, the shim does nothing. */
#define ENV_ANNOUNCE "TRAINEMU_ANNOUNCE"
#define ENV_STORE_PORT "TRAINEMU_STORE_PORT"
#define ENV_RANK "TRAINEMU_RANK"
#define ENV_REAL_RANKS "TRAINEMU_REAL_RANKS" /* as in 4-7 */
#define ENV_LAUNCHER \
	"TRAINEMU_LAUNCHER" /* one starts all real ranks; "shrink" if it must be told how many */
#define ENV_WORLD "TRAINEMU_WORLD"
#define ENV_INTERFACE "TRAINEMU_INTERFACE"
#define ENV_RANKS_PER_NODE "TRAINEMU_RANKS_PER_NODE"

/*
 * Thinning: of a payload this long, a peer in this network sends only the last byte. The rest would
 * be zeros that the shim writes over, so the shim lets Gloo read it without the socket. Each peer
 * has an address of its own there, since one has too few ports for an all-to-all.
 */
#define THIN_MIN_BYTES 4096
#define THIN_NETWORK 0x7ff00000u
#define THIN_NETMASK 0xfff00000u

/* The store tells them apart by the address that they dial: 127.0.0.1 for the first, and so on. */
#define MAX_REAL_RANKS 64

#define RAISE_FILE_LIMIT "too many open files; raise \"ulimit -Hn\""
#define TOO_MANY_FILES RAISE_FILE_LIMIT ", or set TORCH_GLOO_LAZY_INIT=1"

#define ANNOUNCE_TEXT_MAX 400
#define ANNOUNCE_RUNS_MAX 32
#define ANNOUNCE_OPTIMIZERS_MAX 64

enum announcement_type {
	ANNOUNCE_PROCESS, /* text: the version of PyTorch */
	ANNOUNCE_GROUP,	  /* place. Answered with one byte, before Gloo connects */
	ANNOUNCE_MEMBERS,
	ANNOUNCE_CLOSE, /* answered with one byte, once the peers have closed their sockets */
	ANNOUNCE_START,
	ANNOUNCE_END,
	ANNOUNCE_ABANDON,   /* in place of the end, after an exception */
	ANNOUNCE_WAIT,	    /* from @since to @time */
	ANNOUNCE_BRACKET,   /* the compute stream spent @since to @time on a call */
	ANNOUNCE_OPTIMIZER, /* one exists */
	ANNOUNCE_UPDATE,    /* @id names the optimiser */
	ANNOUNCE_USAGE,
	ANNOUNCE_NOTE,	      /* text: for the report */
	ANNOUNCE_REFUSE,      /* text: why the job cannot be run as it was launched */
	ANNOUNCE_UNSUPPORTED, /* text: what the shim cannot work with */
	ANNOUNCE_POST,	      /* post: where it hears the other real ranks */
	ANNOUNCE_FIND_POST,   /* of the real rank @id. Answered with that, which may be empty */

	ANNOUNCE_NCCL,	       /* text: its path; id: its version. Answered with a welcome */
	ANNOUNCE_OVERRIDE,     /* text: a variable of the job's, and what has become of it */
	ANNOUNCE_COMMUNICATOR, /* place. Answered with the unique id to make it with */
	ANNOUNCE_SPLIT,	       /* split. Answered with one byte */
	ANNOUNCE_READY,	       /* id: an address inside NCCL's record. Answered with its identity */
	ANNOUNCE_INVENTION,    /* invented, for operations of the kind @id */
	ANNOUNCE_TASK,
	ANNOUNCE_PROXY_OP,     /* this and the next two are of the task @id */
	ANNOUNCE_KERNEL_START, /* on one of its channels */
	ANNOUNCE_KERNEL_END,
	ANNOUNCE_PARTNERS, /* id: how many peers it has sent to, plus those received from */

	ANNOUNCE_MAILBOX, /* answered with one byte, and its descriptor if there is to be one */
};

/* Where a result came from, if only a peer would have known it. */
enum invention {
	INVENTED_NOTHING,
	INVENTED_KEPT,
	INVENTED_ECHO,
	INVENTED_NOISE,
	INVENTED_ZEROS,
	INVENTED_REPLAYED,
	INVENTED_OVERRIDDEN,
	INVENTIONS,
};

/* Group ranks index, index + 1... are global ranks first, first + stride... */
struct member_run {
	uint32_t index, count, first;
	int32_t stride;
};

/* The real rank's, in a new group. */
struct place {
	uint32_t ranks, rank;
	uint32_t world, world_rank; /* in the job's default group; 0 unless the job has told that */
	uint8_t members_follow;
	uint8_t untouched; /* all are real and in one node, so nothing is played */
};

/* A communicator that is made from another. */
struct split {
	struct place place; /* its size and rank only if members follow */
	uint32_t parent;
	int32_t color, key;
	uint8_t shrinks; /* so the members are ranks of the parent, and not global ones */
};

/* The name that Linux has picked for a socket in the abstract namespace. */
struct post_name {
	char digits[5];
};

struct announcement {
	uint32_t type;
	uint32_t rank;	/* the real one that speaks */
	uint32_t group; /* numbered by the process */
	uint64_t id;	/* of the operation, likewise */
	int64_t time;	/* CLOCK_MONOTONIC, in nanoseconds */
	int64_t since;	/* when the operation was issued, or the wait for it began */
	int64_t cpu;	/* of the process */
	union {
		struct {
			struct emu_op op;
			uint64_t tag;
			uint8_t floating; /* a send or receive of such numbers */
		};
		struct place place;
		struct split split;
		struct post_name post;
		struct nccl_task task;
		struct nccl_proxy_op proxy_op;
		uint32_t invented;
		struct {
			int64_t peak_bytes, scratch_bytes;
		};
		struct {
			int64_t called, returned;
		};
		struct member_run runs[ANNOUNCE_RUNS_MAX]; /* unused ones have a count of 0 */
		char text[ANNOUNCE_TEXT_MAX];
	};
};

/* The last thing that a cluster which outlives its jobs tells one of them. */
struct expulsion {
	bool refused; /* or else trainemu failed */
	char reason[1024];
};

_Static_assert(sizeof(struct nccl_welcome) < sizeof(struct expulsion), "told apart by length");

#endif
