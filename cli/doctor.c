// SPDX-License-Identifier: MIT
/* trainemu doctor: checks the installation, and then tries the user's PyTorch in a real run. */
#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/doctor.h"
#include "cli/flag.h"
#include "cli/report/text.h"
#include "cli/terminal.h"
#include "libemu/array.h"

#define OPTION_PYTHON 0x200
#define EXIT_PROBLEM 1
#define TRIAL_PASSED 42 /* which a program that ignores the trial would not give */
/* Enough for a few groups of 1,024 ranks, connected eagerly. */
#define WANTED_FILES 4096

static const char help[] =
	"Usage: trainemu doctor [--python PROGRAM]\n"
	"Check that this host and its PyTorch can be used, with a short emulated job.\n"
	"\n"
	"  --python PROGRAM         the interpreter that your jobs use (python3)\n"
	"  -h, --help               print this help\n"
	"\n"
	"The exit status is 1 if there is a problem.\n"
	"\n"
	"Example:\n"
	"  trainemu doctor --python .venv/bin/python\n";

static const struct option options[] = {
	{ "python", required_argument, NULL, OPTION_PYTHON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* It uses each of Gloo's layouts that a dense tensor can, and then times an unlimited link. */
static const char trial[] =
	"import sys, time, torch, torch.distributed as dist\n"
	"ok, note = sys.argv[1:]\n"
	"dist.init_process_group('gloo')\n"
	"x, y, parts = torch.ones(4), torch.empty(4), list(torch.zeros(4, 4))\n"
	"dist.all_reduce(x), dist.reduce(x, 0), dist.broadcast(x, 1), dist.scatter(y, None, 1)\n"
	"dist.gather(x, parts), dist.all_gather(parts, x), dist.all_to_all_single(y, x)\n"
	"dist.all_to_all_single(y, x, [1] * 4, [1] * 4), dist.send(y, 1), dist.recv(x, 3)\n"
	"dist.barrier()\n"
	"assert x.eq(16).all() and parts[3].eq(16).all(), 'the results are wrong'\n"
	"print(f'{ok}PyTorch {torch.__version__}: every operation gives the right result')\n"
	"x, times = torch.zeros(8 << 20), []\n"
	"for _ in range(5):\n"
	"    start = time.perf_counter()\n"
	"    dist.all_reduce(x)\n"
	"    times.append(time.perf_counter() - start)\n"
	"rate = 1.5 * 8 * x.nbytes / sorted(times)[2] / 1e9\n"
	"print(f'{ok}with Gloo, this host moves up to {rate:.1f}gbit; emulate links well below that')\n"
	"dist.destroy_process_group()\n"
	"if dist.is_nccl_available():\n"
	"    version = torch.cuda.nccl.version()[:3]\n"
	"    advice = 'is too old; pip install --upgrade nvidia-nccl-cu13' if version < (2, 28, 3) "
	"else 'was not tried; \"make gpu-check\" does that on a GPU'\n"
	"    print(note + 'NCCL', '.'.join(map(str, version)), advice)\n"
	"raise SystemExit(42)\n";

static struct figure label_of(enum finding finding)
{
	static const char *const words[] = { "ok", "note", "problem" };
	static const enum colour colours[] = { COLOUR_GOOD, COLOUR_WARNING, COLOUR_BAD };
	struct figure label;

	snprintf(label.text, sizeof(label.text), "%s%-9s%s", colour(stdout, colours[finding]),
		 words[finding], colour(stdout, COLOUR_OFF));
	return label;
}

void doctor_say(enum finding finding, const char *format, ...)
{
	int cause = errno;
	va_list args;

	fputs(label_of(finding).text, stdout);
	errno = cause; /* for "%m" */
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static bool check_file(const char *relative, int mode)
{
	char *path = installed_path(relative);
	bool found = path && !access(path, mode);

	if (found)
		doctor_say(FINDING_OK, "%s", path);
	else
		doctor_say(FINDING_PROBLEM, "%s: %m; run \"make\" again", path ? path : relative);
	free(path);
	return found;
}

static void check_limits(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) || files.rlim_max >= WANTED_FILES)
		doctor_say(FINDING_OK, "enough files may be open");
	else
		doctor_say(FINDING_NOTE,
			   "only %lu files may be open, and each peer "
			   "of each group needs one; raise \"ulimit -Hn\"",
			   (unsigned long)files.rlim_max);
}

static bool run_trial(char *python, char *folder, FILE *log)
{
	struct figure ok = label_of(FINDING_OK), note = label_of(FINDING_NOTE);
	char *arguments[] = { "run",	     "--world", "4",	   "--rate", "100tbit", "--latency",
			      "0",	     "--out",	folder,	   "--",     python,	"-c",
			      (char *)trial, ok.text,	note.text, NULL };
	int status;
	pid_t child;

	fflush(stdout);
	child = fork();
	if (!child) {
		dup2(fileno(log), STDERR_FILENO);
		optind = 0;
		_exit(run_main(EMU_LENGTH(arguments) - 1, arguments));
	}
	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
	       WEXITSTATUS(status) == TRIAL_PASSED;
}

/* The trial's summary says only that it had no steps. */
static void print_log(FILE *log)
{
	char line[1024];

	rewind(log);
	while (fgets(line, sizeof(line), log) && !strstr(line, "trainemu: summary"))
		if (!strstr(line, "trainemu: warning") && !strstr(line, "trainemu: rank"))
			printf("         %s", line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static bool check_torch(char *python)
{
	const char *temporary = getenv("TMPDIR");
	char folder[4096];
	bool works;
	FILE *log;

	snprintf(folder, sizeof(folder), "%s/trainemu-XXXXXX", temporary ? temporary : "/tmp");
	log = tmpfile();
	if (!log || !mkdtemp(folder)) {
		doctor_say(FINDING_PROBLEM, "cannot make a temporary file: %m");
		if (log)
			fclose(log);
		return false;
	}
	works = run_trial(python, folder, log);
	if (!works) {
		doctor_say(FINDING_PROBLEM,
			   "a trial job fails with %s; --python names another interpreter", python);
		print_log(log);
	}
	fclose(log);
	nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	return works;
}

static int doctor(char *python)
{
	bool whole = check_file("bin/trainemud", X_OK);

	whole &= check_file(SHIM_PATH, R_OK);
	whole &= check_file("share/trainemu/fabrics", R_OK);
	check_limits();
	whole &= doctor_check_module();
	return whole && check_torch(python) ? 0 : EXIT_PROBLEM;
}

int doctor_main(int argc, char **argv)
{
	char *python = "python3";
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return finish_output(0);
		}
		if (option != OPTION_PYTHON)
			return bad_option(option, argv, options);
		python = optarg;
	}
	if (optind < argc) {
		say("unexpected argument \"%s\"; an interpreter is given with --python",
		    argv[optind]);
		return EXIT_USAGE;
	}
	return finish_output(doctor(python));
}
