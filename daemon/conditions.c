// SPDX-License-Identifier: MIT
#include "daemon/conditions.h"

#include <inttypes.h>

#include "daemon/recorder.h"
#include "daemon/tuner.h"
#include "libemu/array.h"

struct fate {
	uint32_t first, last;
	bool dies;
	int64_t at, length; /* of a stall, or EMU_AUTO */
	int64_t resumes;    /* 0 until an operation has met it */
};

struct conditions {
	struct daemon *daemon;
	int64_t epoch; /* 0 until the first operation */
	struct fate *fates;
	size_t nr_fates;
};

static bool add_fates(struct conditions *conditions, const struct emu_peer_config *peer)
{
	const struct fate stall = { peer->first,     peer->last,	 false,
				    peer->stalls_ns, peer->stall_for_ns, 0 };
	const struct fate death = { peer->first, peer->last, true, peer->dies_ns, EMU_AUTO, 0 };

	return (stall.at == EMU_AUTO ||
		EMU_APPEND(conditions->fates, conditions->nr_fates, &stall)) &&
	       (death.at == EMU_AUTO ||
		EMU_APPEND(conditions->fates, conditions->nr_fates, &death));
}

struct conditions *conditions_create(struct daemon *daemon)
{
	struct conditions *conditions = calloc(1, sizeof(*conditions));

	if (!conditions)
		return NULL;
	conditions->daemon = daemon;
	for (size_t i = 0; i < daemon->config.nr_peers; i++) {
		if (!add_fates(conditions, &daemon->config.peers[i])) {
			conditions_destroy(conditions);
			return NULL;
		}
	}
	return conditions;
}

/* A test of a failure that never came must not pass for one. */
static void note_unmet(const struct conditions *conditions)
{
	const struct daemon *daemon = conditions->daemon;
	const struct emu_config *config = &daemon->config;
	char text[MESSAGE_MAX];

	for (const struct fate *fate = conditions->fates;
	     fate && fate < conditions->fates + conditions->nr_fates; fate++) {
		snprintf(text, sizeof(text),
			 "peer %u was to %s, but no operation met it after that time", fate->first,
			 fate->dies ? "die" : "stall");
		if (!fate->resumes)
			record_note(daemon->recorder, text, false);
	}
	if (config->nr_changes &&
	    conditions->epoch + config->changes[config->nr_changes - 1].at_ns > now_ns())
		record_note(daemon->recorder,
			    "the job ended before the last change of the timeline", false);
}

void conditions_destroy(struct conditions *conditions)
{
	if (!conditions)
		return;
	if (conditions->epoch)
		note_unmet(conditions);
	free(conditions->fates);
	free(conditions);
}

static void put_value(struct link_change *section, const struct emu_change *change)
{
	static const char *const keys[] = LINK_KEY_NAMES;
	char text[EMU_UNIT_MAX];
	const char *value, *key = emu_change_spell(change, &value, text);

	for (int i = 0; i < LINK_KEYS; i++)
		if (!strcmp(keys[i], key))
			snprintf(section->values[i], LINK_VALUE_MAX, "%s", value);
}

/* Each [at T] section is a "trainemu link set --after T". One that is due replaces the array. */
static void start_timeline(struct daemon *daemon)
{
	for (size_t i = 0; i < daemon->config.nr_changes;) {
		const struct emu_change *changes = daemon->config.changes, head = changes[i];
		struct link_change section = {
			head.first <= head.last, head.first, head.last, head.at_ns, {}
		};

		while (i < daemon->config.nr_changes && changes[i].at_ns == head.at_ns &&
		       changes[i].first == head.first && changes[i].last == head.last)
			put_value(&section, &changes[i++]);
		if (!tuner_change(daemon->tuner, &section, stderr)) {
			daemon_abort(daemon, "cannot make the change at %.3f s", head.at_ns / 1e9);
			return;
		}
	}
}

/* Returns the global rank of one that takes part, or -1. */
static int64_t find_victim(const struct fate *fate, const struct group *group,
			   const struct emu_op *op)
{
	for (uint32_t rank = 0; rank < op->ranks; rank++) {
		uint32_t member = group->members[rank];

		if (emu_op_meets(op, rank) && member >= fate->first && member <= fate->last &&
		    !seat_of(group->seat->daemon, member))
			return member;
	}
	return -1;
}

static void strike(struct conditions *conditions, struct fate *fate, int64_t victim, int64_t time)
{
	char text[MESSAGE_MAX], length[EMU_UNIT_MAX] = "ever";

	fate->resumes = time + (fate->length == EMU_AUTO ? EMU_YEAR_NS : fate->length);
	if (fate->length != EMU_AUTO)
		emu_format_time(fate->length, length);
	snprintf(text, sizeof(text),
		 "peer %" PRId64 " %s%s, as configured, %.1f s after the first operation", victim,
		 fate->dies ? "died" : "stalled for ", fate->dies ? "" : length,
		 (time - conditions->epoch) / 1e9);
	say("%s", text);
	record_note(conditions->daemon->recorder, text, false);
	record_fault(conditions->daemon->recorder, time, text);
}

/* A job that is restarted finds the peer restarted too. */
static int64_t meet_fate(struct conditions *conditions, struct fate *fate, struct group *group,
			 const struct emu_op *op, int64_t time)
{
	int64_t due = conditions->epoch + fate->at, victim;

	if (time < due || (fate->resumes && time >= fate->resumes) ||
	    groups_oldest(group->seat)->announced > due)
		return 0;
	victim = find_victim(fate, group, op);
	if (victim < 0)
		return 0;
	if (!fate->resumes)
		strike(conditions, fate, victim, time);
	group->doomed |= fate->dies;
	return fate->resumes;
}

int64_t conditions_arrive(struct group *group, const struct emu_op *op, int64_t time)
{
	struct daemon *daemon = group->seat->daemon;
	struct conditions *conditions = daemon->conditions;
	int64_t arrival;

	if (!conditions->epoch) {
		conditions->epoch = time;
		start_timeline(daemon);
	}
	arrival = emu_stragglers_arrive(&group->seat->stragglers, &daemon->config, op,
					group->members, time);
	for (size_t i = 0; i < conditions->nr_fates; i++)
		arrival = emu_max(arrival,
				  meet_fate(conditions, &conditions->fates[i], group, op, time));
	return arrival;
}

/* Gloo would not notice a reset in the middle of a message, and wait for its time limit. */
void conditions_check(struct conditions *conditions)
{
	struct groups *groups = conditions->daemon->groups;

	emu_list_for_each(struct group, group, &groups->list, node)
		if (group->doomed && !group->severed && !group->moving)
			groups_sever(groups, group);
}
