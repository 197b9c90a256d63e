// SPDX-License-Identifier: MIT
#include "cli/ceiling.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/module.h"
#include "libemu/fabric.h"
#include "libemu/nccl/wire.h"

#define ROUNDS 64
#define PROBE_BYTES 32768 /* which any socket's buffer takes */
#define TREE_MESSAGE_BYTES (512 * 1024)
/* The probe has warm caches, and a run also has threads to wake. */
#define HEADROOM 4

static bool connect_pair(int fds[2])
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(address);

	fds[0] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	fds[1] = -1;
	if (listener < 0)
		return false;
	if (fds[0] >= 0 && !bind(listener, (struct sockaddr *)&address, length) &&
	    !listen(listener, 1) && !getsockname(listener, (struct sockaddr *)&address, &length) &&
	    !connect(fds[0], (struct sockaddr *)&address, length))
		fds[1] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	close(listener);
	return fds[1] >= 0 &&
	       !setsockopt(fds[0], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static double thread_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* The processor's time to write and to read one message; 0 on failure. */
static double message_seconds(const int fds[2], ssize_t length)
{
	static char bytes[PROBE_BYTES];
	double start = thread_seconds();

	for (int i = 0; i < ROUNDS; i++)
		if (send(fds[0], bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL) != length ||
		    recv(fds[1], bytes, length, MSG_WAITALL) != length)
			return 0;
	return (thread_seconds() - start) / ROUNDS;
}

/* In bits a second; 0 on failure. A thinned message costs what a header does. */
static double ceiling(bool thinned)
{
	int fds[2];
	double seconds = connect_pair(fds) ?
				 message_seconds(fds, thinned ? EMU_NCCL_HEADER : PROBE_BYTES) :
				 0;

	for (int i = 0; i < 2; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	return seconds ? 8.0 * (thinned ? TREE_MESSAGE_BYTES : PROBE_BYTES) / seconds / HEADROOM :
			 0;
}

void say_kind_of_answer(const struct emu_config *config)
{
	bool packets = config->mode == EMU_LINK_MODE_PACKET ||
		       (config->mode == EMU_LINK_MODE_AUTO && !emu_fabric_needs_messages(config) &&
			!module_obstacle());
	bool thinned = emu_fabric_thins(config, packets);
	double most = ceiling(thinned);

	if (!most)
		return;
	say("with NCCL%s, this host should hold about %.0fgbit when it is quiet and messages "
	    "have 512KiB, so expect %s",
	    thinned ? " and thinned payloads" : "", most / 1e9,
	    config->rate_bits_per_s <= most ? "a measured step" :
					      "an untrusted step, with a modelled one beside it");
	if (packets && config->rate_bits_per_s > most && emu_fabric_thins(config, false))
		say("link.mode = message would thin the payloads, and hold more");
}
