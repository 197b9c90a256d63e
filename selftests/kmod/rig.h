/* SPDX-License-Identifier: MIT */
/* The daemon's engines and NIC, with a test or a benchmark in the place of the real rank. */
#ifndef SELFTESTS_KMOD_RIG_H
#define SELFTESTS_KMOD_RIG_H

#include <pthread.h>
#include <unistd.h>

#include "daemon/engine/kernel.h"

#define US ((int64_t)1000)
#define MS (1000 * US)
#define MBIT ((int64_t)1000000)
#define GBIT (1000 * MBIT)
#define MIB ((int64_t)1 << 20)

/* Frames of the first type have a payload, and so do those of the second, which is kept. */
enum {
	RIG_DATA = 1,
	RIG_KEPT,
	RIG_SIGNAL,
};

#define RIG_HEADER 16
#define RIG_KEY 7
#define RIG_PEERS 4

extern const struct emu_frame_format rig_format;

struct rig {
	struct emu_config config; /* the caller may change it between rig_init() and rig_open() */
	struct loop loop;
	struct engine *engine;
	pthread_t thread;

	int finished, error;
	struct emu_run_stats stats;
	char reason[EMU_WHY_MAX];
};

/* Whatever a test is not about must work, so these end the process if it does not. */
#define MUST(condition) ((condition) ? (void)0 : rig_give_up(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void rig_give_up(const char *file, int line, const char *what);

/* Returns the command's exit status. */
__attribute__((format(printf, 1, 2))) int rig_shell(const char *format, ...);
int rig_number_from(const char *variable, int otherwise);

/* rig.c. The engine has group 0 open, with RIG_PEERS peers. */
void rig_init(struct rig *rig);
void rig_open(struct rig *rig, bool kernel);
void rig_close(struct rig *rig);
/* Returns the real rank's end, and the peer's in @far. */
int rig_connect(struct rig *rig, uint32_t peer, int *far);
/* Likewise, but gives the peer's end to the engine. */
int rig_attach(struct rig *rig, uint32_t peer);
/* Loads it as number 0, in place of any other, and starts it. Returns 0 or a negative errno. */
int rig_start(struct rig *rig, const struct emu_schedule *schedule);
/* From the first call to the second the loop runs, until a run has finished or the engine fails. */
void rig_play(struct rig *rig);
void rig_wait(struct rig *rig);

/* A @payload of NULL is sent as zeros, or discarded. Both return 0 or a negative errno. */
int rig_send(int fd, uint32_t type, const void *payload, int64_t length);
int rig_receive(int fd, struct emu_header *header, void *payload);
/* Returns 0 at the end of the stream, or a negative errno. */
int rig_read_to_the_end(int fd);
/* Over a Unix socket. */
void rig_pass_descriptor(int channel, int *fd, bool sends);

/* wire.c: a NIC alone. */
struct wire {
	struct nic nic;
	struct netlink netlink;
};

void wire_open(struct wire *wire, uint32_t peers);
void wire_close(struct wire *wire);
/* A request with the NIC's index in it. */
struct nl_msg *wire_command(struct wire *wire, enum trainemu_cmd command);
/* Sets one attribute of the link. */
void wire_set(struct wire *wire, enum trainemu_attr type, uint64_t value);
uint64_t wire_stat(struct wire *wire, enum trainemu_attr side, enum trainemu_stats_attr type);
uint32_t wire_peer(const struct wire *wire, uint32_t peer);
/* A blocking socket on the peers' side. */
int wire_socket(const struct wire *wire, int type);
/* A TCP connection to @address on the peers' side. Returns this end, and that one in @far. */
int wire_connect(const struct wire *wire, uint32_t address, int *far);
/* The same for UDP. */
int wire_pair(const struct wire *wire, uint32_t address, int *far);

/* Each adds an attribute, and returns @message. */
static inline struct nl_msg *with(struct nl_msg *message, int type, uint32_t value)
{
	nla_put_u32(message, type, value);
	return message;
}

static inline struct nl_msg *with_u64(struct nl_msg *message, int type, uint64_t value)
{
	nla_put_u64(message, type, value);
	return message;
}

#endif
