/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel engine: sockets and a clock around the stepper that the user-space engine has too. */
#ifndef KMOD_ENGINE_H
#define KMOD_ENGINE_H

#include <linux/in.h>
#include <linux/mutex.h>
#include <net/sock.h>

#include "kmod/link.h"
#include "libemu/core/stepper.h"

#define TEMU_NO_MEMORY "the engine is out of memory; see the module's max_engine_mib"

struct temu_group {
	struct emu_group *group; /* NULL unless it is open */
	struct list_head sockets;
};

/* A schedule whose inputs and steps are still coming. */
struct temu_draft {
	struct emu_schedule schedule;
	u32 id, inputs, steps;
};

struct temu_engine {
	/* The socket that owns it, and the link that it goes down with, if any. */
	struct list_head node;
	struct net *net;
	u32 portid;
	struct temu_link *link;

	/* Socket callbacks and the timer touch only these. */
	struct task_struct *worker;
	struct hrtimer timer;
	bool kicked;
	spinlock_t ready_lock; /* for the list alone */
	struct list_head ready;

	struct mutex lock; /* for the rest */
	struct emu_stepper stepper;
	s64 armed;
	s64 late_after, next_late_event;
	u64 link_late; /* how much of the link's lateness has been put down to runs */
	bool failed, disowned;
	struct temu_draft draft;
	struct temu_group groups[TRAINEMU_MAX_GROUPS];
	struct emu_script *scripts[TRAINEMU_MAX_SCHEDULES];
};

struct temu_socket {
	struct temu_engine *engine;
	struct emu_socket *stepped;
	struct socket *sock; /* NULL once it has hung up */
	struct sockaddr_in own_end, real_end;
	struct list_head node;
	u32 group, peer;
	int low_water;
	int window; /* a clamp that has yet to be set, or 0 */
	bool held, clamped;
	bool told;    /* the real rank knows that it is over, and the ports may be in use again */
	bool writing; /* it is about to write whatever falls due, and needs no waking for that */

	struct list_head ready;
	/* These two are under the lock of the TCP socket. */
	bool readable;
	u64 arrived; /* when the latest bytes did */

	void (*data_ready)(struct sock *sk);
	void (*write_space)(struct sock *sk);
	void (*state_change)(struct sock *sk);
	void (*error_report)(struct sock *sk);
};

/* engine.c. All but the first two need the engine's lock. */
struct temu_engine *temu_engine_create(struct net *net, u32 portid, struct temu_link *link,
				       enum emu_mode mode, const struct emu_link_settings *settings,
				       s64 late_after);
/* After temu_engine_disown(), when no one can find it any more. */
void temu_engine_destroy(struct temu_engine *engine);
/* Resets all its connections, and ends its events. */
void temu_engine_disown(struct temu_engine *engine);
/* Resets the connections of @count groups from @first, and sees that the real rank is told. */
void temu_engine_reset(struct temu_engine *engine, struct temu_group *first, int count);
void temu_engine_close_group(struct temu_group *group);
void temu_engine_drop_draft(struct temu_engine *engine);
/* Resets all its connections, and tells its owner why. */
void temu_engine_fail(struct temu_engine *engine, int err, const char *reason);
/* Has the worker look at the timeline. Any context will do. */
void temu_engine_kick(struct temu_engine *engine);
/* Has the worker serve @socket. Likewise, but not in a hard interrupt. */
void temu_engine_wake(struct temu_socket *socket);

/* socket.c */
int temu_socket_attach(struct temu_engine *engine, u32 group, u32 peer, int fd,
		       struct netlink_ext_ack *extack);
/* Resets the connection, and lets go of it. */
void temu_socket_hang_up(struct temu_socket *socket);
/* After that, resets the real rank's own socket. Returns false if a task is using that just now. */
bool temu_socket_insist(struct temu_socket *socket);
bool temu_socket_unacked(const struct temu_socket *socket);
void temu_socket_destroy(struct temu_socket *socket);

/* stream.c */
void temu_socket_serve(struct temu_socket *socket);

/* event.c */
void temu_event_done(struct temu_engine *engine, u64 cookie, const struct emu_run_stats *stats);
void temu_event_late(struct temu_engine *engine, u64 late);
void temu_event_fault(struct temu_engine *engine, const struct temu_socket *socket, int err,
		      const char *reason);

#endif
