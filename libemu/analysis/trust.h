/* SPDX-License-Identifier: MIT */
/* Whether a run's step time says something about the cluster, or about this host. */
#ifndef LIBEMU_ANALYSIS_TRUST_H
#define LIBEMU_ANALYSIS_TRUST_H

#include "libemu/analysis/steps.h"

#define EMU_MIN_STEADY_STEPS 5
#define EMU_MAX_HOST_SHARE 0.01

struct emu_verdict {
	struct emu_notes warnings; /* the result is trusted unless warnings.untrusted */
	double host_ns;		   /* what the host may have added to the median step */
	bool crowd_known;	   /* that includes what other work did */
	bool crowded;	 /* which is over EMU_MAX_HOST_SHARE, and in the modelled step too */
	bool host_bound; /* the emulation added over EMU_MAX_HOST_SHARE, which the model leaves out
			  */
};

/* @steps are re-timed. Returns 0 or -ENOMEM. Either way, free verdict->warnings. */
int emu_trust_judge(const struct emu_record *record, const struct emu_steps *steps,
		    struct emu_verdict *verdict);

#endif
