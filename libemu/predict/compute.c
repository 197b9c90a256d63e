// SPDX-License-Identifier: MIT
/* A kernel is bound by its arithmetic or by its memory traffic, with a rounded corner between. */
#include "libemu/predict/compute.h"

#include <math.h>

/* Long copies reach this part of the memory's nominal rate. */
#define STREAMING 0.85
/* A matrix product is cut into square tiles, and a deeper one into slices too. */
#define TILE 128
#define NARROWEST_TILE 64
#define DEEPEST_SLICE 4096
/* Filling a tile's pipeline and writing it out take as long as this much more depth. */
#define TILE_OVERHEAD 128
/* Likewise for FlashAttention's rows, in keys; a causal mask also wastes half of the diagonal. */
#define ROW_OVERHEAD 256
/* Without tensor cores for it, as TF32. */
#define FP32_SPEED 0.5

/* Bytes that plain attention moves for each score beside its products: softmax and dropout. */
static const double score_traffic[EMU_PASSES] = { 4.5, 5.5 };

struct builder {
	const struct emu_job *job;
	const struct emu_strategy *strategy;
	double element;
	double matmul_rate, linear_rate;
	double linear[EMU_PASSES], pointwise[EMU_PASSES];
	double scores; /* bytes */
	struct emu_work work;
};

double emu_traffic_time(const struct emu_gpu *gpu, double bytes)
{
	return bytes / (STREAMING * gpu->memory_rate);
}

static double in_tiles(double length)
{
	int64_t tiles = ((int64_t)length + NARROWEST_TILE - 1) / NARROWEST_TILE;

	return (double)tiles * NARROWEST_TILE;
}

/* The last wave of tiles leaves half of the multiprocessors idle, on average. */
static double matmul_time(const struct builder *builder, double rate, double count, double m,
			  double n, double k)
{
	const struct emu_gpu *gpu = &builder->job->gpu;
	double idle = gpu->multiprocessors * TILE * TILE * (k < DEEPEST_SLICE ? k : DEEPEST_SLICE);
	double tiled = 2 * count * in_tiles(m) * in_tiles(n) * (k + TILE_OVERHEAD) + idle;
	double arithmetic = (gpu->multiprocessors ? tiled : 2 * count * m * n * k) / rate;
	double traffic = emu_traffic_time(gpu, builder->element * count * (m * k + k * n + m * n));

	return sqrt(arithmetic * arithmetic + traffic * traffic);
}

/* The backward pass has a product for the gradient of each factor. */
static void add_products(const struct builder *builder, double time[EMU_PASSES], double rate,
			 double count, double m, double n, double k)
{
	time[EMU_FORWARD] += matmul_time(builder, rate, count, m, n, k);
	time[EMU_BACKWARD] += matmul_time(builder, rate, count, m, k, n) +
			      matmul_time(builder, rate, count, k, n, m);
}

/* Backward, a pointwise kernel also reads what it saved. */
static void add_pointwise(struct builder *builder, double elements)
{
	double time = emu_traffic_time(&builder->job->gpu,
				       builder->job->stack.traffic * builder->element * elements);

	builder->pointwise[EMU_FORWARD] += time;
	builder->pointwise[EMU_BACKWARD] += 1.5 * time;
}

/* @count matrices, each with @tokens of its own. Returns their parameters. */
static double add_linear(struct builder *builder, double count, double tokens, double in,
			 double out)
{
	add_products(builder, builder->linear, builder->linear_rate, count, tokens, out, in);
	/* Inputs and gradients are measured and cast. */
	if (builder->strategy->precision == EMU_PRECISION_FP8)
		add_pointwise(builder, count * tokens * (in + out) / 2);
	return count * in * out;
}

static void add_flash(struct builder *builder, double queries, double keys, bool causal)
{
	const struct emu_job *job = builder->job;
	double width = (double)job->model.heads * job->model.head_size / builder->strategy->tp;
	double rate = builder->matmul_rate / job->gpu.matmul / job->stack.matmul *
		      job->stack.attention *
		      (job->stack.tuned_attention ? job->gpu.tuned_attention : job->gpu.attention);
	/* Round a ring of ranks, each row is taken up once for each of them. */
	double visited = keys / (causal ? 2 : 1) +
			 (job->gpu.multiprocessors ? ROW_OVERHEAD * builder->strategy->cp : 0);
	double forward = 4 * queries * visited * width / rate;

	builder->work.attention[EMU_FORWARD] += forward;
	builder->work.attention[EMU_BACKWARD] += 2.5 * forward;
}

