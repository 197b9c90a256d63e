// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Requests about an engine, its groups and their runs. */
#include "kmod/device.h"
#include "kmod/netlink.h"

static_assert((int)TRAINEMU_MODE_PACKET == (int)EMU_MODE_PACKET);

struct emu_link_settings temu_parse_settings(const struct nlattr *head, int len)
{
	return (struct emu_link_settings){
		.rate_bits_per_s = temu_u64(nla_find(head, len, TRAINEMU_A_RATE)),
		.latency_ns = temu_u64(nla_find(head, len, TRAINEMU_A_LATENCY)),
		.burst_bytes = temu_u32(nla_find(head, len, TRAINEMU_A_BURST)),
		.mss = temu_u32(nla_find(head, len, TRAINEMU_A_MSS)),
		.window_bytes = temu_u32(nla_find(head, len, TRAINEMU_A_WINDOW)),
		.slow_start = nla_get_flag(nla_find(head, len, TRAINEMU_A_SLOW_START)),
		.overhead = (s32)temu_u32(nla_find(head, len, TRAINEMU_A_OVERHEAD)),
	};
}

static int temu_parse_model(struct genl_info *info, struct emu_link_settings *settings)
{
	struct emu_link_model trial;

	*settings = temu_parse_settings(nlmsg_attrdata(info->nlhdr, GENL_HDRLEN),
					nlmsg_attrlen(info->nlhdr, GENL_HDRLEN));
	if (emu_link_model_init(&trial, settings))
		return temu_refuse(info, -EINVAL, "the rate, MSS or overhead is missing or wrong");
	return 0;
}

int temu_nl_engine_new(struct sk_buff *skb, struct genl_info *info)
{
	enum emu_mode mode = temu_u32(info->attrs[TRAINEMU_A_MODE]);
	s64 late_after = temu_u64(info->attrs[TRAINEMU_A_LATE_AFTER]);
	struct emu_link_settings settings;
	struct net_device *dev;
	int err;

	err = temu_require(info, TRAINEMU_A_MODE) ?: temu_parse_model(info, &settings);
	if (err)
		return err;
	if (!info->attrs[TRAINEMU_A_IFINDEX])
		return temu_owner_add(info, NULL, mode, &settings, late_after);

	/* So that the link cannot go down unnoticed in between. */
	rtnl_lock();
	dev = temu_nl_device(genl_info_net(info), info->attrs[TRAINEMU_A_IFINDEX], info->extack);
	err = PTR_ERR_OR_ZERO(dev);
	if (!err) {
		if (netif_running(dev) && netif_carrier_ok(dev))
			err = temu_owner_add(info, temu_device(dev)->link, mode, &settings,
					     late_after);
		else
			err = temu_refuse(info, -ENETDOWN, "both ends of the link must be up");
		dev_put(dev);
	}
	rtnl_unlock();
	return err;
}

static int temu_nl_engine_set(struct temu_engine *engine, struct genl_info *info)
{
	struct emu_link_settings settings;

	return temu_parse_model(info, &settings) ?:
		       emu_stepper_tune(&engine->stepper, &settings, ktime_get_ns());
}

static struct sk_buff *temu_reply_begin(struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (reply)
		genlmsg_put_reply(reply, info, &temu_family, 0, info->genlhdr->cmd);
	return reply;
}

static int temu_reply_send(struct genl_info *info, struct sk_buff *reply, bool overflowed)
{
	if (overflowed) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	nlmsg_end(reply, (struct nlmsghdr *)reply->data);
	return genlmsg_reply(reply, info);
}

static int temu_nl_engine_get(struct temu_engine *engine, struct genl_info *info)
{
	struct sk_buff *reply = temu_reply_begin(info);

	if (!reply)
		return -ENOMEM;
	return temu_reply_send(info, reply,
			       temu_put_u64(reply, TRAINEMU_A_MEMORY, engine->stepper.budget.used));
}

