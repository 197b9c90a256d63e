/* SPDX-License-Identifier: MIT */
/* What each remedy would make of a predicted step, with the same strategy. */
#ifndef LIBEMU_PREDICT_REMEDIES_H
#define LIBEMU_PREDICT_REMEDIES_H

#include "libemu/predict/layout.h"
#include "libemu/remedy.h"

/* @step and @activities are the mean device's, in seconds. Returns 0 or a negative errno. */
int emu_predict_remedies(const struct emu_predictor *predictor, double step,
			 const double activities[EMU_ACTIVITIES], const struct emu_events *events,
			 struct emu_estimates *estimates);

#endif
