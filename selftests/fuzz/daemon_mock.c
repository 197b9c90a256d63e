// SPDX-License-Identifier: MIT
/* In place of the daemon's parts that need the module, netlink, a libnccl or a child. */
#include "daemon/engine/user.h"
#include "daemon/nccl/layout_private.h"
#include "libemu/fabric.h"

/* The daemon then plans as it does behind a NIC. */
int mock_kernel_engine_create(struct loop *loop, const struct emu_config *config,
			      const char *prefix, struct engine **engine, char why[EMU_WHY_MAX])
{
	struct emu_link_settings link = emu_fabric_live_link(config);
	int err = user_engine_create(loop, &link, engine);

	if (err)
		return emu_refuse(why, "%s", strerror(-err));
	(*engine)->mode = EMU_MODE_PACKET;
	emu_container_of(*engine, struct user_engine, engine)->stepper.mode = EMU_MODE_PACKET;
	return 0;
}

bool mock_is_stranger(const void *daemon, int fd)
{
	return false;
}

bool mock_is_waiting_stranger(const void *daemon, int fd)
{
	return mock_is_stranger(daemon, fd);
}

int mock_nccl_layout_read_as(uid_t user, const char *path, int fd, int version,
			     struct nccl_layout *layout, char why[EMU_WHY_MAX])
{
	for (size_t i = 0; i < nccl_release_count; i++) {
		if (nccl_releases[i].version == version) {
			*layout = *nccl_releases[i].layout;
			return 0;
		}
	}
	return emu_refuse(why, "NCCL %d is not known", version);
}

struct lookout *mock_lookout_create(void *daemon)
{
	return daemon;
}

void mock_lookout_destroy(struct lookout *lookout)
{
}

void mock_lookout_follow(struct lookout *lookout, int pid)
{
}
