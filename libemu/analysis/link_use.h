/* SPDX-License-Identifier: MIT */
/* The real rank's traffic over time. The record has only each operation's sum, so that is spread
 * out. */
#ifndef LIBEMU_ANALYSIS_LINK_USE_H
#define LIBEMU_ANALYSIS_LINK_USE_H

#include "libemu/analysis/retime.h"

#define EMU_USE_BINS 200

struct emu_use_bin {
	double sent, received; /* bits a second. Of a trace, both are the bus bandwidth */
	double out, in;	       /* how much of its time the NIC was busy; 0 in a trace */
};

struct emu_link_use {
	struct emu_span span;
	struct emu_use_bin bin[EMU_USE_BINS];
};

/* @replay is NULL for a trace. */
void emu_link_use_find(struct emu_link_use *use, const struct emu_record *record,
		       const struct emu_replay *replay, struct emu_span span);

#endif
