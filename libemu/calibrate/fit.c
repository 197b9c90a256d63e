// SPDX-License-Identifier: MIT
#include "libemu/calibrate/fit.h"

#include <math.h>

#include "libemu/collective.h"

#define SMALL_WEIGHT 0.25
#define FINEST_STEP 1.004
#define MOST_TRIES 400
/* In GB/s of bus bandwidth. Published runs over sockets level off at 8.2 or below. */
#define MOST_OVER_SOCKETS 9
/* Over sockets every packet is simulated, and beyond this a time only grows with the size. */
#define MOST_SIMULATED_BYTES (256 << 20)

enum {
	RATE,
	LATENCY,
	UNKNOWNS,
};

struct fit {
	struct emu_config config; /* a shallow copy */
	const struct emu_logs *logs;
	bool inside;
	double nominal; /* or 0 */
	double values[UNKNOWNS], misfit;
};

double emu_fit_error(const struct emu_config *config, const struct emu_log *log,
		     const struct emu_measurement *row)
{
	struct emu_op op = {
		.kind = log->kind, .ranks = log->ranks, .bytes = row->bytes, .width = 1
	};
	struct emu_config cluster = *config;
	struct emu_op_time time;

	cluster.world = log->ranks;
	cluster.ranks_per_node = log->ranks / log->nodes;
	/* Round the ring of sendrecv_perf, the slowest hop is one between nodes. */
	op.root = log->kind != EMU_OP_SEND ? 0 : log->nodes > 1 ? cluster.ranks_per_node : 1;
	op.rank = op.root ? op.root - 1 : 0;
	if (config->transport == EMU_TRANSPORT_TCP && log->nodes > 1 &&
	    op.bytes > MOST_SIMULATED_BYTES)
		op.bytes = MOST_SIMULATED_BYTES;
	if (emu_library_time(&cluster, &op, &(struct emu_method){ .library = EMU_NCCL }, &time))
		return NAN;
	return (double)time.all_ns * row->bytes / op.bytes / row->ns - 1;
}

static void set_values(struct fit *fit, const double values[UNKNOWNS])
{
	struct emu_config *config = &fit->config;
	double rate = fmin(fmax(values[RATE], 1e3), 1e14),
	       part = fit->nominal ? rate / fit->nominal : 0;
	bool nominal = part >= 0.001 && part <= 1;
	double digits = pow(10, floor(log10(rate)) - 3);

	*(fit->inside ? &config->node_rate_bits_per_s : &config->rate_bits_per_s) =
		llround(nominal ? fit->nominal : round(rate / digits) * digits);
	*(fit->inside ? &config->node_efficiency : &config->efficiency) =
		nominal ? llround(1000 * part) * (EMU_WHOLE / 1000) : EMU_WHOLE;
	*(fit->inside ? &config->node_latency_ns : &config->latency_ns) =
		100 * llround(fmin(values[LATENCY], 6e10) / 100);
}

/* By absolute errors, so that a row that something has disturbed has little say. */
static bool improves(struct fit *fit, const double values[UNKNOWNS])
{
	double misfit = 0;

	set_values(fit, values);
	for (const struct emu_log *log = fit->logs->logs; log < fit->logs->logs + fit->logs->count;
	     log++) {
		for (size_t i = 0; i < log->nr_rows && (log->nodes == 1) == fit->inside; i++) {
			double error = emu_fit_error(&fit->config, log, &log->rows[i]);

			misfit += (log->rows[i].bytes < EMU_LARGE_BYTES ? SMALL_WEIGHT : 1) *
				  fmin(fabs(log1p(error)), 10);
		}
	}
	if (misfit >= fit->misfit)
		return false;
	fit->misfit = misfit;
	fit->values[RATE] = values[RATE];
	fit->values[LATENCY] = values[LATENCY];
	return true;
}

/* From the best bus rate that a log shows. False if none is of this kind. */
static bool guess(struct fit *fit)
{
	double values[UNKNOWNS] = { [LATENCY] = fit->inside ? 1000 : 5000 };

	for (const struct emu_log *log = fit->logs->logs; log < fit->logs->logs + fit->logs->count;
	     log++) {
		double factor = emu_op_bus_factor(
			&(struct emu_op){ .kind = log->kind, .ranks = log->ranks });
		double nics = fit->inside		   ? 1 :
			      fit->config.nics == EMU_AUTO ? (double)log->ranks / log->nodes :
							     fit->config.nics;

		for (size_t i = 0; i < log->nr_rows && (log->nodes == 1) == fit->inside; i++)
			values[RATE] = fmax(values[RATE], 8e9 * factor * log->rows[i].bytes /
								  log->rows[i].ns / nics);
	}
	fit->misfit = INFINITY;
	return values[RATE] && improves(fit, values);
}

/* NCCL's choices make the misfit jump, so this is a search by ever smaller steps. */
static void search(struct fit *fit)
{
	double step = 4;

	if (!guess(fit))
		return;
	for (int tries = 0; step > FINEST_STEP && tries < MOST_TRIES; tries++) {
		bool moved = false;

		for (int way = 0; way < 2 * UNKNOWNS && !moved; way++) {
			double values[UNKNOWNS] = { fit->values[RATE], fit->values[LATENCY] };

			values[way / 2] *= way % 2 ? step : 1 / step;
			moved = improves(fit, values);
		}
		step = moved ? step : sqrt(step);
	}
	set_values(fit, fit->values);
}

static struct fit fit_link(const struct emu_config *config, const struct emu_logs *logs,
			   enum emu_transport transport)
{
	struct fit fit = { *config, logs,
			   .nominal = emu_config_given(config, "link", "rate") ?
					      config->rate_bits_per_s :
					      0 };

	fit.config.transport = transport;
	if (transport == EMU_TRANSPORT_RDMA && !emu_config_given(config, "link", "framing"))
		fit.config.framing = EMU_FRAMING_NONE;
	if (!emu_config_given(config, "link", "window"))
		fit.config.window = EMU_WINDOW_OPEN;
	if (transport == EMU_TRANSPORT_RDMA && !emu_config_given(config, "node", "nics"))
		fit.config.nics = EMU_AUTO;
	search(&fit);
	return fit;
}

/* Both transports can fit the same rows, so a log that does not tell is judged by its rate. */
static enum emu_transport find_transport(const struct emu_config *config,
					 const struct emu_logs *logs, bool *guessed)
{
	double fastest = 0;

	if (emu_config_given(config, "link", "transport"))
		return config->transport;
	for (const struct emu_log *log = logs->logs; log < logs->logs + logs->count; log++) {
		if (log->nodes > 1 && log->transport != EMU_AUTO)
			return log->transport;
		if (log->nodes > 1)
			fastest = fmax(fastest, log->best_rate * log->bus_factor);
	}
	*guessed = true;
	return fastest > MOST_OVER_SOCKETS ? EMU_TRANSPORT_RDMA : EMU_TRANSPORT_TCP;
}

bool emu_fit(struct emu_config *config, const struct emu_logs *logs)
{
	struct fit node = { *config, logs, true,
			    .nominal = emu_config_given(config, "node", "rate") ?
					       config->node_rate_bits_per_s :
					       0 };
	bool between = false, guessed = false;

	search(&node);
	*config = node.config;
	for (size_t i = 0; i < logs->count; i++)
		between |= logs->logs[i].nodes > 1;
	if (between)
		*config = fit_link(config, logs, find_transport(config, logs, &guessed)).config;
	return guessed;
}
