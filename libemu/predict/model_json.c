// SPDX-License-Identifier: MIT
/* Reads Hugging Face's config.json, whose architectures each name things their own way. */
#include "libemu/predict/model.h"

#include <json-c/json.h>
#include <string.h>

#include "libemu/array.h"

/* The first that a file has counts. */
static const struct {
	const char *key;
	const char *names[5];
} spellings[] = {
	{ "layers",
	  { "num_hidden_layers", "n_layer", "n_layers", "num_layers", "encoder_layers" } },
	{ "decoder_layers", { "num_decoder_layers", "decoder_layers" } },
	{ "hidden", { "hidden_size", "n_embd", "d_model", "dim", "n_embed" } },
	{ "heads",
	  { "num_attention_heads", "n_head", "n_heads", "num_heads", "encoder_attention_heads" } },
	{ "kv_heads", { "num_key_value_heads", "n_kv_heads" } },
	{ "head_size", { "head_dim", "d_kv" } },
	{ "ffn", { "intermediate_size", "n_inner", "d_ff", "ffn_dim", "encoder_ffn_dim" } },
	{ "vocab", { "vocab_size" } },
	{ "seq_len", { "max_position_embeddings", "n_positions", "max_seq_len", "n_ctx" } },
	{ "tied", { "tie_word_embeddings" } },
	{ "gated", { "is_gated_act" } },
	{ "experts", { "num_local_experts", "num_experts", "n_routed_experts" } },
	{ "top_k", { "num_experts_per_tok", "num_selected_experts" } },
	{ "expert_ffn", { "moe_intermediate_size" } },
	{ "shared_ffn", { "shared_expert_intermediate_size" } },
	{ "dense_layers", { "first_k_dense_replace" } },
};

/* NULL also for JSON's null. */
static const char *text_of(struct json_object *json, const char *name)
{
	return json_object_get_string(json_object_object_get(json, name));
}

static int64_t family_of(struct json_object *json)
{
	int64_t family = emu_family_in(text_of(json, "model_type") ?: "");

	if (json_object_get_boolean(json_object_object_get(json, "is_encoder_decoder")))
		return EMU_FAMILY_T5;
	if (family != EMU_AUTO)
		return family;
	return text_of(json, "rms_norm_eps") ? EMU_FAMILY_LLAMA : EMU_FAMILY_GPT;
}

static int read_keys(struct emu_model *model, struct json_object *json, char why[EMU_WHY_MAX])
{
	for (size_t i = 0; i < EMU_LENGTH(spellings); i++) {
		const char *const *names = spellings[i].names;
		char cause[EMU_WHY_MAX];
		size_t k = 0;

		while (k + 1 < EMU_LENGTH(spellings[i].names) && names[k + 1] &&
		       !text_of(json, names[k]))
			k++;
		if (text_of(json, names[k]) &&
		    emu_keys_set(&emu_model_keys, model, spellings[i].key, text_of(json, names[k]),
				 cause))
			return emu_refuse(why, "\"%s\": %.200s", names[k], cause);
	}
	return 0;
}

static int read_object(struct emu_model *model, struct json_object *json, char why[EMU_WHY_MAX])
{
	int shared = json_object_get_int(json_object_object_get(json, "n_shared_experts"));

	if (text_of(json, "kv_lora_rank"))
		return emu_refuse(
			why,
			"latent attention (kv_lora_rank) is not modelled; describe the nearest "
			"grouped-query model in an INI file");
	snprintf(model->name, sizeof(model->name), "%s", text_of(json, "model_type") ?: "");
	model->family = family_of(json);
	if (!strncmp(text_of(json, "feed_forward_proj") ?: "", "gated", 5))
		model->gated = 1;
	if (json_object_get_boolean(json_object_object_get(json, "multi_query")))
		model->kv_heads = 1;
	/* These leave the key out, since they always have it on. */
	if (strcasestr(text_of(json, "model_type") ?: "", "gemma"))
		model->tied = 1;
	if (read_keys(model, json, why))
		return -1;
	if (shared > 0 && shared <= model->experts && model->expert_ffn != EMU_AUTO)
		model->shared_ffn = shared * model->expert_ffn;
	if (model->layers == EMU_AUTO || model->hidden == EMU_AUTO || model->heads == EMU_AUTO)
		return emu_refuse(why,
				  "it lacks num_hidden_layers, hidden_size or num_attention_heads, "
				  "so it is no transformer's config.json");
	return 0;
}

int emu_model_read_json(struct emu_model *model, const char *text, char why[EMU_WHY_MAX])
{
	enum json_tokener_error error;
	struct json_object *json = json_tokener_parse_verbose(text, &error);
	/* A model that also sees images keeps its language model apart. */
	struct json_object *language = json_object_object_get(json, "text_config");
	int err;

	if (json_object_is_type(json, json_type_object))
		err = read_object(model,
				  json_object_is_type(language, json_type_object) ? language : json,
				  why);
	else
		err = emu_refuse(why, "it is no JSON object: %s",
				 error ? json_tokener_error_desc(error) : "expected {");
	json_object_put(json);
	return err;
}
