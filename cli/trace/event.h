/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the BPF program and the tracer share. */
#ifndef CLI_TRACE_EVENT_H
#define CLI_TRACE_EVENT_H

#include "libemu/op.h"

#define MAX_PROCESSES 4096

/* What the program does at a probe. */
enum hook {
	HOOK_NONE,
	HOOK_CONNECT,
	HOOK_CONTEXT,
	HOOK_CONTEXT_RETURN,
	HOOK_COLLECTIVE,
	HOOK_UNEVEN_ALL_TO_ALL,
	HOOK_COLLECTIVE_RETURN,
	HOOK_BUFFER_DELETE,
	HOOK_THROW,
	HOOK_TRANSFER,
	HOOK_TRANSFER_FROM_ANY,
	HOOK_WORK,
	HOOK_WORK_WAIT,
	HOOK_WORK_WAIT_RETURN,
	HOOK_WAIT,
	HOOK_WAIT_RETURN,
	HOOK_NCCL,
};

/* Each probe has its own. Naming the process here makes PID namespaces irrelevant. */
union cookie {
	struct {
		uint8_t hook, kind;
		uint16_t process;
		uint32_t identity; /* where an ncclComm has its own; 0 if that is not known */
	};
	uint64_t whole;
};

enum event_type {
	EVENT_GROUP, /* Gloo connects one */
	EVENT_OP,
	EVENT_WAIT,
};

struct event {
	uint16_t type, process;
	uint32_t library;
	uint64_t group; /* the address of Gloo's transport, or the hash of NCCL's communicator */
	struct emu_op op;
	int64_t issue, start, end; /* the end is 0 if it never finished */
};

/* The key of a thread or of a transfer. */
struct owned {
	uint64_t process, id;
};

struct thread {
	struct event running; /* first, as in a transfer's entry. Its start is 0 if there is none */
	uint64_t buffer;      /* of that */
	uint32_t role, tag;
	uint32_t paired, peer; /* in a send or receive that has no Work yet */
	uint64_t work;	       /* that it waits for */
	int64_t since;	       /* when it began to wait */
	uint64_t ended;	       /* the process's count then */
};

struct tally {
	uint64_t ended;			/* operations */
	uint64_t lost;			/* events for which there was no room */
	uint64_t unread[EMU_LIBRARIES]; /* operations whose structures were not as expected */
};

#endif
