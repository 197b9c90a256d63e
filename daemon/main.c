// SPDX-License-Identifier: MIT
/* trainemud plays the peers of one run. "trainemu run" starts it, in the folder of that run. */
#include <signal.h>
#include <unistd.h>

#include "daemon/engine/engine.h"
#include "daemon/gloo/operation.h"
#include "daemon/process.h"
#include "daemon/recorder.h"
#include "daemon/step_limit.h"
#include "daemon/store/store.h"
#include "daemon/watchdog.h"
#include "libemu/fabric.h"
#include "libemu/units.h"

struct arguments {
	int64_t rank, steps, patience;
};

static bool parse_arguments(int argc, char **argv, struct arguments *arguments)
{
	char why[EMU_WHY_MAX];

	return argc == 4 && !emu_parse_count(argv[1], &arguments->rank, why) &&
	       !emu_parse_count(argv[2], &arguments->steps, why) &&
	       !emu_parse_time(argv[3], &arguments->patience, why);
}

static void control_closed(struct watch *watch, uint32_t events)
{
	(void)events;
	emu_container_of(watch, struct daemon, control)->loop.done = true;
}

/* Each part may use those before it. */
static int create_parts(struct daemon *daemon, const struct arguments *arguments,
			struct control_message *ready)
{
	struct emu_link_settings link = emu_fabric_link(&daemon->config);
	int err = loop_init(&daemon->loop);

	if (!err)
		err = loop_add(&daemon->loop, &daemon->control);
	if (!err)
		err = user_engine_create(&daemon->loop, &link, &daemon->engine);
	if (err)
		return err;
	if (!(daemon->recorder = recorder_open(daemon, RECORD_FILE)) ||
	    !(daemon->step_limit = step_limit_create(daemon, arguments->steps)) ||
	    !(daemon->operations = operations_create(daemon)) ||
	    !(daemon->groups = groups_create(daemon)) ||
	    !(daemon->store = store_create(daemon, &ready->store_port)) ||
	    !(daemon->processes =
		      processes_create(daemon, ready->announce, sizeof(ready->announce))) ||
	    !(daemon->watchdog = watchdog_create(daemon, arguments->patience)))
		return -errno;
	return 0;
}

/* Returns whether the record is complete. */
static bool destroy_parts(struct daemon *daemon)
{
	watchdog_destroy(daemon->watchdog);
	processes_destroy(daemon->processes);
	store_destroy(daemon->store);
	groups_destroy(daemon->groups);
	operations_destroy(daemon->operations);
	step_limit_destroy(daemon->step_limit);
	if (daemon->engine)
		daemon->engine->ops->destroy(daemon->engine);
	return recorder_close(daemon->recorder);
}

static int serve(struct daemon *daemon, const struct arguments *arguments)
{
	struct control_message ready = { .type = CONTROL_READY };
	int err = create_parts(daemon, arguments, &ready);

	if (!err) {
		daemon_send(daemon, &ready);
		err = loop_run(&daemon->loop);
	}
	if (err)
		say("the daemon cannot run: %s", explain_error(err));
	return destroy_parts(daemon) ? err : -EIO;
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .control = { STDIN_FILENO, EPOLLIN, control_closed } };
	struct arguments arguments;
	bool failed;

	if (!parse_arguments(argc, argv, &arguments)) {
		fputs("Usage: trainemud RANK STEPS PATIENCE\n"
		      "This program is started by \"trainemu run\".\n",
		      stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	daemon.rank = (uint32_t)arguments.rank;
	emu_config_init(&daemon.config);
	failed = emu_config_read(&daemon.config, CONFIG_FILE, stderr) ||
		 emu_config_check(&daemon.config, stderr) || serve(&daemon, &arguments);
	emu_config_free(&daemon.config);
	return failed;
}
