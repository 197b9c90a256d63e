// SPDX-License-Identifier: MIT
/*
 * Keeps other users from the real rank's own listeners. Gloo takes any caller for the peer that it
 * names, and NCCL waits for a silent one for ever.
 */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "shim/caller.h"
#include "shim/client.h"
#include "shim/interpose.h"

#define GLOO_ACCEPT "_ZN4gloo9transport3tcp6Socket6accept"

enum library {
	OF_THE_JOB,
	OF_GLOO,
	OF_NCCL,
};

/*
 * NCCL's proxy polls its listener last, and then serves nothing until it has accepted a caller that
 * it knows. So it gets one try for each poll, and then an error, which it only logs.
 *
 * Any code may poll, even a signal handler, so who did is looked up only on the way to an accept().
 */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	const void *by; /* NULL unless its last descriptor was ready */
	int fd;
	bool tried;
} last_poll;

int watched_poll(struct pollfd *fds, nfds_t count, int timeout) EXPORTED_AS("poll");
int guarded_accept(int listener, struct sockaddr *address, socklen_t *length) EXPORTED_AS("accept");

int watched_poll(struct pollfd *fds, nfds_t count, int timeout)
{
	int ready = LIBC("poll", watched_poll)(fds, count, timeout);

	if (ready > 0 && count > 1) {
		last_poll.by = fds[count - 1].revents ? __builtin_return_address(0) : NULL;
		last_poll.fd = fds[count - 1].fd;
		last_poll.tried = false;
	}
	return ready;
}

static enum library library_at(const void *code)
{
	/* dladdr() goes through all of PyTorch's symbols. */
	static __thread const void *known;
	static __thread enum library library;
	Dl_info info = {};

	if (code == known)
		return library;
	known = code;
	dladdr(code, &info);
	if (!strncmp(info.dli_sname ?: "", GLOO_ACCEPT, strlen(GLOO_ACCEPT)))
		library = OF_GLOO;
	else
		library = strstr(info.dli_fname ?: "", "libnccl.so") ? OF_NCCL : OF_THE_JOB;
	return library;
}

/* Under sudo, the daemon's sockets need be neither root's nor the job's. */
static int64_t daemon_user(void)
{
	const struct sockaddr_in store = {
		AF_INET, htons(cluster.store_port), { htonl(INADDR_LOOPBACK) }, {}
	};

	return socket_user(&store, &(struct sockaddr_in){});
}

static bool is_welcome(int fd, enum library library)
{
	int64_t caller = caller_of(fd);

	/* NCCL's messages end like that, and have a secret. For Gloo, see company_meet(). */
	if (caller == CALLER_GONE)
		return library == OF_NCCL;
	return caller == CALLER_UNKNOWN || !caller || caller == geteuid() ||
	       caller == daemon_user();
}

int guarded_accept(int listener, struct sockaddr *address, socklen_t *length)
{
	__typeof__(guarded_accept) *next = LIBC("accept", guarded_accept);
	enum library library = connected() ? library_at(__builtin_return_address(0)) : OF_THE_JOB;
	bool is_proxy = library == OF_NCCL && last_poll.by && last_poll.fd == listener &&
			library_at(last_poll.by) == OF_NCCL;

	if (library == OF_THE_JOB)
		return next(listener, address, length);
	while (!is_proxy || !last_poll.tried) {
		int fd = next(listener, address, length);

		last_poll.tried |= is_proxy;
		if (fd < 0 && errno == EMFILE)
			unsupported(
				"the real rank cannot take a peer's connection: " TOO_MANY_FILES);
		if (fd < 0 || is_welcome(fd, library))
			return fd;
		close(fd);
	}
	errno = EPERM;
	return -1;
}
