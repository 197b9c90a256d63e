// SPDX-License-Identifier: MIT
#include "selftests/kmod/rig.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libemu/fabric.h"
#include "shim/descriptor.h"

#define PATIENCE_S 20

const struct emu_frame_format rig_format = {
	.header_bytes = RIG_HEADER,
	.payload_types = 1u << RIG_DATA | 1u << RIG_KEPT,
	.kept_types = 1u << RIG_KEPT,
	.type = { 0, 4 },
	.key = { 4, 4 },
	.length = { 8, 8 },
};

void rig_give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: failed: %s (%m)\n", file, line, what);
	abort();
}

int rig_shell(const char *format, ...)
{
	char command[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	fflush(stdout);
	return WEXITSTATUS(system(command));
}

int rig_number_from(const char *variable, int otherwise)
{
	const char *text = getenv(variable);

	return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static void finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	struct rig *rig = owner;

	(void)cookie;
	rig->stats = *stats;
	rig->finished++;
	rig->loop.done = true;
}

static void failed(void *owner, int err, const char *reason, bool for_good)
{
	struct rig *rig = owner;

	(void)for_good;
	rig->error = err;
	snprintf(rig->reason, sizeof(rig->reason), "%s", reason ?: "");
	rig->loop.done = true;
}

void rig_init(struct rig *rig)
{
	*rig = (struct rig){};
	emu_config_init(&rig->config);
	rig->config.world = RIG_PEERS;
}

void rig_open(struct rig *rig, bool kernel)
{
	struct emu_link_settings link = emu_fabric_live_link(&rig->config);

	MUST(!loop_init(&rig->loop));
	if (kernel)
		MUST(!kernel_engine_create(&rig->loop, &rig->config, "", &rig->engine,
					   rig->reason));
	else
		MUST(!user_engine_create(&rig->loop, &link, &rig->engine));
	rig->engine->events = (struct engine_events){ rig, finished, failed };
	MUST(!rig->engine->ops->open(rig->engine, 0, RIG_PEERS, &rig_format));
}

void rig_close(struct rig *rig)
{
	if (!rig->engine)
		return;
	rig->engine->ops->destroy(rig->engine);
	rig->engine = NULL;
	close(rig->loop.epoll);
}

int rig_connect(struct rig *rig, uint32_t peer, int *far)
{
	struct sockaddr_in real = { AF_INET, 0, { htonl(rig->engine->site.real_address) }, {} };
	struct sockaddr_in own = {
		AF_INET, 0, { htonl(engine_peer_address(rig->engine, peer)) }, {}
	};
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;

	MUST(!bind(listener, (void *)&real, sizeof(real)) && !listen(listener, 1));
	MUST(!getsockname(listener, (void *)&real, &(socklen_t){ sizeof(real) }));
	*far = rig->engine->ops->socket(rig->engine);
	MUST(!fcntl(*far, F_SETFL, 0) && !bind(*far, (void *)&own, sizeof(own)));
	MUST(!connect(*far, (void *)&real, sizeof(real)));
	fd = accept(listener, NULL, NULL);
	MUST(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	MUST(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	MUST(!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)));
	close(listener);
	return fd;
}

int rig_attach(struct rig *rig, uint32_t peer)
{
	int far, fd = rig_connect(rig, peer, &far);

	MUST(!rig->engine->ops->attach(rig->engine, 0, peer, far));
	return fd;
}

int rig_start(struct rig *rig, const struct emu_schedule *schedule)
{
	struct engine *engine = rig->engine;
	int64_t now = now_ns();

	rig->loop.done = false;
	engine->ops->unload(engine, 0);
	return engine->ops->load(engine, 0, schedule) ?:
							engine->ops->start(engine, 0, 0,
									   &(struct emu_start){ 1, RIG_KEY, now, now, 0 });
}

static void *play(void *loop)
{
	MUST(!loop_run(loop));
	return NULL;
}

void rig_play(struct rig *rig)
{
	MUST(!pthread_create(&rig->thread, NULL, play, &rig->loop));
}

void rig_wait(struct rig *rig)
{
	MUST(!pthread_join(rig->thread, NULL));
}

int rig_send(int fd, uint32_t type, const void *payload, int64_t length)
{
	static char zeros[MIB];
	uint8_t header[RIG_HEADER];

	emu_header_encode(&rig_format, &(struct emu_header){ type, RIG_KEY, length }, header);
	if (send(fd, header, sizeof(header), MSG_NOSIGNAL | (length ? MSG_MORE : 0)) < 0)
		return -errno;
	for (int64_t done = 0, sent; done < length; done += sent) {
		sent = send(fd, payload ? (const char *)payload + done : zeros,
			    emu_min(length - done, MIB), MSG_NOSIGNAL);
		if (sent < 0)
			return -errno;
	}
	return 0;
}

static int receive_all(int fd, char *memory, int64_t length)
{
	for (int64_t done = 0, taken; done < length; done += taken) {
		taken = recv(fd, memory ? memory + done : NULL, emu_min(length - done, 64 * MIB),
			     MSG_WAITALL | (memory ? 0 : MSG_TRUNC));
		if (taken <= 0)
			return taken ? -errno : -EPIPE;
	}
	return 0;
}

int rig_receive(int fd, struct emu_header *header, void *payload)
{
	uint8_t bytes[RIG_HEADER];

	return receive_all(fd, (char *)bytes, sizeof(bytes))	     ?:
		       emu_header_decode(&rig_format, bytes, header) ?:
		       receive_all(fd, payload, emu_header_payload(&rig_format, header));
}

int rig_read_to_the_end(int fd)
{
	ssize_t length;

	while ((length = recv(fd, NULL, MIB, MSG_TRUNC)) > 0)
		continue;
	return length ? -errno : 0;
}

void rig_pass_descriptor(int channel, int *fd, bool sends)
{
	char byte = 0;

	MUST((sends ? send_with_descriptor(channel, &byte, 1, *fd) :
		      recv_with_descriptor(channel, &byte, 1, 0, fd)) == 1);
}
