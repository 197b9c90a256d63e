// SPDX-License-Identifier: MIT
#include "libemu/pipeline/program.h"

#include "libemu/array.h"
#include "libemu/core/platform.h"

/* Chunk c of stage s is the layer c * stages + s of the model. */
struct pass {
	enum emu_verb verb;
	uint32_t layer, batch;
};

struct author {
	const struct emu_pipeline_shape *shape;
	struct emu_program *programs;
};

enum end {
	INPUT,
	OUTPUT,
};

struct emu_pipeline_shape emu_pipeline_shape_of(const struct emu_config *config)
{
	return (struct emu_pipeline_shape){ config->schedule, config->pp, config->micro_batches,
					    config->schedule == EMU_PIPELINE_INTERLEAVED ?
						    config->chunks :
						    1 };
}

/* An interleaved stage takes this many micro-batches through a chunk before it turns to the next.
 */
static uint32_t round_of(const struct emu_pipeline_shape *shape)
{
	return shape->micro_batches / emu_max(shape->micro_batches / shape->stages, 1);
}

const char *emu_pipeline_fault(const struct emu_pipeline_shape *shape)
{
	if ((uint64_t)shape->stages * shape->chunks * shape->micro_batches >
	    EMU_MAX_PIPELINE_PASSES)
		return "parallel.pp times chunks times micro_batches is over 1048576";
	if (shape->schedule == EMU_PIPELINE_INTERLEAVED &&
	    shape->micro_batches % emu_max(shape->micro_batches / shape->stages, 1))
		return "interleaved stages need equal rounds; make parallel.micro_batches a multiple of pp";
	return NULL;
}

static void add(const struct author *author, uint32_t layer, struct emu_instruction instruction)
{
	struct emu_program *program = &author->programs[layer % author->shape->stages];

	program->failed |= !EMU_APPEND(program->instructions, program->count, &instruction);
}

static void compute(const struct author *author, struct pass pass)
{
	const struct emu_pipeline_shape *shape = author->shape;

	add(author, pass.layer,
	    (struct emu_instruction){ pass.verb,
				      .number = pass.layer / shape->stages * shape->micro_batches +
						pass.batch });
}

/* The pass at the other end. Its layer is out of range if there is none. */
static struct pass neighbour(struct pass pass, enum end end)
{
	pass.layer += (end == OUTPUT) == (pass.verb == EMU_FORWARD) ? 1 : -1;
	return pass;
}

static bool exists(const struct emu_pipeline_shape *shape, struct pass pass)
{
	return pass.layer < shape->stages * shape->chunks && pass.batch < shape->micro_batches;
}

/* A transfer has the number of the pass that sends it. */
static uint32_t number_of(const struct emu_pipeline_shape *shape, struct pass pass)
{
	return (pass.layer * shape->micro_batches + pass.batch) * EMU_PASSES + pass.verb;
}

/* Does nothing at the ends of the model, or for a micro-batch that the step does not have. */
static void transfer(const struct author *author, enum emu_verb verb, struct pass pass,
		     enum end end)
{
	struct pass other = neighbour(pass, end);

	if (exists(author->shape, other))
		add(author, pass.layer,
		    (struct emu_instruction){
			    verb, end == OUTPUT, pass.verb == EMU_BACKWARD,
			    number_of(author->shape, end == OUTPUT ? pass : other) });
}

static void receive_and_compute(const struct author *author, struct pass pass)
{
	transfer(author, EMU_POST, pass, INPUT);
	transfer(author, EMU_AWAIT, pass, INPUT);
	compute(author, pass);
}

static void write_gpipe(const struct author *author, uint32_t stage)
{
	for (struct pass pass = { EMU_FORWARD, stage, 0 }; pass.verb < EMU_PASSES; pass.verb++) {
		for (pass.batch = 0; pass.batch < author->shape->micro_batches; pass.batch++) {
			receive_and_compute(author, pass);
			transfer(author, EMU_POST, pass, OUTPUT);
		}
		for (pass.batch = 0; pass.batch < author->shape->micro_batches; pass.batch++)
			transfer(author, EMU_AWAIT, pass, OUTPUT);
	}
}

/* A pass on its own sends its output once the one before has gone. */
static void pass_on(const struct author *author, struct pass pass, bool posts)
{
	receive_and_compute(author, pass);
	transfer(author, EMU_AWAIT, (struct pass){ pass.verb, pass.layer, pass.batch - 1 }, OUTPUT);
	if (posts)
		transfer(author, EMU_POST, pass, OUTPUT);
}

/* The output of one pass and the input of the next go together. */
static void turn(const struct author *author, struct pass done, struct pass next)
{
	for (enum emu_verb verb = EMU_POST; verb <= EMU_AWAIT; verb++) {
		transfer(author, verb, done, OUTPUT);
		transfer(author, verb, next, INPUT);
	}
	compute(author, next);
}

