// SPDX-License-Identifier: MIT
/* What starts and shows a cluster: a job's command line, --prefix, and the daemon's status. */
#include "cli/run/command.h"

#include <netinet/in.h>

#include "cli/report/text.h"
#include "cli/show/status.h"
#include "daemon/engine/prefix.h"
#include "selftests/fuzz/fuzz.h"

#define MAX_WORDS 32
#define WORLD 64

static bool read_command(char *text, size_t length)
{
	char *command[MAX_WORDS + 1] = {};
	struct launch launch = { .command = command };

	for (size_t i = 0; text && i < MAX_WORDS; i++)
		command[i] = strsep(&text, " ");
	command_find_launcher(&launch);
	MUST(launch.orders.real_ranks >= 0 && launch.orders.real_ranks <= EMU_MAX_WORLD);
	MUST(launch.starter == STARTER_LAUNCHER || !launch.orders.real_ranks);
	return !command_check(command, "run");
}

static bool read_prefix(char *text, size_t length)
{
	char why[EMU_WHY_MAX], spelled[PREFIX_TEXT_MAX];
	struct prefix prefix, again;
	uint32_t last;

	if (prefix_parse(text, WORLD, &prefix, why))
		return false;
	last = prefix_first_peer(prefix) + WORLD - 1;
	MUST(!((last ^ prefix.base) >> (32 - prefix.length)));
	MUST(!IN_MULTICAST(last) && last >> 24 != IN_LOOPBACKNET);
	MUST(!prefix_parse(prefix_format(prefix, spelled), WORLD, &again, why));
	MUST(again.base == prefix.base && again.length == prefix.length);
	return true;
}

/* It has names that the job chose, and those must not reach a terminal as commands. */
static bool read_status(char *text, size_t length)
{
	struct json_object *status = json_tokener_parse(text);
	char *shown;
	size_t size;
	FILE *out;

	if (!status)
		return false;
	out = open_memstream(&shown, &size);
	MUST(out && !setenv("NO_COLOR", "1", true));
	status_print(out, status);
	for (const char *c = close_text(out, &shown); *c; c++)
		MUST((unsigned char)*c >= ' ' || *c == '\n');
	free(shown);
	json_object_put(status);
	return true;
}

static const struct parser parsers[] = {
	{ read_command,
	  { "/bin/torchrun --nproc_per_node=2 train.py --nproc-per-node 8",
	    "python -m torch.distributed.run --nproc-per-node 4 -m train",
	    "accelerate launch --num_processes 2 train.py", "ssh host git-upload-pack",
	    "mpirun.openmpi --version" } },
	{ read_prefix, { "198.18.0.0/16", "10.1.2.128/25" } },
	{ read_status,
	  { "{\"socket\":\"a\",\"world\":4,\"job\":7,\"steps\":3,\"last_step_s\":0.5,"
	    "\"last_fault\":\"none\",\"config\":{\"link\":{\"rate\":\"1gbit\",\"mode\":\"packet\"},"
	    "\"peer.2\":{\"delay\":\"1ms\"}},\"nic\":{\"name\":\"temu0\",\"worst_late_ns\":9},"
	    "\"operations\":[],\"pending\":[{\"in_s\":1,\"change\":\"link.rate=2gbit\"}]}",
	    "{\"config\":{},\"rates\":{\"steps_per_s\":2,\"link_use\":0.5},\"pending\":[],"
	    "\"operations\":[{\"op\":\"send\",\"bytes\":8,\"group\":\"0\",\"age_s\":1}]}",
	    "{\"config\":{\"link\":1},\"operations\":[{\"group\":\"\\u001b[2J\"}]}" } },
};

static bool run(struct bytes input)
{
	return run_parser(parsers, EMU_LENGTH(parsers), input);
}

static void sow(void)
{
	sow_parsers(parsers, EMU_LENGTH(parsers));
}

static const char *const words[] = {
	"deepspeed", "srun", "127.", "224.", "/32", "/8", "null", "1e999", "\\u0007", NULL,
};

const struct fuzz_target fuzz_command = { "command", run, sow, words, 512, 500 };
