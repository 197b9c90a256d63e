// SPDX-License-Identifier: MIT
#include "daemon/engine/kernel.h"

#include <fcntl.h>
#include <unistd.h>

#include "libemu/fabric.h"

#define LATE_AFTER_NS 100000

static void check_overrun(const struct kernel_engine *kernel)
{
	const struct engine_events *events = &kernel->engine.events;

	if (kernel->netlink.overrun && events->failed)
		events->failed(events->owner, -EIO, "some of its events were lost", true);
}

int kernel_request(struct kernel_engine *kernel, struct nl_msg *message)
{
	int err = netlink_request(&kernel->netlink, message, NULL, NULL);

	kernel->engine.reason = err && kernel->netlink.reason[0] ? kernel->netlink.reason : NULL;
	check_overrun(kernel);
	return err;
}

static struct nl_msg *command_with(struct engine *engine, enum trainemu_cmd command,
				   enum trainemu_attr type, uint32_t value)
{
	struct nl_msg *message = netlink_command(&kernel_of(engine)->netlink, command);

	nla_put_u32(message, type, value);
	return message;
}

static int kernel_socket(struct engine *engine)
{
	int fd = nic_peer_socket(&kernel_of(engine)->nic);

	if (fd >= 0 && engine->mode == EMU_MODE_MESSAGE)
		engine_stop_pacing(fd);
	return fd;
}

static int kernel_open(struct engine *engine, uint32_t group, uint32_t nr_peers,
		       const struct emu_frame_format *format)
{
	struct nl_msg *message =
		command_with(engine, TRAINEMU_CMD_GROUP_NEW, TRAINEMU_A_GROUP, group);

	nla_put_u32(message, TRAINEMU_A_COUNT, nr_peers);
	kernel_put_format(message, format);
	return kernel_request(kernel_of(engine), message);
}

static int kernel_attach(struct engine *engine, uint32_t group, uint32_t peer, int fd)
{
	struct nl_msg *message =
		command_with(engine, TRAINEMU_CMD_SOCKET_ADD, TRAINEMU_A_GROUP, group);
	int err;

	nla_put_u32(message, TRAINEMU_A_PEER, peer);
	nla_put_u32(message, TRAINEMU_A_FD, fd);
	err = kernel_request(kernel_of(engine), message);
	close(fd);
	return err;
}

static void kernel_close(struct engine *engine, uint32_t group)
{
	kernel_request(kernel_of(engine),
		       command_with(engine, TRAINEMU_CMD_GROUP_DEL, TRAINEMU_A_GROUP, group));
}

static void kernel_unload(struct engine *engine, uint32_t id)
{
	kernel_request(kernel_of(engine),
		       command_with(engine, TRAINEMU_CMD_SCHEDULE_DEL, TRAINEMU_A_SCHEDULE, id));
}

static int kernel_start(struct engine *engine, uint32_t group, uint32_t schedule,
			const struct emu_start *start)
{
	struct nl_msg *message =
		command_with(engine, TRAINEMU_CMD_RUN_START, TRAINEMU_A_GROUP, group);

	nla_put_u32(message, TRAINEMU_A_SCHEDULE, schedule);
	nla_put_u64(message, TRAINEMU_A_COOKIE, start->cookie);
	nla_put_u64(message, TRAINEMU_A_KEY, start->key);
	nla_put_u64(message, TRAINEMU_A_AT, start->time);
	nla_put_s64(message, TRAINEMU_A_ORIGIN, start->origin);
	if (start->finish)
		nla_put_u64(message, TRAINEMU_A_FINISH, start->finish);
	return kernel_request(kernel_of(engine), message);
}

static void read_state(void *state, struct nlmsghdr *message)
{
	*(struct emu_run_state *)state = (struct emu_run_state){
		.awaits_real_rank = netlink_find(message, TRAINEMU_A_PEER),
		.peer = netlink_get(message, TRAINEMU_A_PEER),
		.type = netlink_get(message, TRAINEMU_A_TYPE),
		.frames_left = netlink_get(message, TRAINEMU_A_FRAMES),
	};
}

static int kernel_query(struct engine *engine, uint32_t group, uint64_t cookie,
			struct emu_run_state *state)
{
	struct nl_msg *message =
		command_with(engine, TRAINEMU_CMD_RUN_GET, TRAINEMU_A_GROUP, group);

	nla_put_u64(message, TRAINEMU_A_COOKIE, cookie);
	return netlink_request(&kernel_of(engine)->netlink, message, read_state, state);
}

static struct nl_msg *model_command(struct engine *engine, enum trainemu_cmd command,
				    const struct emu_link_settings *link)
{
	struct nl_msg *message = netlink_command(&kernel_of(engine)->netlink, command);

	kernel_put_model(message, link);
	return message;
}

static int kernel_tune(struct engine *engine, const struct emu_link_settings *link)
{
	return kernel_request(kernel_of(engine),
			      model_command(engine, TRAINEMU_CMD_ENGINE_SET, link));
}

static void kernel_destroy(struct engine *engine)
{
	struct kernel_engine *kernel = kernel_of(engine);

	loop_close(kernel->loop, &kernel->watch);
	netlink_close(&kernel->netlink);
	if (kernel->nic.own_routes.socket)
		nic_destroy(&kernel->nic);
	free(kernel);
}

