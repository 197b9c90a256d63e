/* SPDX-License-Identifier: MIT */
/* The user-space engine: user.c keeps its tables and its clock, and user_socket.c moves bytes. */
#ifndef DAEMON_ENGINE_USER_H
#define DAEMON_ENGINE_USER_H

#include "daemon/engine/engine.h"

struct user_group {
	struct emu_group *group;
	struct emu_list sockets;
	bool keeps; /* some payloads */
};

struct user_engine {
	struct engine engine;
	struct loop *loop;
	struct emu_stepper stepper;
	struct emu_list woken;

	struct watch timer;
	int64_t armed;
	int64_t lead_ns; /* how long the host takes to wake us, mostly more */

	uint32_t nr_groups, nr_drowsy;
	struct user_group groups[ENGINE_MAX_GROUPS];
	struct emu_script *scripts[ENGINE_MAX_SCHEDULES];
};

struct user_socket {
	struct watch watch;
	struct user_engine *engine;
	struct emu_socket *socket;
	struct emu_list node; /* in its group */
	struct emu_list woken;
	int low_water; /* SO_RCVLOWAT */
	bool drowsy;   /* a few bytes more would not wake us */
	bool held, full, clamped, keeps;
};

int user_socket_attach(struct user_engine *engine, struct user_group *group, uint32_t peer, int fd);
void user_socket_destroy(struct user_socket *socket);
void user_socket_wake(void *owner);
void user_socket_discard(void *payload);
/* Does what it was woken for. */
void user_socket_serve(struct user_socket *socket);

#endif
