// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gathers a schedule from its messages. The policies have checked every attribute's shape. */
#include "kmod/netlink.h"

static_assert(TRAINEMU_INPUT_HOLD == EMU_INPUT_HOLD && TRAINEMU_INPUT_KEEP == EMU_INPUT_KEEP);
static_assert(TRAINEMU_STEP_ECHO_LENGTH == EMU_STEP_ECHO_LENGTH);
static_assert(TRAINEMU_STEP_REFLECT == EMU_STEP_REFLECT);
static_assert((int)TRAINEMU_EDGE_START == EMU_EDGE_START && (int)TRAINEMU_EDGE_END == EMU_EDGE_END);

static struct emu_wait temu_parse_wait(const struct nlattr *nest)
{
	if (!nest)
		return (struct emu_wait){};
	return (struct emu_wait){
		.edge = temu_u32(nla_find_nested(nest, TRAINEMU_A_WAIT_EDGE)),
		.input = temu_u32(nla_find_nested(nest, TRAINEMU_A_WAIT_INPUT)),
		.first = temu_u32(nla_find_nested(nest, TRAINEMU_A_WAIT_FIRST)),
		.stride = temu_u32(nla_find_nested(nest, TRAINEMU_A_WAIT_STRIDE)),
		.delay_ns = temu_u64(nla_find_nested(nest, TRAINEMU_A_WAIT_DELAY)),
	};
}

static struct emu_input temu_parse_input(const struct nlattr *nest)
{
	return (struct emu_input){
		.peer = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_PEER)),
		.peer_stride = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_PEER_STRIDE)),
		.count = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_COUNT)),
		.type = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_TYPE)),
		.flags = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_FLAGS)),
	};
}

static struct emu_step temu_parse_step(const struct nlattr *nest)
{
	struct emu_input frames = temu_parse_input(nest);

	return (struct emu_step){
		.peer = frames.peer,
		.peer_stride = frames.peer_stride,
		.count = frames.count,
		.type = frames.type,
		.flags = frames.flags,
		.after = temu_u32(nla_find_nested(nest, TRAINEMU_A_FRAMES_AFTER)),
		.length = temu_u64(nla_find_nested(nest, TRAINEMU_A_FRAMES_LENGTH)),
		.at_ns = temu_u64(nla_find_nested(nest, TRAINEMU_A_FRAMES_AT)),
		.transit_ns = temu_u64(nla_find_nested(nest, TRAINEMU_A_FRAMES_TRANSIT)),
		.waits[0] = temu_parse_wait(nla_find_nested(nest, TRAINEMU_A_FRAMES_WAIT)),
		.waits[1] = temu_parse_wait(nla_find_nested(nest, TRAINEMU_A_FRAMES_SECOND_WAIT)),
	};
}

static int temu_draft_extend(struct temu_draft *draft, struct genl_info *info)
{
	struct emu_schedule *schedule = &draft->schedule;
	const struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == TRAINEMU_A_INPUT && draft->inputs < schedule->nr_inputs)
			schedule->inputs[draft->inputs++] = temu_parse_input(attr);
		else if (nla_type(attr) == TRAINEMU_A_STEP && draft->steps < schedule->nr_steps)
			schedule->steps[draft->steps++] = temu_parse_step(attr);
		else if (nla_type(attr) == TRAINEMU_A_INPUT || nla_type(attr) == TRAINEMU_A_STEP)
			return temu_refuse(info, -E2BIG,
					   "more inputs or steps than were announced");
		cond_resched();
	}
	return 0;
}

static int temu_draft_load(struct temu_engine *engine, struct genl_info *info)
{
	const struct temu_draft *draft = &engine->draft;
	const char *fault = emu_schedule_fault(&draft->schedule);

	if (fault)
		return temu_refuse(info, -EINVAL, fault);
	return emu_script_load(&engine->stepper, &draft->schedule, &engine->scripts[draft->id]);
}

int temu_nl_schedule_add(struct temu_engine *engine, struct genl_info *info)
{
	struct temu_draft *draft = &engine->draft;
	int err;

	if (!draft->schedule.nr_peers)
		return temu_refuse(info, -ENOENT, "no schedule is being loaded");
	err = temu_draft_extend(draft, info);
	if (!err &&
	    (draft->inputs < draft->schedule.nr_inputs || draft->steps < draft->schedule.nr_steps))
		return 0;
	err = err ?: temu_draft_load(engine, info);
	temu_engine_drop_draft(engine);
	return err;
}

int temu_nl_schedule_new(struct temu_engine *engine, struct genl_info *info)
{
	int err = temu_require(info, TRAINEMU_A_SCHEDULE, TRAINEMU_A_COUNT);
	const struct nlattr *model = info->attrs[TRAINEMU_A_MODEL];
	struct emu_budget *budget = &engine->stepper.budget;
	struct temu_draft *draft = &engine->draft;
	struct emu_schedule schedule = {
		.nr_peers = temu_u32(info->attrs[TRAINEMU_A_COUNT]),
		.nr_inputs = temu_u32(info->attrs[TRAINEMU_A_NR_INPUTS]),
		.nr_steps = temu_u32(info->attrs[TRAINEMU_A_NR_STEPS]),
		.detour_bits_per_s = temu_u64(info->attrs[TRAINEMU_A_RATE]),
		.detour_ns = temu_u64(info->attrs[TRAINEMU_A_LATENCY]),
		.port = temu_u32(info->attrs[TRAINEMU_A_PORT]),
	};

	temu_engine_drop_draft(engine);
	if (err)
		return err;
	draft->id = nla_get_u32(info->attrs[TRAINEMU_A_SCHEDULE]);
	if (engine->scripts[draft->id])
		return temu_refuse(info, -EEXIST, "the schedule exists");
	if (schedule.nr_inputs > EMU_MAX_INPUTS || schedule.nr_steps > EMU_MAX_STEPS)
		return temu_refuse(info, -E2BIG, "too many inputs or steps");

	if (model)
		schedule.link = temu_parse_settings(nla_data(model), nla_len(model));
	schedule.inputs = emu_alloc(budget, schedule.nr_inputs, sizeof(*schedule.inputs));
	schedule.steps = emu_alloc(budget, schedule.nr_steps, sizeof(*schedule.steps));
	draft->schedule = schedule;
	if (schedule.inputs && schedule.steps)
		return temu_nl_schedule_add(engine, info);
	temu_engine_drop_draft(engine);
	return -ENOMEM;
}

int temu_nl_schedule_del(struct temu_engine *engine, struct genl_info *info)
{
	int err = temu_require(info, TRAINEMU_A_SCHEDULE);
	struct emu_script **script;

	if (err)
		return err;
	script = &engine->scripts[nla_get_u32(info->attrs[TRAINEMU_A_SCHEDULE])];
	if (!*script)
		return temu_refuse(info, -ENOENT, "there is no such schedule");
	emu_script_put(*script);
	*script = NULL;
	return 0;
}
