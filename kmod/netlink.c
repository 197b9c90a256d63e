// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The family's commands, and what each may carry. */
#include <linux/module.h>

#include "kmod/netlink.h"

/* Linux 6.1 does not let these be const. */
static struct netlink_range_validation temu_rates = { .max = TRAINEMU_MAX_RATE };
static struct netlink_range_validation temu_latencies = { .max = TRAINEMU_MAX_LATENCY };
static struct netlink_range_validation temu_jitters = { .max = TRAINEMU_MAX_JITTER };
static struct netlink_range_validation temu_losses = { .max = TRAINEMU_MAX_LOSS };
static struct netlink_range_validation temu_sizes = { .max = TRAINEMU_MAX_BYTES };
static struct netlink_range_validation temu_counts = { .min = 1, .max = TRAINEMU_MAX_PEERS };
static struct netlink_range_validation temu_instants = { .max = EMU_NEVER / 2 };

#define TEMU_RATE NLA_POLICY_FULL_RANGE(NLA_U64, &temu_rates)
#define TEMU_LATENCY NLA_POLICY_FULL_RANGE(NLA_U64, &temu_latencies)
#define TEMU_JITTER NLA_POLICY_FULL_RANGE(NLA_U32, &temu_jitters)
#define TEMU_LOSS NLA_POLICY_FULL_RANGE(NLA_U32, &temu_losses)
#define TEMU_SIZE NLA_POLICY_FULL_RANGE(NLA_U32, &temu_sizes)
#define TEMU_COUNT NLA_POLICY_FULL_RANGE(NLA_U32, &temu_counts)
#define TEMU_INSTANT NLA_POLICY_FULL_RANGE(NLA_U64, &temu_instants)
#define TEMU_OVERHEAD NLA_POLICY_RANGE(NLA_S32, -256, 256)
#define TEMU_GROUP NLA_POLICY_MAX(NLA_U32, TRAINEMU_MAX_GROUPS - 1)
#define TEMU_SCHEDULE NLA_POLICY_MAX(NLA_U32, TRAINEMU_MAX_SCHEDULES - 1)

static const struct nla_policy temu_get_policy[] = {
	[TRAINEMU_A_IFINDEX] = { .type = NLA_U32 },
};

static const struct nla_policy temu_link_set_policy[] = {
	[TRAINEMU_A_IFINDEX] = { .type = NLA_U32 },
	[TRAINEMU_A_AT] = TEMU_INSTANT,
	[TRAINEMU_A_TX_RATE] = TEMU_RATE,
	[TRAINEMU_A_RX_RATE] = TEMU_RATE,
	[TRAINEMU_A_OVERHEAD] = TEMU_OVERHEAD,
	[TRAINEMU_A_BURST] = TEMU_SIZE,
	[TRAINEMU_A_QUEUE] = TEMU_SIZE,
	[TRAINEMU_A_LATENCY] = TEMU_LATENCY,
	[TRAINEMU_A_JITTER] = TEMU_JITTER,
	[TRAINEMU_A_LOSS] = TEMU_LOSS,
	[TRAINEMU_A_SEED] = { .type = NLA_U32 },
	[TRAINEMU_A_PASSIVE] = NLA_POLICY_MAX(NLA_U8, 1),
	[TRAINEMU_A_BACKPRESSURE] = NLA_POLICY_MAX(NLA_U8, 1),
	[TRAINEMU_A_ADDRESS] = { .type = NLA_U32 },
	[TRAINEMU_A_COUNT] = TEMU_COUNT,
};

static const struct nla_policy temu_peer_set_policy[] = {
	[TRAINEMU_A_IFINDEX] = { .type = NLA_U32 },
	[TRAINEMU_A_AT] = TEMU_INSTANT,
	[TRAINEMU_A_LATENCY] = TEMU_LATENCY,
	[TRAINEMU_A_JITTER] = TEMU_JITTER,
	[TRAINEMU_A_LOSS] = TEMU_LOSS,
	[TRAINEMU_A_ADDRESS] = { .type = NLA_U32 },
	[TRAINEMU_A_COUNT] = TEMU_COUNT,
};

static const struct nla_policy temu_engine_new_policy[] = {
	[TRAINEMU_A_IFINDEX] = { .type = NLA_U32 },
	[TRAINEMU_A_OVERHEAD] = TEMU_OVERHEAD,
	[TRAINEMU_A_BURST] = TEMU_SIZE,
	[TRAINEMU_A_LATENCY] = TEMU_LATENCY,
	[TRAINEMU_A_MODE] = NLA_POLICY_MAX(NLA_U32, TRAINEMU_MODE_PACKET),
	[TRAINEMU_A_RATE] = TEMU_RATE,
	[TRAINEMU_A_MSS] = { .type = NLA_U32 },
	[TRAINEMU_A_WINDOW] = TEMU_SIZE,
	[TRAINEMU_A_SLOW_START] = { .type = NLA_FLAG },
	[TRAINEMU_A_LATE_AFTER] = TEMU_INSTANT,
};

