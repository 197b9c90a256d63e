// SPDX-License-Identifier: MIT
/* The [at T] sections, as a sorted array of changes. */
#include "libemu/config_private.h"

#include <stdlib.h>
#include <string.h>

#include "libemu/array.h"

static bool can_change(int64_t option)
{
	static const int options[] = { EMU_OPTION_RATE,		EMU_OPTION_LATENCY,
				       EMU_OPTION_JITTER,	EMU_OPTION_LOSS,
				       EMU_OPTION_BURST,	EMU_OPTION_QUEUE,
				       EMU_OPTION_PEER_DELAY,	EMU_OPTION_PEER_RATE,
				       EMU_OPTION_PEER_LATENCY, EMU_OPTION_PEER_JITTER,
				       EMU_OPTION_PEER_LOSS };

	for (size_t i = 0; i < EMU_LENGTH(options); i++)
		if (options[i] == option)
			return true;
	return false;
}

/* At one time, a range comes after those that it lies in, and so prevails. */
static int64_t compare(const struct emu_change *a, const struct emu_change *b)
{
	return a->at_ns - b->at_ns	   ?:
		       a->first - b->first ?:
		       b->last - a->last   ?:
					     a->option - b->option;
}

int emu_config_add_change(struct emu_config *config, const struct emu_change *change,
			  char why[EMU_WHY_MAX])
{
	size_t place = 0;

	if (!can_change(change->option))
		return emu_refuse(
			why,
			"cannot change with time; rate, latency, jitter, loss, burst, queue and a peer's delay can");
	while (place < config->nr_changes && compare(&config->changes[place], change) < 0)
		place++;
	if (place == config->nr_changes || compare(&config->changes[place], change)) {
		if (config->nr_changes == EMU_MAX_CHANGES)
			return emu_refuse(why, "is one more than the %d changes that there can be",
					  EMU_MAX_CHANGES);
		if (!EMU_APPEND(config->changes, config->nr_changes, change))
			return emu_refuse(why, "cannot be kept: out of memory");
		memmove(config->changes + place + 1, config->changes + place,
			(config->nr_changes - 1 - place) * sizeof(*change));
	}
	config->changes[place] = *change;
	return 0;
}

int emu_config_advance(struct emu_config *config, int64_t time)
{
	for (size_t i = 0; i < config->nr_changes && config->changes[i].at_ns <= time; i++) {
		const struct emu_change *change = &config->changes[i];

		if (change->option < EMU_NR_GLOBAL_OPTIONS)
			*emu_option_field(config, (int)change->option) = change->value;
		else if (emu_config_lay_peers(config, change->first, change->last,
					      (int)change->option, change->value))
			return -1;
	}
	return 0;
}

const char *emu_change_spell(const struct emu_change *change, const char **value,
			     char text[EMU_UNIT_MAX])
{
	*value = emu_option_spell((int)change->option, change->value, text) ?: "auto";
	return emu_option_key((int)change->option);
}
