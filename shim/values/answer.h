/* SPDX-License-Identifier: MIT */
/* Small results that are not invented: those of a recording, and those that the user gives. */
#ifndef SHIM_VALUES_ANSWER_H
#define SHIM_VALUES_ANSWER_H

#include "shim/announce.h"

/* A folder. The real ranks write what they receive there, or read it... */
#define ENV_RECORD "TRAINEMU_RECORD"
#define ENV_REPLAY "TRAINEMU_REPLAY"
/* ...from the files of these ranks, one for each, with commas between. */
#define ENV_STAND_INS "TRAINEMU_STAND_INS"
/* Words of the form OPERATION:BYTES:NTH:HEX. The result is those bytes, repeated. */
#define ENV_OVERRIDES "TRAINEMU_OVERRIDES"

#define RECORDING_FILE "%s/rank-%u.txt"
#define RECORDING_HEAD "trainemu recording 1\n"
#define MAX_ANSWER_BYTES 65536

/* It lasts as long as the process. */
struct answer {
	struct answer *next;
	enum emu_op_kind kind;
	enum invention invention;
	uint64_t op_bytes, nth; /* of an override: which operation of that size, or 0 for all */
	uint64_t seen;
	void *pinned; /* a copy that a GPU can read, once that has been needed */
	size_t size;
	char data[];
};

/* Each call counts as one such operation. @op_bytes is as in the record. NULL if there is none. */
struct answer *answer_overridden(enum emu_op_kind kind, uint64_t op_bytes);

/* For a broadcast, scatter or receive from a peer. Stops the run if the recording cannot fit. */
struct answer *answer_replayed(enum emu_op_kind kind, size_t size, bool floating);

/* Such a result comes from another real rank, so the recorded one is passed over. */
void answer_came(enum emu_op_kind kind, size_t size, bool floating);

/* Whether a result should be handed to answer_record(). */
bool answer_is_recorded(enum emu_op_kind kind, size_t size, bool floating);
void answer_record(enum emu_op_kind kind, const void *data, size_t size);

/* Where the latest result of each kind came from. */
extern _Atomic enum invention last_invented[EMU_OP_KINDS];

#endif
