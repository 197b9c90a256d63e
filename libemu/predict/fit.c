// SPDX-License-Identifier: MIT
/*
 * Levenberg and Marquardt's method, on the logarithms of the keys and of the results. A run costs
 * about its relative error, and a wild one less than that, since real clusters have bad days.
 */
#include "libemu/predict/fit.h"

#include <math.h>

#include "libemu/array.h"

#define NOISE 0.03
#define WILD 0.3
#define SMOOTH 0.01
/* Runs of one width on one platform share their errors, so they count as this many at most. */
#define INDEPENDENT_RUNS 40
#define NUDGE 1e-4
#define MAX_ROUNDS 60
#define MAX_DAMPING 1e6
#define SETTLED 1e-4
#define MAX_KEYS 64

struct unknown {
	const struct emu_key *key;
	void *owner;
	double start, now; /* logarithms */
};

struct fit {
	struct emu_measured_run *runs;
	size_t nr_runs;
	double *weights;
	struct unknown *unknowns;
	size_t n;
	/* The normal equations, as rows of n + 1 numbers; and a copy to solve. */
	double *equations, *scratch;
};

void emu_run_misfit(struct emu_measured_run *run, double misfits[2])
{
	run->job.gpu = *run->gpu;
	run->job.stack = *run->stack;
	emu_predictor_load(run->predictor, &run->job, &run->strategy, NULL);
	misfits[0] = run->step ? log(emu_predictor_estimate(run->predictor) / run->step) : 0;
	misfits[1] = run->memory ? log(run->predictor->fullest->memory.total / run->memory) : 0;
}

static double *value_of(const struct unknown *unknown)
{
	return emu_key_number(unknown->key, unknown->owner);
}

/* A key that is 0 has been turned off. */
static bool add_unknowns(struct fit *fit, const struct emu_keys *keys, void *owner)
{
	for (size_t i = 0; i < fit->n; i++)
		if (fit->unknowns[i].owner == owner)
			return true;
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		struct unknown unknown = { .key = key, .owner = owner };

		if (!key->doubt || !*value_of(&unknown))
			continue;
		unknown.start = unknown.now = log(*value_of(&unknown));
		if (!EMU_APPEND(fit->unknowns, fit->n, &unknown))
			return false;
	}
	return true;
}

static double weight_of(const struct fit *fit, const struct emu_measured_run *run)
{
	double alike = 0;

	for (const struct emu_measured_run *other = fit->runs; other < fit->runs + fit->nr_runs;
	     other++)
		alike += other->gpu == run->gpu && other->stack == run->stack &&
			 other->job.model.hidden == run->job.model.hidden;
	return fmin(INDEPENDENT_RUNS / alike, 1);
}

static double smoothed(double misfit)
{
	return hypot(misfit, SMOOTH);
}

static double doubt_of(const struct unknown *unknown)
{
	return log(unknown->key->doubt);
}

static double cost(const struct fit *fit)
{
	double sum = 0;

	for (size_t i = 0; i < fit->n; i++) {
		const struct unknown *unknown = &fit->unknowns[i];

		sum += pow((log(*value_of(unknown)) - unknown->start) / doubt_of(unknown), 2) / 2;
	}
	for (size_t i = 0; i < fit->nr_runs; i++) {
		double misfits[2];

		emu_run_misfit(&fit->runs[i], misfits);
		for (int k = 0; k < 2; k++)
			sum += fit->weights[i] * WILD / NOISE * log1p(smoothed(misfits[k]) / WILD);
	}
	return sum;
}

