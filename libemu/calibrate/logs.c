// SPDX-License-Identifier: MIT
/* Columns have come and gone, so a row is known by its time and its rate, which must agree. */
#include "libemu/calibrate/logs.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/array.h"
#include "libemu/text.h"

#define MAX_WORDS 64
#define HOST_MAX 256
#define BLANKS " \t|"

struct parser {
	struct emu_logs *logs;
	struct emu_log log;
	char host[HOST_MAX]; /* of the latest rank */
	bool failed;
};

static void finish_log(struct parser *parser)
{
	if (!parser->log.nr_rows)
		return;
	if (!EMU_APPEND(parser->logs->logs, parser->logs->count, &parser->log)) {
		free(parser->log.rows);
		parser->failed = true;
	}
	parser->log = (struct emu_log){ .kind = EMU_OP_KINDS, .transport = EMU_AUTO };
}

static void find_program(struct parser *parser, const char *line)
{
	static const struct {
		const char *name;
		enum emu_op_kind kind;
	} programs[] = {
		{ "all_reduce_perf", EMU_OP_ALL_REDUCE },
		{ "all_gather_perf", EMU_OP_ALL_GATHER },
		{ "reduce_scatter_perf", EMU_OP_REDUCE_SCATTER },
		{ "alltoall_perf", EMU_OP_ALL_TO_ALL },
		{ "broadcast_perf", EMU_OP_BROADCAST },
		{ "reduce_perf", EMU_OP_REDUCE },
		{ "gather_perf", EMU_OP_GATHER },
		{ "scatter_perf", EMU_OP_SCATTER },
		{ "sendrecv_perf", EMU_OP_SEND },
	};

	for (size_t i = 0; i < EMU_LENGTH(programs) && !strstr(line, "concluded"); i++) {
		if (strstr(line, programs[i].name)) {
			finish_log(parser);
			parser->log.kind = programs[i].kind;
			return;
		}
	}
}

static bool read_number(const char *word, double *number)
{
	char *end;

	*number = strtod(word, &end);
	return isdigit((unsigned char)*word) && !*end && isfinite(*number);
}

/* "Rank 3 ... on HOST device ..." */
static void read_rank(struct parser *parser, char **words, size_t count)
{
	const char *host = NULL;
	double rank = -1;

	for (size_t i = 0; i + 2 < count; i++) {
		if (!strcmp(words[i], "Rank") && !read_number(words[i + 1], &rank))
			return;
		if (!strcmp(words[i], "on") && !strcmp(words[i + 2], "device"))
			host = words[i + 1];
	}
	if (!host || rank < 0 || rank >= EMU_MAX_WORLD)
		return;
	finish_log(parser);
	if (!rank)
		parser->log.ranks = parser->log.nodes = 0;
	parser->log.nodes += !parser->log.nodes || strncmp(host, parser->host, HOST_MAX - 1) != 0;
	parser->log.ranks = (uint32_t)fmax(parser->log.ranks, rank + 1);
	snprintf(parser->host, HOST_MAX, "%s", host);
}

/* The first release printed milliseconds, and the later ones microseconds. 0 if neither fits. */
static double time_of(double bytes, double time, double gbytes_per_s)
{
	for (int64_t unit = 1000; unit <= 1000000 && time > 0; unit *= 1000)
		if (fabs(bytes / (time * unit) - gbytes_per_s) <= 0.006 + 0.06 * gbytes_per_s)
			return time * unit;
	return 0;
}

/* Size, count, type, perhaps an operator and a root, and then time, rate and bus rate. */
static void read_row(struct parser *parser, char **words, size_t count, double bytes)
{
	struct emu_log *log = &parser->log;
	bool reduces = false, rooted = false;

	for (size_t i = 3; i + 2 < count && i <= 5; i++) {
		struct emu_measurement row = { (uint64_t)bytes, 0 };
		double time, rate = 0, bus = 0;

		if (read_number(words[i], &time) && read_number(words[i + 1], &rate) &&
		    read_number(words[i + 2], &bus))
			row.ns = time_of(bytes, time, rate);
		if (!row.ns) {
			reduces |=
				isalpha((unsigned char)*words[i]) && strcmp(words[i], "none") != 0;
			rooted |= isdigit((unsigned char)*words[i]) != 0;
			continue;
		}
		if (rate > log->best_rate) {
			log->best_rate = rate;
			log->bus_factor = bus / rate;
		}
		log->reduces = reduces;
		log->rooted = rooted;
		parser->failed |= !EMU_APPEND(log->rows, log->nr_rows, &row);
		return;
	}
}

