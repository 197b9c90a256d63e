// SPDX-License-Identifier: MIT
#include "daemon/gloo/peer_host.h"

#include "libemu/collective.h"

#define MIN_SAMPLES 5
#define GLOO_MAX_SEND_BUFFER (32 << 20)

/* Gloo asks for a buffer as large as its message, and Linux grants twice that, up to a limit. */
static int64_t send_buffer_limit(void)
{
	FILE *file = fopen("/proc/sys/net/core/wmem_max", "re");
	char text[32] = "";
	int64_t limit;

	if (!file)
		return EMU_STOCK_SEND_BUFFER;
	limit = fgets(text, sizeof(text), file) ? strtoll(text, NULL, 10) : 0;
	fclose(file);
	return limit > 0 ? 2 * emu_min(limit, GLOO_MAX_SEND_BUFFER) : EMU_STOCK_SEND_BUFFER;
}

void peer_host_init(struct peer_host *host, const struct emu_config *config)
{
	*host = (struct peer_host){
		.delay_ns = emu_max(config->host_delay_ns, 0),
		.send_buffer = send_buffer_limit(),
		.learns = config->host_delay_ns == EMU_AUTO,
	};
}

static int compare(const void *a, const void *b)
{
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

	return (x > y) - (x < y);
}

void peer_host_learn(struct peer_host *host, const struct emu_run_stats *stats)
{
	int64_t sorted[HOST_SAMPLES], median;
	size_t count;

	if (!host->learns || !stats->turns)
		return;
	host->samples[host->nr_samples++ % HOST_SAMPLES] = stats->turn_ns / stats->turns;
	count = host->nr_samples < HOST_SAMPLES ? host->nr_samples : HOST_SAMPLES;
	if (count < MIN_SAMPLES)
		return;
	memcpy(sorted, host->samples, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), compare);
	median = sorted[count / 2];

	/* Each new value needs new plans, so a small change is not followed. */
	if (llabs(median - host->delay_ns) > host->delay_ns / 4)
		host->delay_ns = median;
}
