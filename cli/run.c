// SPDX-License-Identifier: MIT
/* trainemu run: a job against emulated peers. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/flag.h"
#include "cli/report.h"
#include "cli/run/launch.h"
#include "libemu/fabric.h"
#include "shim/remote.h"

#define DEFAULT_PATIENCE_NS ((int64_t)10 * 1000 * 1000 * 1000)

enum {
	OPTION_RANK = 0x200,
	OPTION_ENGINE,
	OPTION_STEPS,
	OPTION_DURATION,
	OPTION_OUT,
	OPTION_WATCHDOG,
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu run [OPTION]... -- COMMAND...\n"
	"Run one rank of a PyTorch job against emulated peers, and time its steps.\n"
	"\n"
	CLUSTER_HELP
	"  --rank R                 the rank that really runs (0)\n"
	"  --engine auto|user       what moves the peers' bytes (auto, which takes user)\n"
	"  --steps N                end the job after N steps; 7 or more can be trusted\n"
	"  --duration T             end the job after this long, such as 90s\n"
	"  --out DIR                a missing or empty folder for the record and the report\n"
	"                           (trainemu-DATE-TIME)\n"
	"  --watchdog T             say what the job waits for after this long (10s)\n"
	"  -h, --help               print this help\n"
	"\n"
	"The exit status is the job's, or 128 + n after signal n. It is 0 after --steps or\n"
	"--duration, 2 for a wrong option or launch, and 125 if trainemu fails.\n"
	"\n"
	"Example:\n"
	"  trainemu run --world 64 --rate 10gbit --latency 25us -- python train.py\n";
/* clang-format on */

static const struct option options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "rank", required_argument, NULL, OPTION_RANK },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "steps", required_argument, NULL, OPTION_STEPS },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "out", required_argument, NULL, OPTION_OUT },
	{ "watchdog", required_argument, NULL, OPTION_WATCHDOG },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	struct cluster_flags cluster;
	const char *out;
	bool help, garbled;
};

static int parse_positive(const char *flag, value_parser *parse, int64_t *value)
{
	if (parse_flag(flag, parse, optarg, value))
		return EXIT_USAGE;
	if (!*value)
		say("%s: must be more than 0", flag);
	return *value ? 0 : EXIT_USAGE;
}

static int parse_rank(int64_t *rank)
{
	const char *dash = strchr(optarg, '-');

	if (!dash || dash == optarg)
		return parse_flag("--rank", emu_parse_count, optarg, rank);
	say("--rank: only one rank can be real, not a range");
	return EXIT_USAGE;
}

static int parse_engine(void)
{
	static const char *const engines[] = { "auto", "user", "kernel" };
	int engine = parse_choice("--engine", optarg, engines, 3);

	if (engine == 2)
		say("--engine: this release has no kernel engine; use auto or user");
	return engine < 0 || engine == 2 ? EXIT_USAGE : 0;
}

static int parse_option(int option, char **argv, struct request *request, struct launch *launch)
{
	switch (option) {
	case OPTION_RANK:
		return parse_rank(&launch->rank);
	case OPTION_ENGINE:
		return parse_engine();
	case OPTION_STEPS:
		return parse_positive("--steps", emu_parse_count, &launch->steps);
	case OPTION_DURATION:
		return parse_positive("--duration", emu_parse_time, &launch->duration_ns);
	case OPTION_WATCHDOG:
		return parse_positive("--watchdog", emu_parse_time, &launch->patience_ns);
	case OPTION_OUT:
		request->out = optarg;
		return 0;
	case 'h':
		request->help = true;
		return 0;
	default:
		if (cluster_flag(&request->cluster, option, optarg))
			return 0;
		request->garbled = true;
		return bad_option(option, argv, options);
	}
}

static int check_command(char **command)
{
	if (!*command)
		say("no command to run; put it after --, as in: "
		    "trainemu run --world 64 -- python train.py");
	else if (reaches_other_hosts(*command, command))
		say(REMOTE_REFUSAL, program_name(*command));
	else
		return 0;
	return EXIT_USAGE;
}

static int check_cluster(struct request *request, struct launch *launch)
{
	int status = cluster_resolve(&request->cluster, &launch->config);
	const char *unsupported = emu_fabric_unsupported(&launch->config);
	int64_t world = launch->config.world;

	if (unsupported) {
		say("%s", unsupported);
		status = EXIT_USAGE;
	}
	if (world && launch->rank >= world) {
		say("--rank: %" PRId64 " is outside ranks 0 to %" PRId64, launch->rank, world - 1);
		status = EXIT_USAGE;
	}
	return status;
}

static int parse_arguments(int argc, char **argv, struct request *request, struct launch *launch)
{
	int option, status = 0;

	opterr = 0;
	while ((option = getopt_long(argc, argv, "+:h" CLUSTER_SHORT_OPTIONS, options, NULL)) != -1)
		status |= parse_option(option, argv, request, launch);
	launch->command = argv + optind;
	/* After an unknown option, its value has been taken for the command. */
	if (request->help || request->garbled)
		return status;
	status |= check_cluster(request, launch);
	return status | check_command(launch->command);
}

/* From here on a signal is the job's affair, and must not cost us the report. */
static void prepare_process(struct launch *launch)
{
	static const int held[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
				    SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE };
	struct rlimit files;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(held) / sizeof(held[0]); i++)
		sigaddset(&signals, held[i]);
	sigprocmask(SIG_BLOCK, &signals, &launch->original_signals);
	signal(SIGCHLD, SIG_DFL);

	/* Otherwise one of our sockets could become the job's standard output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);

	/* Gloo and the daemon each need a descriptor for every peer of every group. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void introduce(const struct launch *launch)
{
	char rate[EMU_UNIT_MAX], latency[EMU_UNIT_MAX];

	say("rank %" PRId64 " of %" PRId64 " is real; %s, %s one way; user engine", launch->rank,
	    launch->config.world, emu_format_rate(launch->config.rate_bits_per_s, rate),
	    emu_format_time(launch->config.latency_ns, latency));
	say("warning: this job's checkpoints and metrics "
	    "will not be real, and may replace real ones");
}

static int run(struct launch *launch, const char *out)
{
	struct ending ending = OWN_FAILURE;
	int status;

	prepare_process(launch);
	status = folder_create(launch, out);
	launch->start = now_ns();
	if (status || record_start(launch))
		return status ? status : EXIT_TRAINEMU;

	if (!daemon_start(launch) && !environment_prepare(launch)) {
		introduce(launch);
		ending = job_run(launch);
	}
	if (daemon_finish(launch))
		ending = OWN_FAILURE;
	if (record_exit(launch, ending))
		return EXIT_TRAINEMU;
	return report_finish_run(launch->folder) ? EXIT_TRAINEMU : ending.status;
}

int run_main(int argc, char **argv)
{
	struct launch launch = { .patience_ns = DEFAULT_PATIENCE_NS };
	struct request request = { 0 };
	int status = parse_arguments(argc, argv, &request, &launch);

	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = run(&launch, request.out);
	cluster_flags_free(&request.cluster);
	emu_config_free(&launch.config);
	free(launch.folder);
	return status;
}