static void read_line(struct parser *parser, char *line)
{
	char *words[MAX_WORDS], *rest;
	double bytes, elements;
	size_t count = 0;

	if (strstr(line, "nThread"))
		finish_log(parser);
	find_program(parser, line);
	if (strstr(line, "Using network Socket") || strstr(line, "via NET/Socket"))
		parser->log.transport = EMU_TRANSPORT_TCP;
	else if (strstr(line, "Using network ") || strstr(line, "via NET/IB"))
		parser->log.transport = EMU_TRANSPORT_RDMA;
	for (char *word = strtok_r(line, BLANKS, &rest); word && count < MAX_WORDS;
	     word = strtok_r(NULL, BLANKS, &rest))
		words[count++] = word;
	read_rank(parser, words, count);
	/* A launcher may have put a rank or a date in front. */
	for (size_t i = 0; i + 5 < count; i++) {
		const char *size = strrchr(words[i], ':') ? strrchr(words[i], ':') + 1 : words[i];

		if (read_number(size, &bytes) && read_number(words[i + 1], &elements) &&
		    isalpha((unsigned char)*words[i + 2]) && elements >= 1 && bytes >= elements &&
		    bytes < 0x1p40) {
			read_row(parser, words + i, count - i, bytes);
			return;
		}
	}
}

int emu_logs_parse(struct emu_logs *logs, char *text, char why[EMU_WHY_MAX])
{
	struct parser parser = { logs, { .kind = EMU_OP_KINDS, .transport = EMU_AUTO }, "", false };
	size_t before = logs->count;

	for (char *line; (line = emu_text_line(&text));)
		read_line(&parser, line);
	finish_log(&parser);
	if (parser.failed)
		return emu_refuse(why, "out of memory");
	return logs->count > before ?
		       0 :
		       emu_refuse(
			       why,
			       "it has no row of nccl-tests' results, with size, count, type, time, algbw and busbw");
}

void emu_logs_free(struct emu_logs *logs)
{
	for (size_t i = 0; i < logs->count; i++)
		free(logs->logs[i].rows);
	free(logs->logs);
}

static enum emu_op_kind guess_kind(const struct emu_log *log)
{
	double others = (log->ranks - 1.0) / log->ranks;

	if (log->rooted)
		return log->reduces ? EMU_OP_REDUCE : EMU_OP_BROADCAST;
	if (log->reduces)
		return log->best_rate && log->bus_factor < 1.5 * others ? EMU_OP_REDUCE_SCATTER :
									  EMU_OP_ALL_REDUCE;
	return EMU_OP_ALL_GATHER;
}

int emu_log_complete(struct emu_log *log, const struct emu_config *config, char why[EMU_WHY_MAX])
{
	double expected;

	if (config->world &&
	    (!log->ranks || emu_config_given(config, "cluster", "ranks_per_node"))) {
		log->ranks = config->world;
		log->nodes = config->world / config->ranks_per_node;
	}
	if (!log->ranks)
		return emu_refuse(
			why,
			"it does not list its ranks; give --world N, and --set cluster.ranks_per_node=N");
	if (log->ranks < 2)
		return emu_refuse(why, "it has one rank, which uses no link");
	if (!log->nodes || log->ranks % log->nodes)
		return emu_refuse(
			why,
			"its %u ranks are not spread evenly over %u nodes; give --world N, and --set cluster.ranks_per_node=N",
			log->ranks, log->nodes);
	log->guessed = log->kind == EMU_OP_KINDS;
	if (log->guessed)
		log->kind = guess_kind(log);
	expected = emu_op_bus_factor(&(struct emu_op){ .kind = log->kind, .ranks = log->ranks });
	if (log->best_rate > 1 && fabs(log->bus_factor / expected - 1) > 0.03)
		return emu_refuse(
			why,
			"its busbw is %.2f times its algbw, but %s on %u ranks has %.2f. If ranks are left out of it, give --world N and --set cluster.ranks_per_node=N",
			log->bus_factor, emu_op_name(log->kind), log->ranks, expected);
	return 0;
}