static const struct nla_policy temu_engine_set_policy[] = {
	[TRAINEMU_A_OVERHEAD] = TEMU_OVERHEAD,
	[TRAINEMU_A_BURST] = TEMU_SIZE,
	[TRAINEMU_A_LATENCY] = TEMU_LATENCY,
	[TRAINEMU_A_RATE] = TEMU_RATE,
	[TRAINEMU_A_MSS] = { .type = NLA_U32 },
	[TRAINEMU_A_WINDOW] = TEMU_SIZE,
	[TRAINEMU_A_SLOW_START] = { .type = NLA_FLAG },
};

static const struct nla_policy temu_empty_policy[TRAINEMU_A_PAD + 1];

static const struct nla_policy temu_field_policy[] = {
	[TRAINEMU_A_FIELD_OFFSET] = { .type = NLA_U8 },
	[TRAINEMU_A_FIELD_WIDTH] = { .type = NLA_U8 },
};

static const struct nla_policy temu_format_policy[] = {
	[TRAINEMU_A_FORMAT_HEADER_BYTES] = { .type = NLA_U32 },
	[TRAINEMU_A_FORMAT_PAYLOAD_TYPES] = { .type = NLA_U32 },
	[TRAINEMU_A_FORMAT_KEPT_TYPES] = { .type = NLA_U32 },
	[TRAINEMU_A_FORMAT_THIN_FROM] = { .type = NLA_U32 },
	[TRAINEMU_A_FORMAT_BARE_FROM] = { .type = NLA_U32 },
	[TRAINEMU_A_FORMAT_TYPE] = NLA_POLICY_NESTED(temu_field_policy),
	[TRAINEMU_A_FORMAT_KEY] = NLA_POLICY_NESTED(temu_field_policy),
	[TRAINEMU_A_FORMAT_LENGTH] = NLA_POLICY_NESTED(temu_field_policy),
	[TRAINEMU_A_FORMAT_TOTAL] = NLA_POLICY_NESTED(temu_field_policy),
};

static const struct nla_policy temu_group_new_policy[] = {
	[TRAINEMU_A_COUNT] = TEMU_COUNT,
	[TRAINEMU_A_GROUP] = TEMU_GROUP,
	[TRAINEMU_A_FORMAT] = NLA_POLICY_NESTED(temu_format_policy),
};

static const struct nla_policy temu_group_del_policy[] = {
	[TRAINEMU_A_GROUP] = TEMU_GROUP,
};

static const struct nla_policy temu_socket_add_policy[] = {
	[TRAINEMU_A_GROUP] = TEMU_GROUP,
	[TRAINEMU_A_PEER] = { .type = NLA_U32 },
	[TRAINEMU_A_FD] = { .type = NLA_U32 },
};

/* The ranges within a schedule are for emu_schedule_fault() to judge, as in the other engine. */
static const struct nla_policy temu_wait_policy[] = {
	[TRAINEMU_A_WAIT_EDGE] = { .type = NLA_U32 },
	[TRAINEMU_A_WAIT_INPUT] = { .type = NLA_U32 },
	[TRAINEMU_A_WAIT_FIRST] = { .type = NLA_U32 },
	[TRAINEMU_A_WAIT_STRIDE] = { .type = NLA_S32 },
	[TRAINEMU_A_WAIT_DELAY] = { .type = NLA_S64 },
};

static const struct nla_policy temu_input_policy[] = {
	[TRAINEMU_A_FRAMES_PEER] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_PEER_STRIDE] = { .type = NLA_S32 },
	[TRAINEMU_A_FRAMES_COUNT] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_TYPE] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_FLAGS] = { .type = NLA_U32 },
};

static const struct nla_policy temu_step_policy[] = {
	[TRAINEMU_A_FRAMES_PEER] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_PEER_STRIDE] = { .type = NLA_S32 },
	[TRAINEMU_A_FRAMES_COUNT] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_TYPE] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_FLAGS] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_AFTER] = { .type = NLA_U32 },
	[TRAINEMU_A_FRAMES_LENGTH] = { .type = NLA_S64 },
	[TRAINEMU_A_FRAMES_AT] = { .type = NLA_S64 },
	[TRAINEMU_A_FRAMES_TRANSIT] = { .type = NLA_S64 },
	[TRAINEMU_A_FRAMES_WAIT] = NLA_POLICY_NESTED(temu_wait_policy),
	[TRAINEMU_A_FRAMES_SECOND_WAIT] = NLA_POLICY_NESTED(temu_wait_policy),
};