static void add_plain(struct builder *builder, double queries, double keys)
{
	const struct emu_job *job = builder->job;
	double heads =
		(double)builder->strategy->micro_batch * job->model.heads / builder->strategy->tp;
	double rows = queries / builder->strategy->micro_batch, time[EMU_PASSES] = {};
	double bytes = builder->element * heads * rows * keys;

	add_products(builder, time, builder->matmul_rate, heads, rows, keys, job->model.head_size);
	add_products(builder, time, builder->matmul_rate, heads, rows, job->model.head_size, keys);
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		builder->work.attention[verb] +=
			(time[verb] + emu_traffic_time(&job->gpu, score_traffic[verb] * bytes)) /
			job->stack.attention;
	/* The softmax's output, the dropout's, and its mask. */
	builder->scores += 2.5 * bytes;
}

static double tokens_of(const struct emu_strategy *strategy, int64_t length)
{
	return (double)strategy->micro_batch * length / strategy->cp;
}

/* Of the activations between the sublayers, which only sequence parallelism divides. */
static double stream_elements(const struct builder *builder, double tokens)
{
	return tokens * builder->job->model.hidden /
	       (builder->strategy->sequence_parallel ? builder->strategy->tp : 1);
}

/* A norm reads and writes, and the residual sum reads two and writes one. */
static void add_norm_and_residual(struct builder *builder, double tokens)
{
	double elements = stream_elements(builder, tokens);

	add_pointwise(builder, 5 * elements);
	builder->work.kept +=
		builder->element * elements * (emu_uses_flash(builder->job) ? 2 : 2.5);
}

static void add_attention(struct builder *builder, int64_t length, int64_t source_length,
			  bool causal)
{
	const struct emu_model *model = &builder->job->model;
	double tokens = tokens_of(builder->strategy, length);
	double sources = tokens_of(builder->strategy, source_length ?: length);
	double q = (double)model->heads * model->head_size / builder->strategy->tp;
	double kv = 2.0 * model->kv_heads * model->head_size / builder->strategy->tp;
	struct emu_work *work = &builder->work;

	if (source_length)
		work->parameters += add_linear(builder, 1, sources, model->hidden, kv);
	work->parameters +=
		add_linear(builder, 1, tokens, model->hidden, source_length ? q : q + kv);
	work->parameters += add_linear(builder, 1, tokens, q, model->hidden);
	/* Heads are rotated or transposed. */
	add_pointwise(builder, 2 * (tokens * q + sources * kv));
	if (emu_uses_flash(builder->job))
		add_flash(builder, tokens, source_length ?: length, causal);
	else
		add_plain(builder, tokens, source_length ?: length);
	work->kept += builder->element * (2 * tokens * q + sources * kv);
	add_norm_and_residual(builder, tokens);
}

static double add_perceptrons(struct builder *builder, double count, double tokens, double ffn)
{
	const struct emu_model *model = &builder->job->model;
	double width = ffn / builder->strategy->tp;
	double inner = count * tokens * width * (2 + model->gated);

	add_pointwise(builder, inner);
	builder->work.kept += builder->element * inner;
	return add_linear(builder, count, tokens, model->hidden, width * (1 + model->gated)) +
	       add_linear(builder, count, tokens, width, model->hidden);
}

/* The router is taken to be balanced, so a rank gets as many tokens as it sends. */
static void add_experts(struct builder *builder, double tokens)
{
	const struct emu_model *model = &builder->job->model;
	double local = (double)model->experts / builder->strategy->ep;
	double routed = tokens * model->top_k;

	builder->work.parameters += add_linear(builder, 1, tokens, model->hidden, model->experts);
	builder->work.expert_parameters =
		add_perceptrons(builder, local, routed / local, model->expert_ffn);
	/* Tokens are sorted by expert, and back. */
	add_pointwise(builder, 4 * routed * model->hidden);
	builder->work.kept += 2 * builder->element * routed * model->hidden;
}

