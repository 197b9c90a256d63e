/* SPDX-License-Identifier: MIT */
/* Appends to the record, whose format is in docs/record.md. "trainemu trace" links to it too. */
#ifndef DAEMON_RECORDER_H
#define DAEMON_RECORDER_H

#include "libemu/analysis/record.h"
#include "libemu/collective.h"
#include "libemu/core/stepper.h"
#include "libemu/gloo/pace.h"
#include "shim/announce.h"

struct op_record {
	struct emu_call call;
	struct emu_run_stats stats;
	int64_t end;	 /* 0 if it never finished */
	int64_t planned; /* 0 if it was not simulated */
	int64_t host_delay;
	int64_t cpu;
	enum invention invented;
	const struct nccl_task *task; /* NULL for Gloo */
	struct emu_placement placement;
	bool dictated;
	struct emu_op_time dictation;
};

/* One step of the real stage of a pipeline. */
struct stage_record {
	uint32_t stage;
	int64_t pass_ns[2]; /* forward and backward, for a micro-batch */
	bool assumed;	    /* that some other stage takes as long */
};

/* Called once, with errno set, if a write fails. Nothing is written after that. */
typedef void recorder_failure(void *context);

/* NULL with errno set on failure. */
struct recorder *recorder_open(const char *path, recorder_failure *fail, void *context);
void recorder_flush(struct recorder *recorder);
/* Returns whether all has been written. */
bool recorder_close(struct recorder *recorder);

/* @torch may be NULL. */
void record_process(struct recorder *recorder, int pid, const char *torch);
void record_op(struct recorder *recorder, const struct op_record *op);
/* One among real ranks, of which only the call is known. @end is 0 if it never finished. */
void record_traced_op(struct recorder *recorder, const struct emu_call *call,
		      enum emu_library library, int64_t end);
void record_nccl(struct recorder *recorder, const char *version, bool thinning);
void record_override(struct recorder *recorder, const char *text);
/* @excess is how many more bytes the real rank sent than were planned. */
void record_kernel(struct recorder *recorder, int64_t start, int64_t end, int64_t messages,
		   int64_t excess);
void record_stage(struct recorder *recorder, const struct stage_record *stage);
void record_crowding(struct recorder *recorder, const struct emu_crowding *crowding);
void record_wait(struct recorder *recorder, int64_t start, int64_t end);
void record_bracket(struct recorder *recorder, const struct announcement *bracket);
void record_update(struct recorder *recorder, uint64_t optimizer, int64_t time, int64_t cpu);
void record_note(struct recorder *recorder, const char *text, bool untrusted);
void record_fault(struct recorder *recorder, int64_t time, const char *text);
void record_link(struct recorder *recorder, int64_t time, const char *change,
		 const struct emu_config *config);
void record_usage(struct recorder *recorder, int64_t peak_bytes, int64_t scratch_bytes);

#endif
