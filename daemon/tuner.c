// SPDX-License-Identifier: MIT
#include "daemon/tuner.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <sys/timerfd.h>

#include "daemon/engine/engine.h"
#include "daemon/recorder.h"
#include "libemu/fabric.h"

#define MAX_PENDING 4096
#define SECTION_MAX 48
#define TEXT_MAX (SECTION_MAX + LINK_KEYS * (LINK_VALUE_MAX + 16))

static const char *const key_names[] = LINK_KEY_NAMES;

struct pending {
	struct emu_list node;
	int64_t at;
	struct link_change change;
};

struct tuner {
	struct daemon *daemon;
	struct watch timer;
	struct emu_list pending; /* earliest first */
	uint32_t nr_pending;
};

static const char *section_of(const struct link_change *change, char section[SECTION_MAX])
{
	if (!change->of_peers)
		return "link";
	if (change->first == change->last)
		snprintf(section, SECTION_MAX, "peer %" PRId64, change->first);
	else
		snprintf(section, SECTION_MAX, "peer %" PRId64 "-%" PRId64, change->first,
			 change->last);
	return section;
}

static const char *text_of(const struct link_change *change, char text[TEXT_MAX])
{
	char section[SECTION_MAX];
	int length = snprintf(text, TEXT_MAX, "%s", section_of(change, section));

	for (int key = 0; key < LINK_KEYS; key++)
		if (change->values[key][0])
			length += snprintf(text + length, TEXT_MAX - length, " %s %s",
					   key_names[key], change->values[key]);
	return text;
}

/* Makes @changed, which is to be freed either way. Returns the number of errors. */
static int lay_over(const struct emu_config *config, const struct link_change *change,
		    struct emu_config *changed, FILE *errors)
{
	char section[SECTION_MAX];
	int count = 0;

	if (emu_config_copy(changed, config)) {
		fputs("out of memory\n", errors);
		return 1;
	}
	for (int key = 0; key < LINK_KEYS; key++)
		if (change->values[key][0])
			count += emu_config_set(changed, section_of(change, section),
						key_names[key], change->values[key], NULL, errors);
	return count;
}

static void apply(struct daemon *daemon, const struct link_change *change)
{
	struct engine *engine = daemon->engine;
	struct emu_link_settings link;
	struct emu_config changed;
	char text[TEXT_MAX];
	int err;

	if (lay_over(&daemon->config, change, &changed, stderr)) {
		emu_config_free(&changed);
		daemon_abort(daemon, "cannot change the link");
		return;
	}
	emu_config_free(&daemon->config);
	daemon->config = changed;
	link = emu_fabric_live_link(&changed);
	err = engine->ops->tune(engine, &link) ?: daemon_model_link(daemon);
	if (err)
		daemon_abort(daemon, "cannot change the link: %s", daemon_explain(daemon, err));
	record_link(daemon->recorder, now_ns(), text_of(change, text), &daemon->config);
}

static void apply_due(struct tuner *tuner, int64_t now)
{
	struct itimerspec next = {};

	emu_list_for_each(struct pending, pending, &tuner->pending, node) {
		if (pending->at > now) {
			next.it_value =
				(struct timespec){ pending->at / NS_PER_S, pending->at % NS_PER_S };
			break;
		}
		apply(tuner->daemon, &pending->change);
		emu_list_remove(&pending->node);
		tuner->nr_pending--;
		free(pending);
	}
	timerfd_settime(tuner->timer.fd, TFD_TIMER_ABSTIME, &next, NULL);
}

static void timer_fired(struct watch *timer, uint32_t events)
{
	(void)events;
	apply_due(emu_container_of(timer, struct tuner, timer), now_ns());
}

static void postpone(struct tuner *tuner, struct pending *pending)
{
	struct emu_list *later = &tuner->pending;

	while (later->prev != &tuner->pending &&
	       emu_container_of(later->prev, struct pending, node)->at > pending->at)
		later = later->prev;
	emu_list_append(later, &pending->node);
	tuner->nr_pending++;
}

static bool admit(const struct tuner *tuner, const struct link_change *change, FILE *errors)
{
	int64_t world = tuner->daemon->config.world;

	if (change->of_peers &&
	    (change->first < 0 || change->first > change->last || change->last >= world))
		fprintf(errors, "--peer: the cluster's ranks are 0 to %" PRId64 "\n", world - 1);
	else if (change->after_ns < 0 || change->after_ns > EMU_YEAR_NS)
		fputs("--after: that is more than a year\n", errors);
	else if (tuner->nr_pending == MAX_PENDING)
		fprintf(errors, "%d changes are waiting for their time already\n", MAX_PENDING);
	else if (!link_change_keys(change))
		fputs("there is nothing to change\n", errors);
	else
		return true;
	return false;
}

/* The NIC is told ahead, so that it changes on time however busy this process is. */
static bool push(struct daemon *daemon, const struct link_change *change, int64_t at, FILE *errors)
{
	struct engine *engine = daemon->engine;
	struct emu_config changed;
	int err = lay_over(&daemon->config, change, &changed, errors);

	if (!err && engine->ops->shape && (err = engine->ops->shape(engine, change, &changed, at)))
		fprintf(errors, "the virtual NIC refuses: %s\n", daemon_explain(daemon, err));
	emu_config_free(&changed);
	return !err;
}

bool tuner_change(struct tuner *tuner, const struct link_change *change, FILE *errors)
{
	struct pending *pending = admit(tuner, change, errors) ? malloc(sizeof(*pending)) : NULL;
	int64_t now = now_ns();

	if (!pending || !push(tuner->daemon, change, now + change->after_ns, errors)) {
		free(pending);
		return false;
	}
	*pending = (struct pending){ .at = now + change->after_ns, .change = *change };
	postpone(tuner, pending);
	apply_due(tuner, now);
	return true;
}

struct json_object *tuner_describe(const struct tuner *tuner)
{
	struct json_object *list = json_object_new_array();
	char text[TEXT_MAX];

	emu_list_for_each(const struct pending, pending, &tuner->pending, node) {
		struct json_object *item = json_object_new_object();

		json_object_object_add(item, "in_s",
				       json_object_new_double((pending->at - now_ns()) / 1e9));
		json_object_object_add(item, "change",
				       json_object_new_string(text_of(&pending->change, text)));
		json_object_array_add(list, item);
	}
	return list;
}

struct tuner *tuner_create(struct daemon *daemon)
{
	struct tuner *tuner = calloc(1, sizeof(*tuner));

	if (!tuner)
		return NULL;
	tuner->daemon = daemon;
	tuner->timer = (struct watch){ timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), EPOLLIN,
				       timer_fired };
	emu_list_init(&tuner->pending);
	if (tuner->timer.fd < 0 || loop_add(&daemon->loop, &tuner->timer)) {
		tuner_destroy(tuner);
		return NULL;
	}
	return tuner;
}

void tuner_destroy(struct tuner *tuner)
{
	if (!tuner)
		return;
	emu_list_for_each(struct pending, pending, &tuner->pending, node)
		free(pending);
	loop_close(&tuner->daemon->loop, &tuner->timer);
	free(tuner);
}
