// SPDX-License-Identifier: MIT
#include <string.h>

#include "selftests/rig/nccl/kernel.h"

#define TEMPLATE "oneRankReduceI13FuncPreMulSumI"

/* As C++ mangles them. */
static const char *const type_names[TYPES] = {
	"a",
	"h",
	"i",
	"j",
	"l",
	"m",
	"6__half",
	"f",
	"d",
	"13__nv_bfloat16",
	"13__nv_fp8_e4m3",
	"13__nv_fp8_e5m2",
};

bool lone_reduction_read(struct lone_reduction *lone, const char *name, void **parameters)
{
	const char *instance = strstr(name, TEMPLATE);

	for (enum type type = 0; instance && type < TYPES; type++) {
		if (strncmp(instance + strlen(TEMPLATE), type_names[type],
			    strlen(type_names[type])) != 0)
			continue;
		*lone = (struct lone_reduction){
			.output = *(void **)parameters[0],
			.input = *(void **)parameters[1],
			.count = *(size_t *)parameters[2],
			.reduction = { type, SCALED_SUM, *(uint64_t *)parameters[3] },
			.indirect = *(bool *)parameters[4],
		};
		return true;
	}
	return false;
}

void lone_reduction_run(void *argument)
{
	const struct lone_reduction *lone = argument;
	struct reduction reduction = lone->reduction;
	size_t element = type_size(reduction.type);

	if (lone->indirect)
		memcpy(&reduction.argument, (void *)lone->reduction.argument, element);
	memmove(lone->output, lone->input, lone->count * element);
	reduce_begin(&reduction, lone->output, lone->count * element);
}
