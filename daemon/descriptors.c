// SPDX-License-Identifier: MIT
#include "daemon/descriptors.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

/* Counting holds up the peers, and fewer than this fail at once anyway. */
#define WORTH_COUNTING 64
/* For what else is opened meanwhile, so that the number in the message is enough. */
#define SPARE 32

struct allowance {
	int64_t open, limit;
};

/* A process that cannot be looked at is left to find out for itself. */
static struct allowance allowance_of(int pid)
{
	struct allowance allowance = { .limit = INT64_MAX };
	struct rlimit files;
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	if (!folder)
		return allowance;
	for (const struct dirent *entry; (entry = readdir(folder));)
		allowance.open += entry->d_name[0] != '.';
	closedir(folder);
	if (!prlimit(pid, RLIMIT_NOFILE, NULL, &files) && files.rlim_cur < INT64_MAX)
		allowance.limit = (int64_t)files.rlim_cur;
	return allowance;
}

bool descriptors_reserve(struct group *group, const struct demand *demand)
{
	struct daemon *daemon = group->seat->daemon;
	/* The daemon has the other end of every real rank's, unless the module takes those. */
	int64_t seats = daemon->orders.kernel ? 0 : daemon->nr_seats;
	struct allowance job, own = { .limit = INT64_MAX };
	int64_t needed;

	if (demand->sockets < WORTH_COUNTING || demand->sockets <= group->reserved)
		return true;
	job = allowance_of(group->pid);
	if (seats)
		own = allowance_of(getpid());
	emu_list_for_each(const struct group, other, &daemon->groups->list, node) {
		if (other == group)
			continue;
		job.open += other->pid == group->pid ? other->reserved : 0;
		own.open += seats ? other->reserved : 0;
	}
	group->reserved = demand->sockets;
	if (job.open + demand->sockets <= job.limit && own.open + demand->sockets <= own.limit)
		return true;

	/* The other real ranks are about to do the like. */
	needed = emu_max(job.open + demand->sockets, own.open + demand->sockets * seats);
	daemon_fail(daemon,
		    "%s in group %u (%u ranks) needs about %" PRId64 " descriptors, and the limit "
		    "is %" PRId64 ": %s",
		    demand->purpose, group->number, group->size,
		    needed + demand->scaffolding + SPARE, emu_min(job.limit, own.limit),
		    demand->eager ? TOO_MANY_FILES : RAISE_FILE_LIMIT);
	return false;
}
