// SPDX-License-Identifier: MIT
#include "daemon/peer_host.h"

#include "libemu/fabric.h"

#define MIN_SAMPLES 5

/* Gloo leaves a socket's buffer alone, and Linux grows it up to the last of three numbers. */
static int64_t send_buffer_limit(void)
{
	FILE *file = fopen("/proc/sys/net/ipv4/tcp_wmem", "re");
	char text[96];
	const char *last = file && fgets(text, sizeof(text), file) ? strrchr(text, '\t') : NULL;
	int64_t limit = last ? strtoll(last, NULL, 10) : 0;

	if (file)
		fclose(file);
	return limit > 0 ? limit : EMU_STOCK_SEND_BUFFER;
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
