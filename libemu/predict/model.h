/* SPDX-License-Identifier: MIT */
/* A transformer's shape. docs/predict-presets.md says what the keys mean. */
#ifndef LIBEMU_PREDICT_MODEL_H
#define LIBEMU_PREDICT_MODEL_H

#include "libemu/predict/keys.h"

#define EMU_MAX_LAYERS 1024

enum emu_family {
	EMU_FAMILY_GPT,
	EMU_FAMILY_BERT,
	EMU_FAMILY_T5,
	EMU_FAMILY_LLAMA,
};

/*
 * A model is an embedding, two runs of alike layers, and a head. The lower layers are an encoder's,
 * or the dense ones before the experts; most models have none.
 */
enum emu_part {
	EMU_PART_EMBEDDING,
	EMU_PART_LOWER,
	EMU_PART_UPPER,
	EMU_PART_HEAD,
	EMU_PARTS,
};

/* Each is EMU_AUTO until it is given or completed. */
struct emu_model {
	char name[EMU_NAME_MAX];
	int64_t family; /* enum emu_family */
	int64_t layers, decoder_layers;
	int64_t hidden, heads, kv_heads, head_size, ffn, vocab;
	int64_t seq_len, target_len;
	int64_t gated, tied;
	int64_t flash; /* stays EMU_AUTO where the stack decides */
	int64_t experts, top_k, expert_ffn, shared_ffn, dense_layers;
};

/* What tells one part's layers from the other's. Lengths are tokens of a sequence. */
struct emu_layer_shape {
	int64_t count;
	int64_t length;
	int64_t source_length; /* that it also attends to, or 0 */
	int64_t ffn;	       /* that every token passes */
	bool causal, sparse;
};

extern const struct emu_keys emu_model_keys;
extern const struct emu_choice emu_family_choices[];

/* Lays a Hugging Face config.json over @model. Returns 0, or -1 with the cause in @why. */
int emu_model_read_json(struct emu_model *model, const char *text, char why[EMU_WHY_MAX]);

/* The family that a name such as "Llama-3-8B" mentions, or EMU_AUTO. */
int64_t emu_family_in(const char *name);

/* Fills in what follows from the family, and checks the whole. Returns as above. */
int emu_model_complete(struct emu_model *model, char why[EMU_WHY_MAX]);

struct emu_layer_shape emu_layer_shape_of(const struct emu_model *model, enum emu_part part);
int64_t emu_model_depth(const struct emu_model *model);

/* Of the matrices. If @active, only the experts that a token passes count. */
double emu_layer_parameters(const struct emu_model *model, enum emu_part part, bool active);
double emu_model_parameters(const struct emu_model *model);

/* To train on one sequence, as MFU counts: no recomputation, and no saving by a causal mask. */
double emu_model_flops(const struct emu_model *model);

#endif
