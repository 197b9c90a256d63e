/* SPDX-License-Identifier: MIT */
/* A run's record in memory. docs/record.md says what the fields mean; times are nanoseconds. */
#ifndef LIBEMU_ANALYSIS_RECORD_H
#define LIBEMU_ANALYSIS_RECORD_H

#include "libemu/analysis/cover.h"
#include "libemu/analysis/notes.h"
#include "libemu/collective.h"
#include "libemu/units.h"

#define EMU_RECORD_FORMAT 1
#define EMU_TRACE_ENGINE "trace"
#define EMU_ABSENT (-1)
#define EMU_MAX_FAULTS 100

enum emu_invention {
	EMU_INVENTED_NOTHING,
	EMU_INVENTED_KEPT,
	EMU_INVENTED_ECHO,
	EMU_INVENTED_NOISE,
	EMU_INVENTED_ZEROS,
	EMU_INVENTED_REPLAYED,
	EMU_INVENTED_OVERRIDDEN,
	EMU_INVENTED_OTHER, /* in a way that this version has no name for */
	EMU_INVENTIONS,
};

struct emu_record_op {
	struct emu_op op;	  /* of kind EMU_OP_KINDS if this version does not know it */
	struct emu_method method; /* with one algorithm and protocol, unless they are unknown */
	uint32_t group;
	uint32_t invented;    /* enum emu_invention */
	int64_t issue, start; /* issue <= start <= end */
	int64_t end, planned; /* or EMU_ABSENT */
	int64_t sent, received;
	int64_t lag, host_delay, late, stall;
	int64_t cpu;
	int64_t dictated, busy; /* the first may be EMU_ABSENT */
};

struct emu_record_update {
	int64_t time, cpu, optimizer;
};

/* A "trainemu link set" after the first operation. */
struct emu_record_change {
	int64_t time;
	char *text;
	int64_t rate_bits_per_s; /* link.rate from then on */
};

/* Something that went wrong, or was made to. */
struct emu_record_fault {
	int64_t time;
	char *text;
};

/* A call that could have held up the job's compute on the GPU. */
struct emu_record_bracket {
	struct emu_span call; /* zeros unless it was one of NCCL's */
	struct emu_span gpu;
};

struct emu_record_nccl {
	char *version; /* NULL if the job has not used it */
	bool thinning;
	char **overrides;
	size_t nr_overrides;
	int64_t messages;	  /* of the real rank */
	int64_t unexpected_sizes; /* kernels whose messages were not as long as planned */
	struct emu_span *kernels;
	size_t nr_kernels;
	struct emu_record_bracket *brackets;
	size_t nr_brackets;
};

/* One step of the real stage of a pipeline. */
struct emu_record_stage {
	int64_t stage, forward, backward;
	bool assumed;
};

/* What the scheduler counted in one span. */
struct emu_crowding {
	struct emu_span span;
	int64_t cpu;	      /* of the job and the daemon */
	int64_t queued;	      /* the longest that one of its threads waited for a processor */
	int64_t busy, stolen; /* of all the processors that the job may use */
};

struct emu_record {
	char *version, *engine, *mode, *torch; /* each may be NULL */
	bool traced; /* a real job was observed, and @config says only what the user did */
	bool spun;   /* the daemon kept a processor busy */
	char **command;
	size_t nr_arguments;
	int64_t rank, real_ranks;
	struct emu_config config; /* at the first operation */
	int64_t start, end;	  /* the end is the latest time on any line */
	int64_t realtime;	  /* the wall clock at @start, or 0 */
	int64_t cpu;		  /* the most on any line */

	struct emu_record_op *ops; /* in the order of issue */
	size_t nr_ops;
	struct emu_span *waits; /* merged */
	size_t nr_waits;
	struct emu_record_update *updates;
	size_t nr_updates;
	struct emu_record_change *changes;
	size_t nr_changes;
	struct emu_record_fault *faults; /* the first EMU_MAX_FAULTS */
	size_t nr_faults, faults_omitted;
	struct emu_record_stage *stages;
	size_t nr_stages;
	struct emu_crowding *crowdings;
	size_t nr_crowdings;
	int64_t *pids; /* of the job's processes that joined */
	size_t nr_pids;
	struct emu_notes notes;
	struct emu_record_nccl nccl;

	int64_t peak_bytes, scratch_bytes, daemon_cpu, daemon_peak_bytes;

	char *exit_reason; /* NULL if the record ends early */
	int64_t exit_status;

	size_t nr_damaged, first_damaged; /* lines that were skipped, a cut last one aside */
};

/* Returns 0, or -1 with the cause in @why. Either way @record is to be freed. */
int emu_record_read(struct emu_record *record, FILE *file, char why[EMU_WHY_MAX]);
void emu_record_free(struct emu_record *record);

const char *emu_invention_name(enum emu_invention invention);

static inline bool emu_op_finished(const struct emu_record_op *op)
{
	return op->end != EMU_ABSENT;
}

/* Of a traced job's NCCL operation, only the moment at which it was enqueued is known. */
static inline bool emu_op_timed(const struct emu_record *record, const struct emu_record_op *op)
{
	return !record->traced || op->method.library != EMU_NCCL;
}

/* Likewise, nothing tells when its GPU waited. */
static inline bool emu_record_has_waits(const struct emu_record *record)
{
	return !record->traced || !record->nccl.version;
}

#endif
