/* SPDX-License-Identifier: MIT */
/* Finds the rates and latencies with which the model comes closest to measured collectives. */
#ifndef LIBEMU_CALIBRATE_FIT_H
#define LIBEMU_CALIBRATE_FIT_H

#include "libemu/calibrate/logs.h"

/* Rows from this size on count fully, since training has few smaller ones. */
#define EMU_LARGE_BYTES (1 << 20)

/* The model's time for a row over the measured one, less 1; NAN if it has none. */
double emu_fit_error(const struct emu_config *config, const struct emu_log *log,
		     const struct emu_measurement *row);

/*
 * Fits [node] to the logs of one node, and [link] to the others. What @config has been given stays,
 * but for the latencies; a given rate stays as the nominal one, and its efficiency is fitted.
 * Returns whether it had to guess the transport.
 */
bool emu_fit(struct emu_config *config, const struct emu_logs *logs);

#endif