/* What each kind of recomputation repeats, and what it then still keeps. */
static void recompute(struct builder *builder, double input)
{
	static const struct {
		double linear, pointwise, attention, kept;
	} parts[] = {
		[EMU_RECOMPUTE_NONE] = { 0, 0, 0, 1 },
		[EMU_RECOMPUTE_SELECTIVE] = { 0, 0, 1, 1 },
		[EMU_RECOMPUTE_OPERATORS] = { 0.5, 1, 0, 0.4 },
		[EMU_RECOMPUTE_ALTERNATE] = { 0.5, 0.5, 0.5, 0.5 },
		[EMU_RECOMPUTE_FULL] = { 1, 1, 1, 0 },
	};
	int64_t kind = builder->strategy->recompute;
	struct emu_work *work = &builder->work;
	double whole = builder->job->stack.activations * work->kept;

	if (kind == EMU_RECOMPUTE_SELECTIVE && !builder->scores)
		kind = EMU_RECOMPUTE_NONE;
	work->repeated = parts[kind].linear;
	work->attention[EMU_BACKWARD] += parts[kind].attention * work->attention[EMU_FORWARD];
	work->gpu[EMU_BACKWARD] += parts[kind].linear * builder->linear[EMU_FORWARD] +
				   parts[kind].pointwise * builder->pointwise[EMU_FORWARD];
	work->kept = parts[kind].kept * whole + (1 - parts[kind].kept) * input +
		     (1 - parts[kind].attention) * builder->scores;
	work->working = kind ? whole + builder->scores : whole / 4;
}

static void add_layer(struct builder *builder, enum emu_part part)
{
	struct emu_layer_shape shape = emu_layer_shape_of(&builder->job->model, part);
	double tokens = tokens_of(builder->strategy, shape.length);
	double host =
		builder->job->stack.layer_host * (1 + (shape.source_length || shape.sparse) / 2.0);
	struct emu_work *work = &builder->work;

	add_attention(builder, shape.length, 0, shape.causal);
	if (shape.source_length)
		add_attention(builder, shape.length, shape.source_length, false);
	if (shape.ffn)
		work->parameters += add_perceptrons(builder, 1, tokens, shape.ffn);
	if (shape.sparse)
		add_experts(builder, tokens);
	add_norm_and_residual(builder, tokens);
	recompute(builder, builder->element * stream_elements(builder, tokens));
	work->host[EMU_FORWARD] = host;
	work->host[EMU_BACKWARD] = host * (1 + work->repeated);
}

static void add_embedding(struct builder *builder)
{
	const struct emu_model *model = &builder->job->model;
	double tokens = tokens_of(builder->strategy, model->seq_len);

	builder->work.parameters = (double)model->vocab * model->hidden / builder->strategy->tp;
	add_pointwise(builder, 4 * tokens * model->hidden);
	builder->work.host[EMU_FORWARD] = builder->job->stack.batch_host;
}

/* It stays in 16 bits when the layers are in 8. */
static void add_head(struct builder *builder)
{
	const struct emu_job *job = builder->job;
	double tokens =
		tokens_of(builder->strategy, emu_layer_shape_of(&job->model, EMU_PART_HEAD).length);
	double words = (double)job->model.vocab / builder->strategy->tp;
	double loss = emu_traffic_time(&job->gpu, job->stack.loss_traffic * tokens * words);

	add_products(builder, builder->linear, builder->matmul_rate, 1, tokens, words,
		     job->model.hidden);
	builder->work.gpu[EMU_FORWARD] = builder->work.gpu[EMU_BACKWARD] = loss / 2;
	builder->work.kept = job->stack.logit_bytes * tokens * words;
	if (!job->model.tied || builder->strategy->pp > 1)
		builder->work.parameters = words * job->model.hidden;
}

struct emu_work emu_work_of(const struct emu_job *job, const struct emu_strategy *strategy,
			    enum emu_part part)
{
	const struct emu_gpu *gpu = &job->gpu;
	struct builder builder = { job, strategy, .element = emu_element_bytes(strategy) };
	struct emu_work *work = &builder.work;

	builder.matmul_rate = 1e12 * gpu->tflops * gpu->matmul * job->stack.matmul *
			      (strategy->precision == EMU_PRECISION_FP32 ? FP32_SPEED : 1);
	builder.linear_rate = strategy->precision == EMU_PRECISION_FP8 ?
				      1e12 * gpu->fp8_tflops * gpu->fp8_matmul * job->stack.matmul :
				      builder.matmul_rate;
	if (part == EMU_PART_EMBEDDING)
		add_embedding(&builder);
	else if (part == EMU_PART_HEAD)
		add_head(&builder);
	else
		add_layer(&builder, part);
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		work->gpu[verb] +=
			builder.linear[verb] + builder.pointwise[verb] + work->attention[verb];
	/* Each micro-batch's gradient is added to the step's. */
	work->gpu[EMU_BACKWARD] += emu_traffic_time(
		gpu, job->stack.gradient_traffic * (work->parameters + work->expert_parameters));
	return *work;
}
