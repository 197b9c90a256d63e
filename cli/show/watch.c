// SPDX-License-Identifier: MIT
#include "cli/show/watch.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/report/text.h"
#include "cli/show/screen.h"
#include "cli/steer.h"
#include "cli/terminal.h"

#define SECOND_NS 1000000000

enum view {
	VIEW_JSON,
	VIEW_PLAIN,
	VIEW_SCREEN,
};

struct watch {
	enum view view;
	int64_t start, interval_ns;
	struct json_object *status;
	struct json_object *earlier; /* what the rates are measured from */
};

static void add_real(struct json_object *object, const char *key, double value, bool known)
{
	char text[32];

	snprintf(text, sizeof(text), "%.9g", value);
	json_object_object_add(object, key, known ? json_object_new_double_s(value, text) : NULL);
}

static double growth(const struct watch *watch, const char *key)
{
	return number_in(watch->status, key) - number_in(watch->earlier, key);
}

/* The daemon's totals are those of all real ranks. */
static struct json_object *measure_rates(const struct watch *watch)
{
	double seconds = growth(watch, "time_s"),
	       link = number_in(watch->status, "link_bits_per_s");
	double share = 1 / seconds / number_in(watch->status, "real_ranks");
	double sent = 8 * growth(watch, "sent_bytes") * share;
	double received = 8 * growth(watch, "received_bytes") * share;
	struct json_object *rates = must(json_object_new_object());

	add_real(rates, "interval_s", seconds, true);
	add_real(rates, "operations_per_s", growth(watch, "finished") * share, true);
	add_real(rates, "steps_per_s", growth(watch, "steps") / seconds,
		 member_of(watch->status, "steps"));
	add_real(rates, "sent_bits_per_s", sent, true);
	add_real(rates, "received_bits_per_s", received, true);
	add_real(rates, "link_use", fmax(sent, received) / link, link > 0);
	return rates;
}

static void add_rates(struct watch *watch)
{
	struct json_object *status = watch->status;
	double time_s = (now_ns() - watch->start) / 1e9;

	add_real(status, "time_s", time_s, true);
	json_object_object_add(status, "rates", watch->earlier ? measure_rates(watch) : NULL);
	/* A long operation's bytes count when it ends, but belong to all the frames that it took.
	 */
	if (watch->earlier && !growth(watch, "finished") &&
	    length_of(member_of(status, "operations")))
		return;
	json_object_put(watch->earlier);
	watch->earlier = json_object_get(status);
}

/* False if nobody reads it any more. */
static bool present(const struct watch *watch)
{
	char *text;
	size_t size;
	FILE *out;

	if (watch->view == VIEW_JSON) {
		puts(json_object_to_json_string_ext(watch->status, JSON_C_TO_STRING_NOSLASHESCAPE));
	} else if (watch->view == VIEW_PLAIN) {
		status_print(stdout, watch->status);
		putchar('\n');
	} else {
		out = must(open_memstream(&text, &size));
		status_print(out, watch->status);
		screen_draw(close_text(out, &text));
		free(text);
	}
	return !fflush(stdout) && !ferror(stdout);
}

static void rest(const struct watch *watch)
{
	int64_t due = now_ns() + watch->interval_ns;
	const struct timespec until = { due / SECOND_NS, due % SECOND_NS };

	do {
		while (screen_is_stale())
			present(watch);
	} while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR);
}

/* Returns 0 or a negative errno, which is -ECONNREFUSED when the cluster has ended. */
static int refresh(struct watch *watch)
{
	const char *name = json_object_get_string(member_of(watch->status, "socket"));
	struct steer_request request = { .type = STEER_SHOW };
	struct json_object *status;
	struct steer_reply reply;
	int fd, err = steer_ask(name, &request, &reply, &fd);

	/* It has answered before, so it has hung up on its way out. */
	if (err)
		return err == -EACCES ? -ECONNREFUSED : err;
	status = status_read(fd);
	if (!status)
		return -EBADMSG;
	/* Another may have taken its name since. */
	if (number_in(status, "pid") != number_in(watch->status, "pid")) {
		json_object_put(status);
		return -ECONNREFUSED;
	}
	json_object_put(watch->status);
	watch->status = status;
	return 0;
}

static int follow(struct watch *watch)
{
	int err = 0;

	while (!err) {
		add_rates(watch);
		if (!present(watch))
			break;
		rest(watch);
		err = refresh(watch);
	}
	return err;
}

int show_watch(struct json_object *status, int64_t interval_ns, bool json)
{
	struct watch watch = { is_terminal(stdout) ? VIEW_SCREEN : VIEW_PLAIN, now_ns(),
			       interval_ns, status, NULL };
	int err;

	if (json)
		watch.view = VIEW_JSON;
	if (watch.view == VIEW_SCREEN)
		screen_enter();
	err = follow(&watch);
	if (watch.view == VIEW_SCREEN) {
		screen_leave();
		status_print(stdout, watch.status);
		fflush(stdout);
	}
	if (err == -ECONNREFUSED)
		say("the cluster has ended");
	else if (err)
		say("the cluster does not answer: %s", strerror(-err));
	json_object_put(watch.status);
	json_object_put(watch.earlier);
	return err && err != -ECONNREFUSED ? EXIT_TRAINEMU : 0;
}
