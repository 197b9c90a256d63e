// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "libemu/core/window.h"

#define MIN_TIMEOUT_NS 200000000
#define MAX_WAIT_NS ((int64_t)1 << 52) /* 52 days, and more than any round trip */

static void begin_round(struct emu_window *window, const struct emu_window_model *model,
			int64_t time)
{
	int64_t timeout = MIN_TIMEOUT_NS + model->round_trip;

	if (!window->segments)
		window->segments = model->first;
	window->segments = emu_min(emu_max(window->segments, 2 * window->used), model->most);
	for (int64_t idle = time - window->active;
	     idle > timeout && window->segments > model->first; idle -= timeout)
		window->segments = emu_max(window->segments / 2, model->first);
	window->round = time;
	window->used = 0;
}

int64_t emu_window_admit(struct emu_window *window, const struct emu_window_model *model,
			 int64_t segments, int64_t time)
{
	if (!model->round_trip)
		return time;
	if (!window->segments || time >= window->round + model->round_trip)
		begin_round(window, model, time);
	window->used += segments;
	while (window->used > window->segments && window->segments < model->full) {
		/* Rounds are alike once it has stopped growing, and there may be billions. */
		int64_t rounds =
			window->segments == model->most ? (window->used - 1) / window->segments : 1;

		window->used -= rounds * window->segments;
		window->round +=
			emu_min(rounds, MAX_WAIT_NS / model->round_trip) * model->round_trip;
		window->segments = emu_min(2 * window->segments, model->most);
	}
	window->active = emu_max(time, window->round);
	return window->active;
}
