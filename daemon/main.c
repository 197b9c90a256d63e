// SPDX-License-Identifier: MIT
/* trainemud plays the peers of one cluster. "trainemu run" or "up" starts it, in its folder. */
#include <signal.h>
#include <unistd.h>

#include "daemon/conditions.h"
#include "daemon/engine/engine.h"
#include "daemon/lookout.h"
#include "daemon/process.h"
#include "daemon/recorder.h"
#include "daemon/run.h"
#include "daemon/seat.h"
#include "daemon/steering.h"
#include "daemon/step_limit.h"
#include "daemon/store/store.h"
#include "daemon/tuner.h"
#include "daemon/watchdog.h"
#include "libemu/fabric.h"
#include "libemu/loaded.h"

static void control_closed(struct watch *watch, uint32_t events)
{
	(void)events;
	emu_container_of(watch, struct daemon, control)->loop.done = true;
}

/* These say why they fail, and return -EINVAL if the user's orders are to blame. */
static int cannot_run(int err)
{
	say("the daemon cannot run: %s", explain_error(err));
	return -EIO;
}

static int create_steering(struct daemon *daemon)
{
	struct cluster_access *access = &daemon->access;

	snprintf(access->name, sizeof(access->name), "%s", daemon->orders.name);
	if (access->name[0])
		daemon->steering = steering_create(daemon);
	if (access->name[0] && !daemon->steering && errno == EADDRINUSE && daemon->orders.lasting) {
		say("a cluster is up already as " ENV_SOCKET "=%s; take it down, or set that "
		    "variable to another name",
		    access->name);
		return -EINVAL;
	}
	for (int number = getpid(); !daemon->steering; number++) {
		snprintf(access->name, sizeof(access->name), "%d", number);
		daemon->steering = steering_create(daemon);
		if (!daemon->steering && errno != EADDRINUSE)
			return cannot_run(-errno);
	}
	return 0;
}

static int create_engine(struct daemon *daemon)
{
	struct emu_link_settings link = emu_fabric_live_link(&daemon->config);
	char why[EMU_WHY_MAX];
	int err;

	if (!daemon->orders.kernel) {
		err = user_engine_create(&daemon->loop, &link, &daemon->engine);
		if (err)
			return cannot_run(err);
		daemon->engine->spins = daemon->orders.spin;
		return 0;
	}
	err = kernel_engine_create(&daemon->loop, &daemon->config, daemon->orders.prefix,
				   &daemon->engine, why);
	if (err)
		say("%s", why);
	return err;
}

static void stop_unrecorded(void *context)
{
	struct daemon *daemon = context;

	/* A lasting cluster's log is on the same disk, so its job must be told. */
	if (daemon->stopping)
		say("cannot write the record: %s", strerror(errno));
	else
		daemon_abort(daemon, "cannot write the record: %s", strerror(errno));
}

/* Each part may use those before it. */
static int create_parts(struct daemon *daemon)
{
	struct cluster_access *access = &daemon->access;
	int err = loop_init(&daemon->loop) ?: loop_add(&daemon->loop, &daemon->control);

	if (!err && !(daemon->lookout = lookout_create(daemon)))
		err = -errno;
	daemon->routes = routes_create();
	err = err ?: daemon->routes ? daemon_model_link(daemon) : -ENOMEM;
	err = err ? cannot_run(err) : create_steering(daemon) ?: create_engine(daemon);
	if (err)
		return err;
	runs_init(daemon);
	access->rank = daemon->rank;
	access->real_ranks = (uint32_t)daemon->orders.real_ranks;
	access->ranks_per_node = (uint32_t)daemon->config.ranks_per_node;
	access->world = (uint32_t)daemon->config.world;
	snprintf(access->interface, sizeof(access->interface), "%s",
		 daemon->engine->site.interface);
	if (!(daemon->recorder = recorder_open(RECORD_FILE, stop_unrecorded, daemon)) ||
	    !(daemon->step_limit = step_limit_create(daemon, daemon->orders.steps)) ||
	    !(daemon->plans = plans_create(daemon->engine)) || !seats_create(daemon) ||
	    !(daemon->groups = groups_create(daemon)) ||
	    !(daemon->store = store_create(daemon, &access->store_port)) ||
	    !(daemon->processes =
		      processes_create(daemon, access->announce, sizeof(access->announce))) ||
	    !(daemon->tuner = tuner_create(daemon)) ||
	    !(daemon->conditions = conditions_create(daemon)) ||
	    !(daemon->watchdog = watchdog_create(daemon, daemon->orders.patience_ns)))
		return cannot_run(-errno);
	return 0;
}

/* Returns whether the record is complete. */
static bool destroy_parts(struct daemon *daemon)
{
	watchdog_destroy(daemon->watchdog);
	tuner_destroy(daemon->tuner);
	processes_destroy(daemon->processes);
	daemon->processes = NULL;
	store_destroy(daemon->store);
	groups_destroy(daemon->groups);
	seats_destroy(daemon);
	conditions_destroy(daemon->conditions);
	plans_destroy(daemon->plans);
	free(daemon->routes);
	step_limit_destroy(daemon->step_limit);
	if (daemon->engine)
		daemon->engine->ops->destroy(daemon->engine);
	steering_destroy(daemon->steering);
	lookout_destroy(daemon->lookout);
	return recorder_close(daemon->recorder);
}

static bool serve(struct daemon *daemon)
{
	int err = create_parts(daemon);

	if (err) {
		daemon_stop(daemon, err == -EINVAL ? CONTROL_REFUSED : CONTROL_FAILED);
	} else {
		if (daemon->orders.detached)
			speak_to_log(LOG_FILE);
		daemon_send(daemon, &(struct control_message){ CONTROL_READY, daemon->access });
		err = loop_run(&daemon->loop);
		if (err)
			cannot_run(err);
	}
	return destroy_parts(daemon) && !err;
}

static const char help[] =
	"Usage: trainemud --help | --version\n"
	"Play the peers of one cluster, and the network between them.\n"
	"\n"
	"  --version                print the version\n"
	"  -h, --help               print this help\n"
	"\n"
	"It is not started by hand: \"trainemu run\" and \"trainemu up\" start it, and give it its orders.\n"
	"\n"
	"Example:\n"
	"  trainemu up --world 64 --rate 10gbit\n";

static int print(const char *text)
{
	return fputs(text, stdout) == EOF || fflush(stdout);
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .control = { STDIN_FILENO, EPOLLIN, control_closed } };
	bool failed;

	if (argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
		return print(help);
	if (argc > 1 && !strcmp(argv[1], "--version"))
		return print("trainemud " TRAINEMU_VERSION "\n");
	if (argc > 1 || recv(STDIN_FILENO, &daemon.orders, sizeof(daemon.orders), MSG_TRUNC) !=
				sizeof(daemon.orders)) {
		fprintf(stderr, "%s is started by \"trainemu run\" or \"trainemu up\".\n", argv[0]);
		return 2;
	}
	use_files_as_owner(&daemon.orders);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	daemon.rank = (uint32_t)daemon.orders.rank;
	emu_config_init(&daemon.config);
	failed = emu_config_read(&daemon.config, CONFIG_FILE, stderr) ||
		 emu_config_check(&daemon.config, stderr) ||
		 emu_config_load(&daemon.config, stderr) || !serve(&daemon);
	emu_config_free(&daemon.config);
	return failed;
}