static struct emu_field temu_parse_field(const struct nlattr *nest)
{
	if (!nest)
		return (struct emu_field){};
	return (struct emu_field){
		.offset = temu_u8(nla_find_nested(nest, TRAINEMU_A_FIELD_OFFSET)),
		.width = temu_u8(nla_find_nested(nest, TRAINEMU_A_FIELD_WIDTH)),
	};
}

static struct emu_frame_format temu_parse_format(const struct nlattr *nest)
{
	return (struct emu_frame_format){
		.header_bytes = temu_u32(nla_find_nested(nest, TRAINEMU_A_FORMAT_HEADER_BYTES)),
		.payload_types = temu_u32(nla_find_nested(nest, TRAINEMU_A_FORMAT_PAYLOAD_TYPES)),
		.kept_types = temu_u32(nla_find_nested(nest, TRAINEMU_A_FORMAT_KEPT_TYPES)),
		.thin_from = temu_u32(nla_find_nested(nest, TRAINEMU_A_FORMAT_THIN_FROM)),
		.bare_from = temu_u32(nla_find_nested(nest, TRAINEMU_A_FORMAT_BARE_FROM)),
		.type = temu_parse_field(nla_find_nested(nest, TRAINEMU_A_FORMAT_TYPE)),
		.key = temu_parse_field(nla_find_nested(nest, TRAINEMU_A_FORMAT_KEY)),
		.length = temu_parse_field(nla_find_nested(nest, TRAINEMU_A_FORMAT_LENGTH)),
		.total = temu_parse_field(nla_find_nested(nest, TRAINEMU_A_FORMAT_TOTAL)),
	};
}

static int temu_nl_group_new(struct temu_engine *engine, struct genl_info *info)
{
	int err = temu_require(info, TRAINEMU_A_GROUP, TRAINEMU_A_COUNT, TRAINEMU_A_FORMAT);
	struct emu_frame_format format;
	struct temu_group *group;

	if (err)
		return err;
	group = &engine->groups[nla_get_u32(info->attrs[TRAINEMU_A_GROUP])];
	if (group->group)
		return temu_refuse(info, -EEXIST, "the group exists");
	format = temu_parse_format(info->attrs[TRAINEMU_A_FORMAT]);
	if (!emu_frame_format_valid(&format))
		return temu_refuse(
			info, -EINVAL,
			"the format's fields do not fit its header, or it both keeps and thins");
	INIT_LIST_HEAD(&group->sockets);
	return emu_group_open(&engine->stepper, nla_get_u32(info->attrs[TRAINEMU_A_COUNT]), &format,
			      &group->group);
}

static struct temu_group *temu_requested_group(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_group *group;

	if (temu_require(info, TRAINEMU_A_GROUP))
		return ERR_PTR(-EINVAL);
	group = &engine->groups[nla_get_u32(info->attrs[TRAINEMU_A_GROUP])];
	return group->group ? group : ERR_PTR(temu_refuse(info, -ENOENT, "there is no such group"));
}

/* A run is over when TCP has its last frame, which the real rank may still be waiting for. */
static bool temu_is_awaited(const struct temu_group *group)
{
	const struct temu_socket *socket;

	list_for_each_entry(socket, &group->sockets, node)
		if (temu_socket_unacked(socket))
			return true;
	return emu_group_has_runs(group->group);
}

static int temu_nl_group_del(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_group *group = temu_requested_group(engine, info);

	if (IS_ERR(group))
		return PTR_ERR(group);
	/* A reset is sent only once, so one that the job waits for must not be lost. */
	if (temu_is_awaited(group))
		temu_engine_reset(engine, group, 1);
	temu_engine_close_group(group);
	return 0;
}

static int temu_nl_socket_add(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_group *group = temu_requested_group(engine, info);
	int err = PTR_ERR_OR_ZERO(group) ?: temu_require(info, TRAINEMU_A_PEER, TRAINEMU_A_FD);

	if (err)
		return err;
	if (engine->failed)
		return temu_refuse(info, -ESHUTDOWN, "the engine has failed");
	return temu_socket_attach(engine, group - engine->groups,
				  nla_get_u32(info->attrs[TRAINEMU_A_PEER]),
				  nla_get_u32(info->attrs[TRAINEMU_A_FD]), info->extack);
}

