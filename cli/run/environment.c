// SPDX-License-Identifier: MIT
/* Tells the job who it is, in all the ways in which frameworks ask. */
#include "cli/run/environment.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "libemu/units.h"
#include "shim/announce.h"

/* Connecting eagerly costs time and memory that grow with the square of the world. */
#define MAX_EAGER_WORLD 1024

#define COMPANY ENV_REAL_RANKS " " ENV_LAUNCHER " " ENV_RANKS_PER_NODE " "

/* To the job, the real ranks are one node, since they share this host's devices. */
enum meaning {
	RANK,
	WORLD,
	NODE,
	NODES,
	LOCAL_RANK,
	LOCAL_RANKS,
	STORE_PORT,
	MEANINGS
};

/* Names end with a space. */
static const char *const always[MEANINGS] = {
	[RANK] = ENV_RANK " RANK ",	     [WORLD] = ENV_WORLD " WORLD_SIZE ",
	[NODE] = "GROUP_RANK NODE_RANK ",    [LOCAL_RANK] = "LOCAL_RANK ",
	[LOCAL_RANKS] = "LOCAL_WORLD_SIZE ", [STORE_PORT] = ENV_STORE_PORT " MASTER_PORT ",
};

/* Setting these where they are not set would make a framework look for Slurm or MPI. */
static const char *const if_inherited[MEANINGS] = {
	[RANK] =
		"ROLE_RANK SLURM_PROCID OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK MV2_COMM_WORLD_RANK ",
	[WORLD] = "ROLE_WORLD_SIZE SLURM_NTASKS SLURM_NPROCS SLURM_STEP_NUM_TASKS "
		  "OMPI_COMM_WORLD_SIZE OMPI_UNIVERSE_SIZE PMI_SIZE MV2_COMM_WORLD_SIZE ",
	[NODE] = "SLURM_NODEID ",
	[NODES] = "GROUP_WORLD_SIZE SLURM_NNODES SLURM_JOB_NUM_NODES SLURM_STEP_NUM_NODES ",
	[LOCAL_RANK] = "SLURM_LOCALID OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK "
		       "MPI_LOCALRANKID MV2_COMM_WORLD_LOCAL_RANK ",
	[LOCAL_RANKS] = "SLURM_NTASKS_PER_NODE OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS "
			"MV2_COMM_WORLD_LOCAL_SIZE ",
};

/* A @value of NULL unsets them. */
static int set_all(variable_setter *set, const char *names, const char *value, bool only_inherited)
{
	char name[64];
	int failed = 0;

	for (size_t length; names && *names; names += length + 1) {
		length = strcspn(names, " ");
		snprintf(name, sizeof(name), "%.*s", (int)length, names);
		if (!only_inherited || getenv(name))
			failed |= set(name, value);
	}
	return failed;
}

static int set_identity(const struct cluster_access *access, uint32_t seat, variable_setter *set)
{
	const int64_t values[MEANINGS] = {
		[RANK] = access->rank + seat,
		[WORLD] = access->world,
		[NODE] = access->rank / access->real_ranks,
		[NODES] = access->world / access->real_ranks,
		[LOCAL_RANK] = seat,
		[LOCAL_RANKS] = access->real_ranks,
		[STORE_PORT] = access->store_port,
	};
	char text[EMU_UNIT_MAX];
	int failed = 0;

	for (int meaning = 0; meaning < MEANINGS; meaning++) {
		emu_format_count(values[meaning], text);
		failed |= set_all(set, always[meaning], text, false);
		failed |= set_all(set, if_inherited[meaning], text, true);
	}
	return failed;
}

/* Whoever joins from a shell has to start several real ranks with a launcher. */
static int set_company(const struct cluster_access *access, variable_setter *set)
{
	char range[32], count[EMU_UNIT_MAX];

	if (access->real_ranks == 1)
		return set_all(set, COMPANY, NULL, true);
	snprintf(range, sizeof(range), "%u-%u", access->rank,
		 access->rank + access->real_ranks - 1);
	return set(ENV_REAL_RANKS, range) || set(ENV_LAUNCHER, "1") ||
	       set(ENV_RANKS_PER_NODE, emu_format_count(access->ranks_per_node, count));
}

static bool ends_with(const char *word, size_t length, const char *end)
{
	return length >= strlen(end) && !strncmp(word + length - strlen(end), end, strlen(end));
}

/* Finds a shim's folder in LD_LIBRARY_PATH, or returns NULL. */
static const char *searched_folder(size_t *length)
{
	const char *word = getenv("LD_LIBRARY_PATH") ?: "";

	for (; *word; word += *length + (word[*length] == ':')) {
		*length = strcspn(word, ":");
		if (ends_with(word, *length, SHIM_FOLDER))
			return word;
	}
	return NULL;
}

/* Sets LD_LIBRARY_PATH to what it has, less a shim's folder, and with @folder unless that is NULL.
 */
static int set_search(variable_setter *set, const char *folder)
{
	size_t length = 0;
	const char *path = getenv("LD_LIBRARY_PATH") ?: "", *old = searched_folder(&length), *rest;
	int before = (int)(old ? old - path : 0), failed;
	char *list;

	if (!old && !folder)
		return 0;
	rest = old ? old + length + (old[length] == ':') : path;
	/* An empty entry would stand for the working folder. */
	before -= before && !*rest;
	if (asprintf(&list, "%s%s%.*s%s", folder ?: "", folder && (before || *rest) ? ":" : "",
		     before, path, rest) < 0)
		return -1;
	failed = set("LD_LIBRARY_PATH", *list ? list : NULL);
	free(list);
	return failed;
}

