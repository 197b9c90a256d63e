// SPDX-License-Identifier: MIT
#include "libemu/parallel.h"

#include <string.h>

static const char *const keys[EMU_AXES] = { "tp", "cp", "ep", "dp", "pp" };

/* Each digit of an order picks one of the axes that are left. */
static void unpack_order(int64_t order, enum emu_axis_kind kinds[EMU_AXES])
{
	unsigned int taken = 0;

	for (int i = 0; i < EMU_AXES; order /= EMU_AXES - i, i++) {
		int64_t skip = order % (EMU_AXES - i);
		enum emu_axis_kind kind = 0;

		while (taken >> kind & 1 || skip--)
			kind++;
		taken |= 1u << kind;
		kinds[i] = kind;
	}
}

int emu_parse_order(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	int64_t order = 0, weight = 1;
	unsigned int taken = 0;

	for (const char *word = text;; word++) {
		size_t length = strcspn(word, "-");
		int kind = 0;

		while (kind < EMU_AXES && (length != 2 || strncasecmp(word, keys[kind], 2) != 0))
			kind++;
		if (kind == EMU_AXES || taken >> kind & 1)
			return emu_refuse(
				why,
				"\"%.40s\" is no order; name each of tp, cp, ep, dp and pp "
				"at most once, neighbours first, as in tp-dp-pp",
				text);
		order += weight * __builtin_popcount(~taken & ((1u << kind) - 1));
		weight *= EMU_AXES - __builtin_popcount(taken);
		taken |= 1u << kind;
		word += length;
		if (!*word)
			break;
	}
	*value = order;
	return 0;
}

const char *emu_format_order(int64_t value, char text[EMU_UNIT_MAX])
{
	enum emu_axis_kind kinds[EMU_AXES];
	int length = 0;

	unpack_order(value, kinds);
	for (int i = 0; i < EMU_AXES; i++)
		length += snprintf(text + length, EMU_UNIT_MAX - length, "%s%s", i ? "-" : "",
				   keys[kinds[i]]);
	return text;
}

void emu_parallel_strides(int64_t order, const int64_t sizes[EMU_AXES], uint32_t strides[EMU_AXES])
{
	enum emu_axis_kind kinds[EMU_AXES];
	uint32_t stride = 1;

	unpack_order(order, kinds);
	for (int i = 0; i < EMU_AXES; i++) {
		strides[kinds[i]] = stride;
		stride *= sizes[kinds[i]];
	}
}

struct emu_axis emu_parallel_axis(const struct emu_config *config, uint32_t rank,
				  enum emu_axis_kind kind)
{
	static const char *const names[EMU_AXES] = { "tensor", "context", "expert", "data",
						     "pipeline" };
	int64_t sizes[EMU_AXES] = { config->tp, config->cp ?: 1, config->ep ?: 1, 1, config->pp };
	struct emu_axis axis = { .name = names[kind] };
	uint32_t strides[EMU_AXES];
	int64_t replicas = config->world;

	for (int i = 0; i < EMU_AXES; i++)
		replicas /= sizes[i];
	sizes[EMU_AXIS_DATA] = replicas;
	emu_parallel_strides(config->order, sizes, strides);
	axis.stride = strides[kind];
	axis.size = (uint32_t)sizes[kind];
	axis.place = emu_axis_place(&axis, rank);
	axis.first = rank - axis.place * axis.stride;
	axis.number = rank / axis.stride / axis.size * axis.stride + rank % axis.stride;
	return axis;
}

size_t emu_parallel_axes(const struct emu_config *config, uint32_t rank,
			 struct emu_axis axes[EMU_AXES])
{
	enum emu_axis_kind kinds[EMU_AXES];
	size_t count = 0;

	unpack_order(config->order, kinds);
	for (int i = 0; i < EMU_AXES; i++) {
		axes[count] = emu_parallel_axis(config, rank, kinds[i]);
		count += axes[count].size > 1;
	}
	return count;
}

/* How many of the members differ from the first only along @axis. */
static uint32_t count_along(const struct emu_axis *axis, const uint32_t *members, uint32_t count)
{
	uint32_t along = 0;

	for (uint32_t i = 0; i < count; i++)
		along +=
			members[i] - emu_axis_place(axis, members[i]) * axis->stride == axis->first;
	return along;
}

/* How many of them have the first one's place on @axis. */
static uint32_t count_across(const struct emu_axis *axis, const uint32_t *members, uint32_t count)
{
	uint32_t across = 0;

	for (uint32_t i = 0; i < count; i++)
		across += emu_axis_place(axis, members[i]) == axis->place;
	return across;
}

int emu_parallel_admits(const struct emu_config *config, const uint32_t *members, uint32_t count,
			char why[EMU_WHY_MAX])
{
	struct emu_axis tensor = emu_parallel_axis(config, members[0], EMU_AXIS_TENSOR);
	struct emu_axis stages = emu_parallel_axis(config, members[0], EMU_AXIS_PIPELINE);
	uint32_t along = count_along(&tensor, members, count);

	if (along > 1 && along < tensor.size)
		return emu_refuse(
			why,
			"it has %u of the %u ranks of a tensor group; check parallel.tp and "
			"parallel.order",
			along, tensor.size);
	if (count_along(&stages, members, count) * count_across(&stages, members, count) != count)
		return emu_refuse(why,
				  "it cuts across the %u stages unevenly; check parallel.pp and "
				  "parallel.order",
				  stages.size);
	return 0;
}
