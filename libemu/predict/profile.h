/* SPDX-License-Identifier: MIT */
/*
 * Compute times from a record of the user's own job. The model says what the recorded rank had to
 * do, and the record how long that took. Their ratio then carries over to other strategies.
 */
#ifndef LIBEMU_PREDICT_PROFILE_H
#define LIBEMU_PREDICT_PROFILE_H

#include "libemu/analysis/analysis.h"
#include "libemu/predict/compute.h"

#define EMU_MAX_PROFILES 16

struct emu_profile {
	struct emu_strategy strategy;
	int64_t layers;
	enum emu_library library;
	double bucket;	/* the largest of its gradients', or 0 if that cannot be told */
	double traffic; /* the bytes of its operations, over the model's */
	double paces[EMU_PASSES], update_pace; /* measured times over modelled ones */
	bool by_step; /* the record has no waits, so its whole step was matched */
};

struct emu_profiles {
	struct emu_profile list[EMU_MAX_PROFILES];
	size_t count;
};

/*
 * @job has the recorded model and cluster, and @strategy is complete. Returns 0, or -1 with the
 * cause in @why.
 */
int emu_profile_measure(struct emu_profile *profile, const struct emu_record *record,
			const struct emu_analysis *analysis, const struct emu_job *job,
			const struct emu_strategy *strategy, char why[EMU_WHY_MAX]);

/* Whether both give a layer the same events. */
bool emu_same_events(const struct emu_strategy *a, const struct emu_strategy *b);

/* The one whose events are the most like @strategy's. */
const struct emu_profile *emu_profile_for(const struct emu_profiles *profiles,
					  const struct emu_strategy *strategy);

#endif
