/* SPDX-License-Identifier: MIT */
/* What nccl-tests prints, from its first release on, as it is pasted from a terminal or an issue.
 */
#ifndef LIBEMU_CALIBRATE_LOGS_H
#define LIBEMU_CALIBRATE_LOGS_H

#include "libemu/config.h"
#include "libemu/op.h"

struct emu_measurement {
	uint64_t bytes;
	double ns;
};

/* One run of one of its programs. */
struct emu_log {
	enum emu_op_kind kind; /* EMU_OP_KINDS if it is not named */
	uint32_t ranks, nodes; /* 0 if it lists none */
	int transport;	       /* enum emu_transport if NCCL has logged that, or else EMU_AUTO */
	struct emu_measurement *rows;
	size_t nr_rows;

	/* What tells the operation, where it is not named. */
	double bus_factor, best_rate;
	bool reduces, rooted;
	bool guessed;
};

struct emu_logs {
	struct emu_log *logs;
	size_t count;
};

/* Adds those in @text, which it cuts up. Returns 0, or -1 with the cause in @why. */
int emu_logs_parse(struct emu_logs *logs, char *text, char why[EMU_WHY_MAX]);
void emu_logs_free(struct emu_logs *logs);

/* Fills in its ranks from @config, and its kind, where it does not tell them. Returns as above. */
int emu_log_complete(struct emu_log *log, const struct emu_config *config, char why[EMU_WHY_MAX]);

#endif
