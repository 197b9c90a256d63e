// SPDX-License-Identifier: MIT
#include "libemu/parallel.h"

size_t emu_parallel_axes(const struct emu_config *config, uint32_t rank,
			 struct emu_axis axes[EMU_AXES])
{
	static const char *const names[EMU_AXES] = { "tensor", "data", "pipeline" };
	const int64_t sizes[EMU_AXES] = { config->tp, config->world / config->tp / config->pp,
					  config->pp };
	uint32_t stride = 1;
	size_t count = 0;

	for (int i = 0; i < EMU_AXES; i++) {
		uint32_t size = (uint32_t)sizes[i];

		if (size < 2)
			continue;
		axes[count++] = (struct emu_axis){
			.name = names[i],
			.size = size,
			.stride = stride,
			.first = rank - rank / stride % size * stride,
			.place = rank / stride % size,
			.number = rank / stride / size * stride + rank % stride,
		};
		stride *= size;
	}
	return count;
}
