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

enum acceptor {
	OF_THE_JOB,
	OF_GLOO,
	OF_NCCL,
};

/*
 * NCCL's proxy polls its listener last, and then serves nothing until it has accepted a caller that
 * it knows. So it gets one try for each poll, and then an error, which it only logs.
 */
static __thread struct {
	int listener;
	bool woken, tried;
} proxy;

int watched_poll(struct pollfd *fds, nfds_t count, int timeout) EXPORTED_AS("poll");
int guarded_accept(int listener, struct sockaddr *address, socklen_t *length) EXPORTED_AS("accept");

int watched_poll(struct pollfd *fds, nfds_t count, int timeout)
{
	static __typeof__(watched_poll) *_Atomic next;
	int ready;

	if (!next)
		next = dlsym(RTLD_NEXT, "poll");
	ready = next(fds, count, timeout);
	if (connected() && count > 1) {
		proxy.woken = ready > 0 && fds[count - 1].revents;
		proxy.listener = proxy.woken ? fds[count - 1].fd : -1;
		proxy.tried = false;
	}
	return ready;
}

static enum acceptor acceptor_at(const void *code)
{
	/* dladdr() goes through all of PyTorch's symbols. */
	static __thread const void *known;
	static __thread enum acceptor acceptor;
	Dl_info info = {};

	if (code == known)
		return acceptor;
	known = code;
	dladdr(code, &info);
	if (!strncmp(info.dli_sname ?: "", GLOO_ACCEPT, strlen(GLOO_ACCEPT)))
		acceptor = OF_GLOO;
	else
		acceptor = strstr(info.dli_fname ?: "", "libnccl.so") ? OF_NCCL : OF_THE_JOB;
	return acceptor;
}

/* Under sudo, the daemon's sockets need be neither root's nor the job's. */
static int64_t daemon_user(void)
{
	const struct sockaddr_in store = {
		AF_INET, htons(cluster.store_port), { htonl(INADDR_LOOPBACK) }, {}
	};

	return socket_user(&store, &(struct sockaddr_in){});
}

static bool is_welcome(int fd, enum acceptor acceptor)
{
	int64_t caller = caller_of(fd);

	/* NCCL's messages end like that, and have a secret. Another real rank may have finished. */
	if (caller == CALLER_GONE)
		return acceptor == OF_NCCL || cluster.real_ranks > 1;
	return caller == CALLER_UNKNOWN || !caller || caller == geteuid() ||
	       caller == daemon_user();
}

int guarded_accept(int listener, struct sockaddr *address, socklen_t *length)
{
	static __typeof__(guarded_accept) *_Atomic next;
	enum acceptor acceptor =
		connected() ? acceptor_at(__builtin_return_address(0)) : OF_THE_JOB;
	bool is_proxy = acceptor == OF_NCCL && proxy.woken && proxy.listener == listener;

	if (!next)
		next = dlsym(RTLD_NEXT, "accept");
	if (acceptor == OF_THE_JOB)
		return next(listener, address, length);
	while (!is_proxy || !proxy.tried) {
		int fd = next(listener, address, length);

		proxy.tried |= is_proxy;
		if (fd < 0 && errno == EMFILE)
			unsupported(
				"the real rank cannot take a peer's connection: " TOO_MANY_FILES);
		if (fd < 0 || is_welcome(fd, acceptor))
			return fd;
		close(fd);
	}
	errno = EPERM;
	return -1;
}