static int temu_nl_run_start(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_group *group = temu_requested_group(engine, info);
	const struct emu_start start = {
		.cookie = temu_u64(info->attrs[TRAINEMU_A_COOKIE]),
		.key = temu_u64(info->attrs[TRAINEMU_A_KEY]),
		.time = temu_u64(info->attrs[TRAINEMU_A_AT]),
		.origin = temu_u64(info->attrs[TRAINEMU_A_ORIGIN]),
		.finish = temu_u64(info->attrs[TRAINEMU_A_FINISH]),
	};
	struct emu_script *script;
	int err;

	err = PTR_ERR_OR_ZERO(group) ?: temu_require(info, TRAINEMU_A_SCHEDULE, TRAINEMU_A_COOKIE);
	if (err)
		return err;
	script = engine->scripts[nla_get_u32(info->attrs[TRAINEMU_A_SCHEDULE])];
	if (!script)
		return temu_refuse(info, -ENOENT, "there is no such schedule");
	err = emu_group_start(group->group, script, &start);
	if (err == -EINVAL)
		GENL_SET_ERR_MSG(
			info,
			"the schedule is for another size of group, or the origin is out of range");
	return err;
}

static int temu_nl_run_get(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_group *group = temu_requested_group(engine, info);
	int err = PTR_ERR_OR_ZERO(group) ?: temu_require(info, TRAINEMU_A_COOKIE);
	struct emu_run_state state;
	struct sk_buff *reply;

	if (err)
		return err;
	if (emu_group_query(group->group, nla_get_u64(info->attrs[TRAINEMU_A_COOKIE]), &state))
		return temu_refuse(info, -ENOENT, "there is no such run");
	reply = temu_reply_begin(info);
	if (!reply)
		return -ENOMEM;
	return temu_reply_send(info, reply,
			       temu_put_u64(reply, TRAINEMU_A_FRAMES, state.frames_left) ||
				       (state.awaits_real_rank &&
					(nla_put_u32(reply, TRAINEMU_A_PEER, state.peer) ||
					 nla_put_u32(reply, TRAINEMU_A_TYPE, state.type))));
}

typedef int temu_handler(struct temu_engine *engine, struct genl_info *info);

int temu_nl_engine_do(struct sk_buff *skb, struct genl_info *info)
{
	static temu_handler *const handlers[] = {
		[TRAINEMU_CMD_ENGINE_GET] = temu_nl_engine_get,
		[TRAINEMU_CMD_ENGINE_SET] = temu_nl_engine_set,
		[TRAINEMU_CMD_GROUP_NEW] = temu_nl_group_new,
		[TRAINEMU_CMD_GROUP_DEL] = temu_nl_group_del,
		[TRAINEMU_CMD_SOCKET_ADD] = temu_nl_socket_add,
		[TRAINEMU_CMD_SCHEDULE_NEW] = temu_nl_schedule_new,
		[TRAINEMU_CMD_SCHEDULE_ADD] = temu_nl_schedule_add,
		[TRAINEMU_CMD_SCHEDULE_DEL] = temu_nl_schedule_del,
		[TRAINEMU_CMD_RUN_START] = temu_nl_run_start,
		[TRAINEMU_CMD_RUN_GET] = temu_nl_run_get,
	};
	struct temu_engine *engine = temu_owner_lock_engine(info);
	int err;

	if (!engine)
		return temu_refuse(info, -ENOENT, "this socket has no engine");
	err = handlers[info->genlhdr->cmd](engine, info);
	if (err == -ENOMEM)
		GENL_SET_ERR_MSG(info, TEMU_NO_MEMORY);
	if (emu_timeline_next_alarm(&engine->stepper.timeline) < engine->armed ||
	    engine->stepper.error)
		temu_engine_kick(engine);
	mutex_unlock(&engine->lock);
	return err;
}