static void hear_done(const struct engine_events *events, struct nlmsghdr *message)
{
	const struct emu_run_stats stats = {
		.sent = netlink_get(message, TRAINEMU_A_SENT),
		.received = netlink_get(message, TRAINEMU_A_RECEIVED),
		.end = netlink_get(message, TRAINEMU_A_AT),
		.late_ns = netlink_get(message, TRAINEMU_A_LATE),
		.stall_ns = netlink_get(message, TRAINEMU_A_STALL),
		.turn_ns = netlink_get(message, TRAINEMU_A_TURN_TIME),
		.turns = netlink_get(message, TRAINEMU_A_TURNS),
		.complete = netlink_find(message, TRAINEMU_A_COMPLETE),
	};

	events->finished(events->owner, netlink_get(message, TRAINEMU_A_COOKIE), &stats);
}

static void hear_event(void *owner, struct nlmsghdr *message)
{
	const struct nlattr *reason = netlink_find(message, TRAINEMU_A_REASON);
	struct kernel_engine *kernel = owner;
	const struct engine_events *events = &kernel->engine.events;

	switch (genlmsg_hdr(message)->cmd) {
	case TRAINEMU_CMD_RUN_DONE:
		hear_done(events, message);
		break;
	case TRAINEMU_CMD_LATE:
		kernel->worst_late_ns =
			emu_max(kernel->worst_late_ns, netlink_get(message, TRAINEMU_A_LATE));
		break;
	case TRAINEMU_CMD_FAULT:
		events->failed(events->owner, -(int)netlink_get(message, TRAINEMU_A_ERROR),
			       reason ? nla_get_string(reason) : NULL,
			       !netlink_find(message, TRAINEMU_A_GROUP));
		break;
	default:
		break;
	}
}

static void events_ready(struct watch *watch, uint32_t ready)
{
	struct kernel_engine *kernel = emu_container_of(watch, struct kernel_engine, watch);

	(void)ready;
	netlink_read_events(&kernel->netlink);
	check_overrun(kernel);
}

static int make_engine(struct kernel_engine *kernel, const struct emu_config *config)
{
	struct emu_link_settings link = emu_fabric_live_link(config);
	struct nl_msg *message = model_command(&kernel->engine, TRAINEMU_CMD_ENGINE_NEW, &link);
	int err;

	nla_put_u32(message, TRAINEMU_A_IFINDEX, kernel->nic.index);
	nla_put_u32(message, TRAINEMU_A_MODE, kernel->engine.mode);
	nla_put_u64(message, TRAINEMU_A_LATE_AFTER, LATE_AFTER_NS);
	err = kernel_request(kernel, message) ?: kernel_shape_all(kernel, config);
	if (err)
		return err;
	kernel->netlink.event = hear_event;
	kernel->netlink.owner = kernel;
	/* The loop and libnl each close their own. */
	kernel->watch.fd = fcntl(nl_socket_get_fd(kernel->netlink.socket), F_DUPFD_CLOEXEC, 0);
	return kernel->watch.fd < 0 ? -errno : loop_add(kernel->loop, &kernel->watch);
}

static int set_up(struct kernel_engine *kernel, const struct emu_config *config, const char *prefix,
		  char why[EMU_WHY_MAX])
{
	/* A NIC that adds no time is cheapest with the largest packets. Real ones default to none.
	 */
	struct nic_settings settings = { prefix, config->world, config->mtu,
					 .big_tcp = kernel->engine.mode == EMU_MODE_MESSAGE };
	struct engine_site *site = &kernel->engine.site;
	int err = netlink_open_module(&kernel->netlink);

	if (err) {
		emu_refuse(why, "cannot talk to the module: %s; \"trainemu doctor\" tells more",
			   err == -EPROTONOSUPPORT ? "it is of another version" : strerror(-err));
		return -EIO;
	}
	err = nic_create(&kernel->nic, &settings, why);
	if (err)
		return err;
	snprintf(site->interface, sizeof(site->interface), "%s", kernel->nic.name);
	site->real_address = prefix_real_address(kernel->nic.prefix);
	site->first_peer = prefix_first_peer(kernel->nic.prefix);
	site->peer_stride = 1;

	err = make_engine(kernel, config);
	if (err)
		emu_refuse(why, "the module refuses an engine: %s",
			   netlink_explain(&kernel->netlink, err));
	return err ? -EIO : 0;
}

int kernel_engine_create(struct loop *loop, const struct emu_config *config, const char *prefix,
			 struct engine **engine, char why[EMU_WHY_MAX])
{
	static const struct engine_ops ops = {
		.socket = kernel_socket,
		.open = kernel_open,
		.attach = kernel_attach,
		.close = kernel_close,
		.load = kernel_load,
		.unload = kernel_unload,
		.start = kernel_start,
		.query = kernel_query,
		.tune = kernel_tune,
		.shape = kernel_shape,
		.count = kernel_count,
		.destroy = kernel_destroy,
	};
	struct kernel_engine *kernel = calloc(1, sizeof(*kernel));
	int err;

	if (!kernel) {
		emu_refuse(why, "out of memory");
		return -ENOMEM;
	}
	kernel->engine.ops = &ops;
	kernel->engine.mode =
		config->mode == EMU_LINK_MODE_MESSAGE ? EMU_MODE_MESSAGE : EMU_MODE_PACKET;
	kernel->loop = loop;
	kernel->watch = (struct watch){ -1, EPOLLIN, events_ready };
	err = set_up(kernel, config, prefix, why);
	if (err)
		kernel_destroy(&kernel->engine);
	else
		*engine = &kernel->engine;
	return err;
}
