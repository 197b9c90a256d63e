// SPDX-License-Identifier: MIT
#include "libemu/predict/remedies.h"

#include <math.h>

static int predict_on(const struct emu_predictor *first, const struct emu_config *cluster,
		      double *step)
{
	struct emu_job job = *first->job;
	struct emu_predictor *predictor;
	struct emu_layout layout;
	int err;

	job.cluster = cluster;
	predictor = emu_predictor_create(&job);
	if (!predictor)
		return -ENOMEM;
	emu_predictor_load(predictor, &job, &first->strategy, NULL);
	emu_predictor_estimate(predictor);
	err = emu_lay_out(predictor, &layout);
	*step = layout.step;
	emu_layout_free(&layout);
	emu_predictor_destroy(predictor);
	return err;
}

static int try_remedy(const struct emu_predictor *predictor, enum emu_remedy remedy,
		      struct emu_estimates *estimates)
{
	struct emu_config cluster;
	double step = 0;
	int err = emu_config_remedied(&cluster, predictor->job->cluster, remedy) ?
			  -ENOMEM :
			  predict_on(predictor, &cluster, &step);

	emu_config_free(&cluster);
	estimates->with[remedy] = fmin(1e9 * step, estimates->step);
	return err;
}

static double communication_of(const struct emu_predictor *predictor,
			       const struct emu_events *events)
{
	double time = 0;

	for (size_t i = 0; i < events->count; i++)
		if (events->list[i].ranks)
			time += events->list[i].time * events->list[i].count;
	return time / predictor->strategy.pp;
}

/* A pipeline's bubble is so many passes, and shrinks with them. */
static double without_exposed(const struct emu_predictor *predictor,
			      const double activities[EMU_ACTIVITIES])
{
	const struct emu_pass *passes = emu_predictor_stage(predictor, 0)->passes;
	double whole = passes[EMU_FORWARD].total + passes[EMU_BACKWARD].total;
	double compute = passes[EMU_FORWARD].activities[EMU_ACTIVITY_COMPUTE] +
			 passes[EMU_BACKWARD].activities[EMU_ACTIVITY_COMPUTE];

	return activities[EMU_ACTIVITY_COMPUTE] + activities[EMU_ACTIVITY_UPDATE] +
	       activities[EMU_ACTIVITY_IDLE] *
		       (predictor->strategy.pp > 1 && whole ? compute / whole : 1);
}

int emu_predict_remedies(const struct emu_predictor *predictor, double step,
			 const double activities[EMU_ACTIVITIES], const struct emu_events *events,
			 struct emu_estimates *estimates)
{
	double exposed = emu_exposed_in(activities), idle = activities[EMU_ACTIVITY_IDLE];
	double communication = communication_of(predictor, events), late = 0;
	const struct emu_network *network = &predictor->network;
	int err = 0;

	*estimates = (struct emu_estimates){ 1e9 * step, 1e9 * (exposed + idle),
					     .hidden = 1e9 * fmax(communication - exposed, 0) };
	for (enum emu_remedy remedy = 0; !err && remedy < EMU_LINK_REMEDIES; remedy++)
		if (emu_remedy_applies(predictor->job->cluster, remedy))
			err = try_remedy(predictor, remedy, estimates);
	if (!err && (network->delay_s || network->step_delay_s)) {
		err = try_remedy(predictor, EMU_REMEDY_PUNCTUALITY, estimates);
		/* Random delays count as idle time, but a late peer as communication. */
		late = step - estimates->with[EMU_REMEDY_PUNCTUALITY] / 1e9 - network->step_delay_s;
	}
	estimates->with[EMU_REMEDY_OVERLAP] =
		1e9 *
		fmin(fmax(without_exposed(predictor, activities) + fmax(late, 0), communication),
		     step);
	if (idle > 0 && predictor->strategy.pp > 1)
		estimates->with[EMU_REMEDY_NO_BUBBLE] = 1e9 * (step - idle);
	return err;
}
