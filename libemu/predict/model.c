// SPDX-License-Identifier: MIT
#include "libemu/predict/model.h"

#include <inttypes.h>
#include <string.h>

#include "libemu/core/platform.h"

#define FIELD(field) #field, offsetof(struct emu_model, field)
#define COUNT(field, low, high) \
	FIELD(field), EMU_KEY_COUNT, EMU_AUTO, .least = (low), .most = (high)
#define CHOICE(field, list) FIELD(field), EMU_KEY_CHOICE, EMU_AUTO, .choices = (list)

const struct emu_choice emu_family_choices[] = {
	{ "gpt", EMU_FAMILY_GPT },	 { "bert", EMU_FAMILY_BERT },
	{ "t5", EMU_FAMILY_T5 },	 { "llama", EMU_FAMILY_LLAMA },
	{ "mpt", EMU_FAMILY_GPT },	 { "mistral", EMU_FAMILY_LLAMA },
	{ "mixtral", EMU_FAMILY_LLAMA }, { "qwen", EMU_FAMILY_LLAMA },
	{ "gemma", EMU_FAMILY_LLAMA },	 {},
};

const struct emu_keys emu_model_keys = {
	"model",
	(const struct emu_key[]){
		{ FIELD(name), .kind = EMU_KEY_NAME },
		{ CHOICE(family, emu_family_choices) },
		{ COUNT(layers, 1, EMU_MAX_LAYERS) },
		{ COUNT(decoder_layers, 0, EMU_MAX_LAYERS) },
		{ COUNT(hidden, 1, 1 << 20) },
		{ COUNT(heads, 1, 1 << 14) },
		{ COUNT(kv_heads, 1, 1 << 14) },
		{ COUNT(head_size, 1, 1 << 20) },
		{ COUNT(ffn, 1, 1 << 22) },
		{ COUNT(vocab, 0, 1 << 24) },
		{ COUNT(seq_len, 1, 1 << 26) },
		{ COUNT(target_len, 1, 1 << 26) },
		{ CHOICE(gated, emu_switch_choices) },
		{ CHOICE(tied, emu_switch_choices) },
		{ CHOICE(flash, emu_switch_choices) },
		{ COUNT(experts, 0, 1 << 14) },
		{ COUNT(top_k, 0, 1 << 14) },
		{ COUNT(expert_ffn, 1, 1 << 22) },
		{ COUNT(shared_ffn, 0, 1 << 22) },
		{ COUNT(dense_layers, 0, EMU_MAX_LAYERS) },
		{},
	},
};

int64_t emu_family_in(const char *name)
{
	for (const struct emu_choice *choice = emu_family_choices; choice->name; choice++)
		if (strcasestr(name, choice->name))
			return choice->value;
	return EMU_AUTO;
}

static void assume_the_usual(struct emu_model *model)
{
	/* Padded, as Megatron and Llama 3 have them. */
	static const int64_t vocabularies[] = { [EMU_FAMILY_GPT] = 51200,
						[EMU_FAMILY_BERT] = 30592,
						[EMU_FAMILY_T5] = 32128,
						[EMU_FAMILY_LLAMA] = 128256 };

	emu_assume(&model->family, EMU_FAMILY_GPT);
	emu_assume(&model->decoder_layers, model->family == EMU_FAMILY_T5 ? model->layers : 0);
	emu_assume(&model->kv_heads, model->heads);
	emu_assume(&model->head_size, model->hidden / model->heads);
	emu_assume(&model->gated, model->family == EMU_FAMILY_LLAMA);
	emu_assume(&model->tied, model->family != EMU_FAMILY_LLAMA);
	emu_assume(&model->flash, model->family == EMU_FAMILY_LLAMA ? 1 : EMU_AUTO);
	emu_assume(&model->ffn, model->gated ?
					emu_div_up(8 * model->hidden, INT64_C(3) * 256) * 256 :
					4 * model->hidden);
	emu_assume(&model->vocab, vocabularies[model->family]);
	emu_assume(&model->target_len,
		   model->decoder_layers ? emu_div_up(model->seq_len, 4) : model->seq_len);
	emu_assume(&model->experts, 0);
	emu_assume(&model->top_k, emu_min(model->experts, 2));
	emu_assume(&model->expert_ffn, model->ffn);
	emu_assume(&model->shared_ffn, 0);
	emu_assume(&model->dense_layers, 0);
}

