// SPDX-License-Identifier: MIT
/* Reads a layout in a child that has only the rights of the job's user, and trusts it no further.
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/nccl/layout_private.h"

#define TIMEOUT_MS 60000
#define NOGROUP 65534

struct finding {
	int err;
	struct nccl_layout layout;
	char why[EMU_WHY_MAX];
};

static bool become(uid_t user)
{
	const struct passwd *entry = getpwuid(user);
	gid_t group = entry ? entry->pw_gid : NOGROUP;

	return !(entry ? initgroups(entry->pw_name, group) : setgroups(0, NULL)) &&
	       !setgid(group) && !setuid(user);
}

/* The engine's descriptors would give it the daemon's say over the module. */
__attribute__((noreturn)) static void find(int out, uid_t user, const char *path, int fd,
					   int version)
{
	struct finding finding = {};

	if (fd >= 0)
		path = "/proc/self/fd/1";
	if (dup2(out, STDIN_FILENO) < 0 || (fd >= 0 && dup2(fd, STDOUT_FILENO) < 0) ||
	    syscall(SYS_close_range, STDERR_FILENO + 1, ~0u, 0) || !become(user))
		_exit(1);
	finding.err = nccl_layout_read(path, version, &finding.layout, finding.why);
	_exit(write(STDIN_FILENO, &finding, sizeof(finding)) < 0);
}

static bool ask_child(uid_t user, const char *path, int fd, int version, struct finding *finding)
{
	bool answered = false;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	child = fork();
	if (!child)
		find(ends[1], user, path, fd, version);
	close(ends[1]);
	if (child > 0) {
		answered = poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, TIMEOUT_MS) > 0 &&
			   read(ends[0], finding, sizeof(*finding)) == sizeof(*finding);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	close(ends[0]);
	return answered;
}

int nccl_layout_read_as(uid_t user, const char *path, int fd, int version,
			struct nccl_layout *layout, char why[EMU_WHY_MAX])
{
	struct finding finding;

	if (geteuid() || !user)
		return nccl_layout_read(path, version, layout, why);
	if (!ask_child(user, path, fd, version, &finding)) {
		emu_refuse(why, "cannot read NCCL from %.160s as user %u", path, user);
		return -EIO;
	}
	if (finding.err) {
		emu_refuse(why, "%.*s", EMU_WHY_MAX - 1, finding.why);
		return -ENOTSUP;
	}
	*layout = finding.layout;
	return nccl_layout_check(layout, why) ? -EINVAL : 0;
}
