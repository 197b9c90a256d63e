/* SPDX-License-Identifier: MIT */
/* The kernel engine's client: kernel.c makes its requests, and kernel_*.c the longer ones. */
#ifndef DAEMON_ENGINE_KERNEL_H
#define DAEMON_ENGINE_KERNEL_H

#include "daemon/engine/engine.h"
#include "daemon/engine/nic.h"

struct kernel_engine {
	struct engine engine;
	struct loop *loop;
	struct netlink netlink;
	struct watch watch;
	struct nic nic;
	int64_t worst_late_ns;
};

static inline struct kernel_engine *kernel_of(struct engine *engine)
{
	return emu_container_of(engine, struct kernel_engine, engine);
}

/* Like netlink_request() with no reply, and keeps the reason where the engine's user finds it. */
int kernel_request(struct kernel_engine *kernel, struct nl_msg *message);

/* kernel_schedule.c */
void kernel_put_format(struct nl_msg *message, const struct emu_frame_format *format);
void kernel_put_model(struct nl_msg *message, const struct emu_link_settings *link);
int kernel_load(struct engine *engine, uint32_t id, const struct emu_schedule *schedule);

/* kernel_link.c */
int kernel_shape_all(struct kernel_engine *kernel, const struct emu_config *config);
int kernel_shape(struct engine *engine, const struct link_change *change,
		 const struct emu_config *changed, int64_t at);
void kernel_count(struct engine *engine, struct engine_counters *counters);

#endif