static void write_1f1b(const struct author *author, uint32_t stage)
{
	uint32_t batches = author->shape->micro_batches;
	uint32_t warm_up = emu_min(batches, author->shape->stages - stage);
	struct pass forward = { EMU_FORWARD, stage, 0 }, backward = { EMU_BACKWARD, stage, 0 };

	for (; forward.batch + 1 < warm_up; forward.batch++)
		pass_on(author, forward, true);
	pass_on(author, forward, false);
	turn(author, forward, backward);
	while (++forward.batch < batches) {
		turn(author, backward, forward);
		backward.batch++;
		turn(author, forward, backward);
	}
	transfer(author, EMU_POST, backward, OUTPUT);
	while (++backward.batch < batches)
		pass_on(author, backward, true);
	backward.batch--;
	transfer(author, EMU_AWAIT, backward, OUTPUT);
}

static struct pass nth_pass(const struct emu_pipeline_shape *shape, uint32_t stage,
			    enum emu_verb verb, uint32_t n)
{
	uint32_t round = round_of(shape), chunk = n / round % shape->chunks;

	if (verb == EMU_BACKWARD)
		chunk = shape->chunks - 1 - chunk;
	return (struct pass){ verb, chunk * shape->stages + stage,
			      n / round / shape->chunks * round + n % round };
}

/*
 * An interleaved stage's slots: idle until the first activation can have come, forward passes, idle
 * until the first gradient can have, pairs of passes, and the last backward ones with a slot
 * between. Returns false after the last, and a batch out of range for an idle one.
 */
static bool slot_of(const struct emu_pipeline_shape *shape, uint32_t stage, int64_t slot,
		    struct pass *pass)
{
	int64_t passes = emu_pipeline_passes(shape), later = shape->stages - 1 - stage;
	int64_t warm_up = emu_min((shape->chunks - 1) * round_of(shape) + 2 * later, passes);
	int64_t paired =
		emu_max((int64_t)shape->chunks * shape->stages + 2 * later, stage + warm_up);
	int64_t pair = (slot - paired) / 2;

	*pass = (struct pass){ .batch = UINT32_MAX };
	if (slot >= stage && slot < stage + warm_up)
		*pass = nth_pass(shape, stage, EMU_FORWARD, slot - stage);
	else if (slot > paired && (slot - paired) % 2)
		*pass = nth_pass(shape, stage, EMU_BACKWARD, pair);
	else if (slot >= paired && warm_up + pair < passes)
		*pass = nth_pass(shape, stage, EMU_FORWARD, warm_up + pair);
	return pair < passes;
}

static void write_slot(const struct author *author, struct pass pass, bool *done)
{
	transfer(author, EMU_AWAIT, pass, INPUT);
	compute(author, pass);
	transfer(author, EMU_POST, pass, OUTPUT);
	if (exists(author->shape, neighbour(pass, OUTPUT)))
		transfer(author, EMU_POST, neighbour(pass, OUTPUT), INPUT);
	done[number_of(author->shape, pass)] = true;
}

/* The stages take their slots in turn, and a receive is posted where its send falls among them. */
static bool write_interleaved(const struct author *author)
{
	const struct emu_pipeline_shape *shape = author->shape;
	bool *done = calloc(emu_pipeline_transfers(shape), sizeof(*done));
	int64_t *slots = calloc(shape->stages, sizeof(*slots));
	bool allocated = done && slots;

	for (bool moved = allocated; moved;) {
		moved = false;
		for (uint32_t stage = 0; stage < shape->stages; stage++) {
			struct pass pass, before;

			if (!slot_of(shape, stage, slots[stage], &pass))
				continue;
			before = neighbour(pass, INPUT);
			if (exists(shape, before) && !done[number_of(shape, before)])
				continue;
			if (exists(shape, pass))
				write_slot(author, pass, done);
			slots[stage]++;
			moved = true;
		}
	}
	free(done);
	free(slots);
	return allocated;
}

/* A gradient shows that its activation has gone, so only the gradients' sends can still be waited
 * for. */
static void await_gradients(const struct author *author, uint32_t stage)
{
	for (uint32_t n = 0; n < emu_pipeline_passes(author->shape); n++)
		transfer(author, EMU_AWAIT, nth_pass(author->shape, stage, EMU_BACKWARD, n),
			 OUTPUT);
}

struct emu_program *emu_programs_make(const struct emu_pipeline_shape *shape)
{
	static void (*const writers[])(const struct author *author, uint32_t stage) = {
		[EMU_PIPELINE_1F1B] = write_1f1b,
		[EMU_PIPELINE_GPIPE] = write_gpipe,
		[EMU_PIPELINE_INTERLEAVED] = await_gradients,
	};
	const struct author author = { shape, calloc(shape->stages, sizeof(struct emu_program)) };
	bool failed = !author.programs ||
		      (shape->schedule == EMU_PIPELINE_INTERLEAVED && !write_interleaved(&author));

	for (uint32_t stage = 0; stage < shape->stages && !failed; stage++) {
		writers[shape->schedule](&author, stage);
		author.programs[stage].roving = shape->schedule == EMU_PIPELINE_INTERLEAVED;
		failed = author.programs[stage].failed;
	}
	if (!failed)
		return author.programs;
	emu_programs_free(author.programs, shape);
	return NULL;
}

void emu_programs_free(struct emu_program *programs, const struct emu_pipeline_shape *shape)
{
	for (uint32_t stage = 0; programs && stage < shape->stages; stage++)
		free(programs[stage].instructions);
	free(programs);
}