/* A run depends only on the keys of its own GPU and stack. */
static void add_run(const struct fit *fit, struct emu_measured_run *run, double weight)
{
	double misfits[2], nudged[2], slopes[MAX_KEYS][2];
	size_t columns[MAX_KEYS], count = 0;

	emu_run_misfit(run, misfits);
	for (size_t i = 0; i < fit->n; i++) {
		const struct unknown *unknown = &fit->unknowns[i];

		if (unknown->owner != run->gpu && unknown->owner != run->stack)
			continue;
		*value_of(unknown) = exp(unknown->now - NUDGE);
		emu_run_misfit(run, nudged);
		*value_of(unknown) = exp(unknown->now);
		for (int k = 0; k < 2; k++)
			slopes[count][k] = (misfits[k] - nudged[k]) / NUDGE;
		columns[count++] = i;
	}
	for (int k = 0; k < 2; k++) {
		double pull =
			weight / NOISE / smoothed(misfits[k]) / (1 + smoothed(misfits[k]) / WILD);

		for (size_t a = 0; a < count; a++) {
			double *row = fit->equations + columns[a] * (fit->n + 1);

			for (size_t b = 0; b < count; b++)
				row[columns[b]] += pull * slopes[a][k] * slopes[b][k];
			row[fit->n] -= pull * slopes[a][k] * misfits[k];
		}
	}
}

static void set_up(const struct fit *fit)
{
	memset(fit->equations, 0, fit->n * (fit->n + 1) * sizeof(double));
	for (size_t i = 0; i < fit->nr_runs; i++)
		add_run(fit, &fit->runs[i], fit->weights[i]);
	for (size_t i = 0; i < fit->n; i++) {
		const struct unknown *unknown = &fit->unknowns[i];
		double *row = fit->equations + i * (fit->n + 1), pull = pow(doubt_of(unknown), -2);

		row[i] += pull;
		row[fit->n] -= pull * (unknown->now - unknown->start);
		/* One that presses against its limit stays there, and the others do without it. */
		if (row[fit->n] > 0 && *value_of(unknown) >= unknown->key->most * (1 - NUDGE))
			row[i] *= MAX_DAMPING;
	}
}

/* The matrix is positive definite, so elimination needs no pivots. */
static void take_step(const struct fit *fit, double damping)
{
	size_t n = fit->n, width = n + 1;
	double *m = memcpy(fit->scratch, fit->equations, n * width * sizeof(double));

	for (size_t i = 0; i < n; i++)
		m[i * width + i] *= 1 + damping;
	for (size_t pivot = 0; pivot < n; pivot++) {
		for (size_t row = 0; row < n; row++) {
			double factor = m[row * width + pivot] / m[pivot * width + pivot];

			for (size_t column = pivot; row != pivot && column < width; column++)
				m[row * width + column] -= factor * m[pivot * width + column];
		}
	}
	for (size_t i = 0; i < n; i++) {
		const struct unknown *unknown = &fit->unknowns[i];
		double step = fmin(fmax(m[i * width + n] / m[i * width + i], -1), 1);

		*value_of(unknown) = fmin(fmax(exp(unknown->now + step), unknown->key->least),
					  unknown->key->most);
	}
}

static void descend(const struct fit *fit)
{
	double best = cost(fit), damping = 1e-3, gain = INFINITY;

	for (int round = 0; round < MAX_ROUNDS && gain > SETTLED * best; round++) {
		set_up(fit);
		do {
			take_step(fit, damping);
			gain = best - cost(fit);
			damping *= gain > 0 ? 0.3 : 10;
		} while (!(gain > 0) && damping < MAX_DAMPING);
		for (size_t i = 0; i < fit->n; i++) {
			struct unknown *unknown = &fit->unknowns[i];

			if (gain > 0)
				unknown->now = log(*value_of(unknown));
			*value_of(unknown) = exp(unknown->now);
		}
		best -= gain;
	}
}

int emu_fit_runs(struct emu_measured_run *runs, size_t count)
{
	struct fit fit = { .runs = runs,
			   .nr_runs = count,
			   .weights = calloc(count + 1, sizeof(double)) };
	bool whole = fit.weights;

	for (size_t i = 0; i < count && whole; i++) {
		fit.weights[i] = weight_of(&fit, &runs[i]);
		whole = add_unknowns(&fit, &emu_gpu_keys, runs[i].gpu) &&
			add_unknowns(&fit, &emu_stack_keys, runs[i].stack);
	}
	fit.equations = calloc(2 * fit.n * (fit.n + 1) + 1, sizeof(double));
	whole = whole && fit.equations;
	if (whole) {
		fit.scratch = fit.equations + fit.n * (fit.n + 1);
		descend(&fit);
	}
	free(fit.weights);
	free(fit.unknowns);
	free(fit.equations);
	return whole ? 0 : -ENOMEM;
}