static bool is_shim(const char *word, size_t length)
{
	size_t unused;

	if (length == strlen(SHIM_FILE) && ends_with(word, length, SHIM_FILE))
		return searched_folder(&unused);
	return ends_with(word, length, SHIM_PATH);
}

/*
 * Sets LD_PRELOAD to what it has, less any shim, and with @shim unless that is NULL. That has to
 * come before a libnccl that the user preloads, but ASan insists on being the first.
 */
static int set_preload(variable_setter *set, const char *shim)
{
	const char *word = getenv("LD_PRELOAD") ?: "";
	char *list = malloc(strlen(word) + (shim ? strlen(shim) : 0) + 3), *end = list;
	size_t length;
	int failed;

	if (!list)
		return -1;
	for (; *(word += strspn(word, " :")); word += length) {
		length = strcspn(word, " :");
		if (shim && !memmem(word, length, "asan", strlen("asan"))) {
			end += sprintf(end, "%s:", shim);
			shim = NULL;
		}
		if (!is_shim(word, length))
			end += sprintf(end, "%.*s:", (int)length, word);
	}
	if (shim)
		end += sprintf(end, "%s:", shim);
	if (end > list)
		end[-1] = '\0';
	failed = set("LD_PRELOAD", end > list ? list : NULL);
	free(list);
	return failed;
}

static int set_own(const char *name, const char *value)
{
	return value ? setenv(name, value, true) : unsetenv(name);
}

static int preload(variable_setter *set)
{
	char *shim = installed_path(SHIM_PATH), alias[64];
	int fd = shim ? open(shim, O_RDONLY | O_CLOEXEC) : -1, status = EXIT_TRAINEMU;
	/*
	 * LD_PRELOAD has no quoting. Our descriptor serves for as long as we wait for the job. A
	 * shell outlives us, and has the loader search LD_LIBRARY_PATH, in which a space is
	 * harmless.
	 */
	bool awkward = fd >= 0 && strpbrk(shim, " :$"), searched = awkward && set != set_own;
	char *folder = searched ? must(installed_path(SHIM_FOLDER)) : NULL;
	const char *name = searched ? SHIM_FILE : awkward ? alias : shim;

	snprintf(alias, sizeof(alias), "/proc/%d/fd/%d", getpid(), fd);
	if (searched && strpbrk(shim, ":;$"))
		say("LD_PRELOAD cannot name %s, which has a colon, a semicolon or a $; move trainemu, "
		    "or use \"trainemu run\"",
		    shim);
	else if (fd < 0 || set_preload(set, name) || set_search(set, folder))
		say("cannot preload %s: %m", shim ?: SHIM_PATH);
	else
		status = 0;
	free(folder);
	free(shim);
	return status;
}

int environment_join(const struct cluster_access *access, variable_setter *set)
{
	int failed;

	if (preload(set))
		return EXIT_TRAINEMU;
	failed = set_identity(access, 0, set) || set_company(access, set) ||
		 set(ENV_SOCKET, access->name) || set(ENV_ANNOUNCE, access->announce) ||
		 set(ENV_INTERFACE, access->interface) || set("MASTER_ADDR", "127.0.0.1") ||
		 set("TORCHELASTIC_USE_AGENT_STORE", "True") ||
		 set("GLOO_SOCKET_IFNAME", access->interface) ||
		 set_all(set, "GLOO_DEVICE_TRANSPORT ", NULL, true);
	if (!failed && access->world > MAX_EAGER_WORLD && !getenv("TORCH_GLOO_LAZY_INIT"))
		failed = set("TORCH_GLOO_LAZY_INIT", "1");
	if (failed)
		say("cannot set the job's environment: %m");
	return failed ? EXIT_TRAINEMU : 0;
}

int environment_leave(variable_setter *set)
{
	int failed = set_preload(set, NULL) || set_search(set, NULL);

	for (int meaning = 0; meaning < MEANINGS; meaning++)
		failed |= set_all(set, always[meaning], NULL, false);
	failed |= set_all(set, COMPANY, NULL, true);
	failed |= set_all(set,
			  ENV_SOCKET " " ENV_ANNOUNCE " " ENV_INTERFACE " MASTER_ADDR "
				     "TORCHELASTIC_USE_AGENT_STORE GLOO_SOCKET_IFNAME ",
			  NULL, false);
	return failed ? EXIT_TRAINEMU : 0;
}

int environment_prepare(const struct launch *launch)
{
	int status = environment_join(&launch->access, set_own);

	/* A job that is ended by a signal does not flush what it has printed. */
	if (launch->orders.steps || launch->duration_ns)
		setenv("PYTHONUNBUFFERED", "1", false);
	/* As torchrun does, or each rank would start a thread for every core. */
	if (launch->orders.real_ranks > 1)
		setenv("OMP_NUM_THREADS", "1", false);
	if (launch->starter == STARTER_TRAINEMU)
		unsetenv(ENV_LAUNCHER);
	else if (launch->starter == STARTER_SHRUNK_LAUNCHER)
		setenv(ENV_LAUNCHER, "shrink", true);
	return status;
}

int environment_take_seat(const struct cluster_access *access, uint32_t seat)
{
	if (!set_identity(access, seat, set_own))
		return 0;
	say("cannot set the job's environment: %m");
	return EXIT_TRAINEMU;
}
