// SPDX-License-Identifier: MIT
#include "daemon/plans.h"

#define MAX_BYTES ((size_t)32 << 20)

struct plans {
	struct engine *engine;
	struct emu_list list; /* least recently used first */
	uint32_t count;
	size_t bytes;
	bool id_used[ENGINE_MAX_SCHEDULES];
};

struct plans *plans_create(struct engine *engine)
{
	struct plans *plans = calloc(1, sizeof(*plans));

	if (plans) {
		plans->engine = engine;
		emu_list_init(&plans->list);
	}
	return plans;
}

void plan_put(struct loaded_plan *plan)
{
	if (!plan || --plan->users)
		return;
	plan->maker->free(plan);
	free(plan);
}

static void evict_until(struct plans *plans, uint32_t count, size_t bytes)
{
	emu_list_for_each(struct loaded_plan, plan, &plans->list, node) {
		if (plans->count <= count && plans->bytes <= bytes)
			return;
		plans->engine->ops->unload(plans->engine, plan->id);
		plans->id_used[plan->id] = false;
		plans->count--;
		plans->bytes -= plan->bytes;
		emu_list_remove(&plan->node);
		plan_put(plan);
	}
}

void plans_destroy(struct plans *plans)
{
	if (plans)
		evict_until(plans, 0, 0);
	free(plans);
}

uint64_t digest_number(uint64_t digest, uint64_t number)
{
	digest = (digest ^ number) * 0x9e3779b97f4a7c15 + 1;
	return digest ^ digest >> 32;
}

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(digest)) {
		uint64_t number;

		memcpy(&number, (const char *)bytes + done, sizeof(number));
		digest = digest_number(digest, number);
	}
	return digest;
}

static uint64_t digest_route(uint64_t digest, const struct route *route)
{
	const struct emu_link_settings *link = &route->link.settings;
	const int64_t numbers[] = { link->rate_bits_per_s, link->latency_ns, link->burst_bytes,
				    route->port, route->real_sharers };

	return digest_bytes(digest, numbers, sizeof(numbers));
}

static struct loaded_plan *find(struct plans *plans, uint64_t digest)
{
	for (struct emu_list *node = plans->list.prev; node != &plans->list; node = node->prev) {
		struct loaded_plan *plan = emu_container_of(node, struct loaded_plan, node);

		if (plan->digest != digest)
			continue;
		emu_list_remove(&plan->node);
		emu_list_append(&plans->list, &plan->node);
		plan->users++;
		return plan;
	}
	return NULL;
}

static int load(struct plans *plans, struct loaded_plan *plan, const struct route *route)
{
	struct emu_schedule schedule = *plan->schedule;
	int err;

	route_apply(route, &schedule);
	evict_until(plans, ENGINE_MAX_SCHEDULES - 1, MAX_BYTES);
	for (plan->id = 0; plans->id_used[plan->id];)
		plan->id++;
	err = plans->engine->ops->load(plans->engine, plan->id, &schedule);
	if (err) {
		plan->maker->free(plan);
		return err;
	}
	/* The engine has a copy of the steps. */
	plan->bytes += 2 * sizeof(struct emu_step) * schedule.nr_steps;
	plan->users = 2;
	plans->id_used[plan->id] = true;
	plans->count++;
	plans->bytes += plan->bytes;
	emu_list_append(&plans->list, &plan->node);
	return 0;
}

int plans_get(struct plans *plans, const struct plan_maker *maker, const void *situation,
	      uint64_t digest, const struct route *route, struct loaded_plan **plan)
{
	struct loaded_plan *new;
	int err;

	digest = digest_route(digest, route);
	*plan = find(plans, digest);
	if (*plan)
		return 0;
	new = calloc(1, maker->size);
	if (!new)
		return -ENOMEM;
	*new = (struct loaded_plan){ .maker = maker, .digest = digest };
	err = maker->make(new, situation) ?: load(plans, new, route);
	if (err)
		free(new);
	else
		*plan = new;
	return err;
}