int emu_model_complete(struct emu_model *model, char why[EMU_WHY_MAX])
{
	const char *missing = model->layers == EMU_AUTO	 ? "layers" :
			      model->hidden == EMU_AUTO	 ? "hidden" :
			      model->heads == EMU_AUTO	 ? "heads" :
			      model->seq_len == EMU_AUTO ? "seq_len" :
							   NULL;

	if (missing)
		return emu_refuse(why, "the model's %s is missing", missing);
	if (model->head_size == EMU_AUTO && model->hidden % model->heads)
		return emu_refuse(why,
				  "%" PRId64 " heads do not divide hidden = %" PRId64
				  "; give head_size if that is meant",
				  model->heads, model->hidden);
	assume_the_usual(model);
	if (model->heads % model->kv_heads)
		return emu_refuse(why, "kv_heads = %" PRId64 " does not divide heads = %" PRId64,
				  model->kv_heads, model->heads);
	if (model->top_k > model->experts || (model->experts && !model->top_k))
		return emu_refuse(why,
				  "top_k = %" PRId64 " cannot be chosen of %" PRId64 " experts",
				  model->top_k, model->experts);
	if (model->dense_layers > (model->decoder_layers ? 0 : model->layers))
		return emu_refuse(why, "dense_layers must be at most layers, and 0 with a decoder");
	if (emu_model_depth(model) > EMU_MAX_LAYERS)
		return emu_refuse(why, "layers and decoder_layers are over %d together",
				  EMU_MAX_LAYERS);
	return 0;
}

struct emu_layer_shape emu_layer_shape_of(const struct emu_model *model, enum emu_part part)
{
	bool upper = part >= EMU_PART_UPPER, decodes = model->decoder_layers;
	int64_t lower = decodes ? model->layers : model->dense_layers;
	bool sparse = model->experts && (upper || decodes);

	return (struct emu_layer_shape){
		.count = upper ? emu_model_depth(model) - lower : lower,
		.length = upper && decodes ? model->target_len : model->seq_len,
		.source_length = upper && decodes ? model->seq_len : 0,
		.ffn = sparse ? model->shared_ffn : model->ffn,
		.causal = decodes ? upper : model->family != EMU_FAMILY_BERT,
		.sparse = sparse,
	};
}

int64_t emu_model_depth(const struct emu_model *model)
{
	return model->layers + model->decoder_layers;
}

double emu_layer_parameters(const struct emu_model *model, enum emu_part part, bool active)
{
	struct emu_layer_shape shape = emu_layer_shape_of(model, part);
	double experts = !shape.sparse ? 0 : active ? model->top_k : model->experts;
	double attention = 2.0 * (model->heads + model->kv_heads) * model->head_size;

	return model->hidden * (attention * (shape.source_length ? 2 : 1) +
				(2 + model->gated) * (shape.ffn + experts * model->expert_ffn) +
				(shape.sparse ? model->experts : 0));
}

double emu_model_parameters(const struct emu_model *model)
{
	double parameters = (double)model->vocab * model->hidden * (model->tied ? 1 : 2);

	for (enum emu_part part = EMU_PART_LOWER; part <= EMU_PART_UPPER; part++)
		parameters += emu_layer_shape_of(model, part).count *
			      emu_layer_parameters(model, part, false);
	return parameters;
}

double emu_model_flops(const struct emu_model *model)
{
	double sources = 2.0 * model->hidden * model->kv_heads * model->head_size;
	double products = (double)model->vocab * model->hidden *
			  emu_layer_shape_of(model, EMU_PART_HEAD).length;

	for (enum emu_part part = EMU_PART_LOWER; part <= EMU_PART_UPPER; part++) {
		struct emu_layer_shape shape = emu_layer_shape_of(model, part);
		double each = shape.length * (emu_layer_parameters(model, part, true) +
					      2.0 * model->heads * model->head_size *
						      (shape.length + shape.source_length));

		/* A decoder projects the keys and values of the source's tokens, not of its own. */
		if (shape.source_length)
			each += sources * (shape.source_length - shape.length);
		products += shape.count * each;
	}
	return 6 * products;
}
