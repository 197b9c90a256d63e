// SPDX-License-Identifier: MIT
#include "cli/fabric_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "libemu/array.h"
#include "libemu/calibrate/fit.h"
#include "libemu/core/platform.h"
#include "libemu/text.h"

#define POOR_FIT 0.2

static int read_file(const char *path, const struct emu_config *config, struct emu_logs *logs)
{
	char why[EMU_WHY_MAX], *text = emu_text_read(strcmp(path, "-") ? path : "/dev/stdin", why);
	size_t first = logs->count;
	int err = text ? emu_logs_parse(logs, text, why) : -1;

	for (size_t i = first; i < logs->count && !err; i++)
		err = emu_log_complete(&logs->logs[i], config, why);
	if (err)
		say("%s: %s", path, why);
	free(text);
	return err ? EXIT_USAGE : 0;
}

static void print_errors(const struct emu_config *config, const struct emu_log *log)
{
	static const char *const sizes[] = { "below 1MiB", "from 1MiB" };
	double sums[2] = {}, counts[2] = {};

	for (size_t i = 0; i < log->nr_rows; i++) {
		bool large = log->rows[i].bytes >= EMU_LARGE_BYTES;

		sums[large] += fabs(emu_fit_error(config, log, &log->rows[i]));
		counts[large]++;
	}
	printf("; %s on %u ranks in %u node%s: mean error", emu_op_name(log->kind), log->ranks,
	       log->nodes, log->nodes > 1 ? "s" : "");
	for (int large = 1; large >= 0; large--)
		if (counts[large])
			printf("%s %.1f%% %s (%.0f rows)", !large && counts[1] ? "," : "",
			       100 * sums[large] / counts[large], sizes[large], counts[large]);
	putchar('\n');
	if (!counts[1] || !counts[0])
		say("warning: a run has no rows %s, so it says little of the %s", sizes[!counts[1]],
		    counts[1] ? "latency" : "rate");
	if (counts[1] && !(sums[1] / counts[1] < POOR_FIT))
		say("warning: the fit to %s on %u ranks is poor; check link.transport, node.nics and [fabric]",
		    emu_op_name(log->kind), log->ranks);
}

static void print_section(const struct emu_config *config, const char *section,
			  const char *const *keys, size_t count, bool fitted)
{
	char text[EMU_UNIT_MAX];
	bool begun = false;

	for (size_t i = 0; i < count; i++) {
		if (!fitted && !emu_config_given(config, section, keys[i]))
			continue;
		if (!begun)
			printf("\n%s[%s]\n", fitted ? "" : "; As given.\n", section);
		begun = true;
		printf("%s = %s\n", keys[i], emu_config_text(config, section, keys[i], text));
	}
}

static void print_fabric(const struct emu_config *config, const struct emu_logs *logs)
{
	static const char *const link[] = { "rate",	 "efficiency", "latency", "transport",
					    "gpudirect", "mtu",	       "framing", "window" };
	static const char *const node[] = { "rate",	    "efficiency",   "latency",
					    "interconnect", "staging_rate", "staging_latency" };
	static const char *const fabric[] = { "topology",  "leaf_ports",    "oversubscription",
					      "uplinks",   "spine_latency", "routing",
					      "placement", "background" };
	static const char *const wan[] = { "sites", "rate", "latency" };
	bool inside = false, between = false;
	char nics[EMU_UNIT_MAX];
	uint32_t per_node = 1;

	puts("; Fitted to nccl-tests by \"trainemu calibrate\".");
	for (const struct emu_log *log = logs->logs; log < logs->logs + logs->count; log++) {
		print_errors(config, log);
		inside |= log->nodes == 1;
		between |= log->nodes != 1;
		per_node = emu_max(per_node, log->ranks / emu_max(log->nodes, 1));
	}
	printf("\n[cluster]\nranks_per_node = %u\n", per_node);
	print_section(config, "link", link, EMU_LENGTH(link), between);
	printf("\n[node]\nnics = %s\n", emu_config_text(config, "node", "nics", nics));
	for (size_t i = 0; i < EMU_LENGTH(node); i++)
		if ((inside && i < 3) || emu_config_given(config, "node", node[i]))
			printf("%s = %s\n", node[i],
			       emu_config_text(config, "node", node[i], nics));
	print_section(config, "fabric", fabric, EMU_LENGTH(fabric), false);
	print_section(config, "wan", wan, EMU_LENGTH(wan), false);
}

static void warn_of_fit(const struct emu_config *config, const struct emu_config *given,
			const struct emu_logs *logs)
{
	if (emu_config_given(config, "link", "rate") &&
	    config->rate_bits_per_s > given->rate_bits_per_s)
		say("warning: the log is faster than link.rate allows, so that was raised; check it, and node.nics");
	if (emu_config_given(config, "node", "rate") &&
	    config->node_rate_bits_per_s > given->node_rate_bits_per_s)
		say("warning: the log is faster than node.rate allows, so that was raised");
	if (!config->latency_ns && given->latency_ns)
		say("warning: the small rows are as fast as NCCL's own delays, so they leave no latency to the link");
	for (size_t i = 0; i < logs->count; i++)
		if (logs->logs[i].guessed && logs->logs[i].kind == EMU_OP_ALL_GATHER)
			say("warning: a run is taken for an all-gather; if it is not, put its program's name, such as alltoall_perf, on a line before it");
}

int fit_fabric(const struct cluster_flags *flags, char **paths)
{
	struct emu_logs logs = {};
	struct emu_config config;
	int status = say_errors(cluster_errors(flags, &config, false));

	if (!status && !*paths) {
		say("give a file with the output of nccl-tests, or - to paste it");
		status = EXIT_USAGE;
	}
	for (; !status && *paths; paths++)
		status = read_file(*paths, &config, &logs);
	if (!status) {
		const struct emu_config given = config;

		if (emu_fit(&config, &logs))
			say("the transport is taken to be %s, from the rate; if not, give --set link.transport=%s",
			    config.transport ? "RDMA" : "TCP", config.transport ? "tcp" : "rdma");
		warn_of_fit(&config, &given, &logs);
		print_fabric(&config, &logs);
	}
	emu_logs_free(&logs);
	emu_config_free(&config);
	return status;
}
