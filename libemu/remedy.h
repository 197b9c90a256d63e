/* SPDX-License-Identifier: MIT */
/* What would shorten a step, and what that says of its bottleneck. */
#ifndef LIBEMU_REMEDY_H
#define LIBEMU_REMEDY_H

#include "libemu/config.h"

#define EMU_SLIGHT_WAITING 0.05 /* of a step */

enum emu_remedy {
	EMU_REMEDY_BANDWIDTH,	   /* twice that of every link between nodes */
	EMU_REMEDY_LATENCY,	   /* half of theirs */
	EMU_REMEDY_NODE_BANDWIDTH, /* twice that inside a node */
	EMU_LINK_REMEDIES,
	EMU_REMEDY_OVERLAP = EMU_LINK_REMEDIES, /* compute hides all the communication it can */
	EMU_REMEDY_PUNCTUALITY,			/* no peer is late */
	EMU_REMEDY_NO_BUBBLE,			/* the same, in a pipeline */
	EMU_REMEDIES,
};

enum emu_limit {
	EMU_LIMIT_UNKNOWN, /* the links cannot be modelled */
	EMU_LIMIT_COMPUTE,
	EMU_LIMIT_BANDWIDTH,
	EMU_LIMIT_LATENCY,
	EMU_LIMIT_NODE_BANDWIDTH,
	EMU_LIMIT_PEERS,
	EMU_LIMIT_BUBBLE,
	EMU_LIMIT_OVERHEAD, /* no link explains the waiting */
	EMU_LIMITS,
};

/* Times are nanoseconds. */
struct emu_estimates {
	double step;		   /* what they start from; 0 if there are none */
	double waiting, hidden;	   /* its time in waits; its communication outside them */
	double with[EMU_REMEDIES]; /* 0 where one does not apply */
};

extern const char *const emu_remedy_names[EMU_REMEDIES];
extern const char *const emu_limit_names[EMU_LIMITS];

static inline bool emu_remedy_applies(const struct emu_config *config, enum emu_remedy remedy)
{
	return remedy != EMU_REMEDY_NODE_BANDWIDTH || config->ranks_per_node > 1;
}

/* As emu_config_copy(), with one of the remedies before EMU_LINK_REMEDIES, or with punctuality. */
int emu_config_remedied(struct emu_config *copy, const struct emu_config *config,
			enum emu_remedy remedy);

/* What explains most of the waiting, be that long or short. */
enum emu_limit emu_waiting_limit(const struct emu_estimates *estimates);
/* The same, unless compute takes longer than communication. */
enum emu_limit emu_step_limit(const struct emu_estimates *estimates);

#endif