static const struct nla_policy temu_schedule_new_policy[] = {
	[TRAINEMU_A_LATENCY] = { .type = NLA_U64 },
	[TRAINEMU_A_COUNT] = TEMU_COUNT,
	[TRAINEMU_A_RATE] = TEMU_RATE,
	[TRAINEMU_A_SCHEDULE] = TEMU_SCHEDULE,
	[TRAINEMU_A_NR_INPUTS] = { .type = NLA_U32 },
	[TRAINEMU_A_NR_STEPS] = { .type = NLA_U32 },
	[TRAINEMU_A_PORT] = { .type = NLA_U32 },
	[TRAINEMU_A_MODEL] = NLA_POLICY_NESTED(temu_engine_set_policy),
	[TRAINEMU_A_INPUT] = NLA_POLICY_NESTED(temu_input_policy),
	[TRAINEMU_A_STEP] = NLA_POLICY_NESTED(temu_step_policy),
};

static const struct nla_policy temu_schedule_add_policy[] = {
	[TRAINEMU_A_INPUT] = NLA_POLICY_NESTED(temu_input_policy),
	[TRAINEMU_A_STEP] = NLA_POLICY_NESTED(temu_step_policy),
};

static const struct nla_policy temu_schedule_del_policy[] = {
	[TRAINEMU_A_SCHEDULE] = TEMU_SCHEDULE,
};

static const struct nla_policy temu_run_start_policy[] = {
	[TRAINEMU_A_AT] = TEMU_INSTANT,		[TRAINEMU_A_GROUP] = TEMU_GROUP,
	[TRAINEMU_A_SCHEDULE] = TEMU_SCHEDULE,	[TRAINEMU_A_COOKIE] = { .type = NLA_U64 },
	[TRAINEMU_A_KEY] = { .type = NLA_U64 }, [TRAINEMU_A_ORIGIN] = { .type = NLA_S64 },
	[TRAINEMU_A_FINISH] = TEMU_INSTANT,
};

static const struct nla_policy temu_run_get_policy[] = {
	[TRAINEMU_A_GROUP] = TEMU_GROUP,
	[TRAINEMU_A_COOKIE] = { .type = NLA_U64 },
};

#define TEMU_CHANGE(command, handler, attrs)                                                \
	{                                                                                   \
		.cmd = TRAINEMU_CMD_##command, .flags = GENL_ADMIN_PERM, .doit = (handler), \
		.policy = attrs, .maxattr = ARRAY_SIZE(attrs) - 1,                          \
	}

static const struct genl_ops temu_ops[] = {
	{
		.cmd = TRAINEMU_CMD_LINK_GET,
		.doit = temu_nl_link_get,
		.dumpit = temu_nl_link_dump,
		.policy = temu_get_policy,
		.maxattr = TRAINEMU_A_IFINDEX,
	},
	{
		.cmd = TRAINEMU_CMD_PEER_GET,
		.dumpit = temu_nl_peer_dump,
		.policy = temu_get_policy,
		.maxattr = TRAINEMU_A_IFINDEX,
	},
	TEMU_CHANGE(LINK_SET, temu_nl_link_set, temu_link_set_policy),
	TEMU_CHANGE(PEER_SET, temu_nl_peer_set, temu_peer_set_policy),
	TEMU_CHANGE(ENGINE_NEW, temu_nl_engine_new, temu_engine_new_policy),
	TEMU_CHANGE(ENGINE_GET, temu_nl_engine_do, temu_empty_policy),
	TEMU_CHANGE(ENGINE_SET, temu_nl_engine_do, temu_engine_set_policy),
	TEMU_CHANGE(GROUP_NEW, temu_nl_engine_do, temu_group_new_policy),
	TEMU_CHANGE(GROUP_DEL, temu_nl_engine_do, temu_group_del_policy),
	TEMU_CHANGE(SOCKET_ADD, temu_nl_engine_do, temu_socket_add_policy),
	TEMU_CHANGE(SCHEDULE_NEW, temu_nl_engine_do, temu_schedule_new_policy),
	TEMU_CHANGE(SCHEDULE_ADD, temu_nl_engine_do, temu_schedule_add_policy),
	TEMU_CHANGE(SCHEDULE_DEL, temu_nl_engine_do, temu_schedule_del_policy),
	TEMU_CHANGE(RUN_START, temu_nl_engine_do, temu_run_start_policy),
	TEMU_CHANGE(RUN_GET, temu_nl_engine_do, temu_run_get_policy),
};

struct genl_family temu_family __ro_after_init = {
	.name = TRAINEMU_GENL_NAME,
	.version = TRAINEMU_GENL_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = temu_ops,
	.n_ops = ARRAY_SIZE(temu_ops),
};

int temu_require_all(struct genl_info *info, const int *attrs)
{
	for (; *attrs; attrs++)
		if (GENL_REQ_ATTR_CHECK(info, *attrs))
			return temu_refuse(info, -EINVAL, "a required attribute is missing");
	return 0;
}
