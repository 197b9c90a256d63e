// SPDX-License-Identifier: MIT
/* Tables, presets, config.json, the output of nccl-tests, and recordings. */
#include <math.h>

#include "libemu/calibrate/logs.h"
#include "libemu/csv.h"
#include "libemu/predict/model.h"
#include "libemu/predict/platform.h"
#include "libemu/predict/strategy.h"
#include "libemu/text.h"
#include "libemu/whatif/compression.h"
#include "selftests/fuzz/recording.h"

static const char *save(const char *text, size_t length)
{
	return fuzz_file("file", (struct bytes){ text, length });
}

static bool names_world(const struct emu_csv *csv)
{
	return emu_csv_find(csv, "world") >= 0;
}

/* A cell reads back as it was written, but for the mark that keeps it from being a formula. */
static void write_and_read(const struct emu_csv *row)
{
	char why[EMU_WHY_MAX], *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	struct emu_csv again = { .separator = ',' };

	for (int i = 0; i < row->count; i++) {
		emu_csv_put(out, row->cells[i]);
		fputc(i + 1 < row->count ? ',' : '\n', out);
	}
	MUST(!fclose(out));
	again.cursor = text;
	MUST(emu_csv_next(&again, why) == 1 && again.count == row->count);
	for (int i = 0; i < row->count; i++)
		MUST(!strcmp(again.cells[i] + (*again.cells[i] == '\'' && *row->cells[i] != '\''),
			     row->cells[i]));
	free(text);
}

static bool read_table(char *text, size_t length)
{
	char why[EMU_WHY_MAX];
	struct emu_csv csv;
	int found = emu_csv_open(&csv, save(text, length), why);
	bool headed;

	csv.lenient = length % 2;
	found = found ?: emu_csv_seek(&csv, names_world, why);
	for (headed = found == 1; found == 1; found = emu_csv_next(&csv, why))
		write_and_read(&csv);
	emu_csv_close(&csv);
	return headed && !found;
}

static bool read_layers(char *text, size_t length)
{
	const struct emu_compression_config compression = { .bits = 4,
							    .min_elements = 10,
							    .layers = (char *)save(text, length) };
	char why[EMU_WHY_MAX];
	struct emu_layer_mix mix;

	if (emu_layers_read(&compression, &mix, why))
		return false;
	MUST(mix.coded > 0 && mix.coded <= 1 && mix.bits > 0.99 && mix.bits < 16.01);
	return true;
}

/* What is printed of a preset, as by a fit, must be readable. */
static void check_keys(const struct emu_keys *keys, void *object)
{
	char text[EMU_VALUE_MAX], why[EMU_WHY_MAX];

	for (const struct emu_key *key = keys->keys; key->name; key++) {
		bool is_number = key->kind >= EMU_KEY_NUMBER;

		MUST(!is_number || isfinite(*emu_key_number(key, object)));
		if (is_number && *emu_key_number(key, object) != key->initial)
			MUST(!emu_key_parse(key, object, emu_key_text(key, object, text), why));
		else
			emu_key_text(key, object, text);
	}
}

static bool check_model(struct emu_model *model)
{
	char why[EMU_WHY_MAX];

	if (emu_model_complete(model, why))
		return false;
	check_keys(&emu_model_keys, model);
	MUST(emu_model_parameters(model) > 0 && isfinite(emu_model_flops(model)));
	return true;
}

static bool read_preset(char *text, size_t length)
{
	static const struct emu_keys *const kinds[] = { &emu_model_keys, &emu_gpu_keys,
							&emu_stack_keys, &emu_strategy_keys };
	const char *path = save(text, length);
	char why[EMU_WHY_MAX];
	bool accepted = false;

	for (size_t i = 0; i < EMU_LENGTH(kinds); i++) {
		union {
			struct emu_model model;
			struct emu_gpu gpu;
			struct emu_stack stack;
			struct emu_strategy strategy;
		} preset = {};

		emu_keys_init(kinds[i], &preset);
		if (!strcasestr(text, kinds[i]->section) ||
		    emu_keys_read(kinds[i], &preset, path, strstr(text, " own]") ? "own" : NULL,
				  why) <= 0)
			continue;
		check_keys(kinds[i], &preset);
		accepted = kinds[i] != &emu_model_keys || check_model(&preset.model);
	}
	return accepted;
}

static bool read_model_json(char *text, size_t length)
{
	char why[EMU_WHY_MAX];
	struct emu_model model = {};

	emu_keys_init(&emu_model_keys, &model);
	return !emu_model_read_json(&model, text, why) && check_model(&model);
}

static bool read_logs(char *text, size_t length)
{
	struct emu_logs logs = {};
	struct emu_config config;
	char why[EMU_WHY_MAX];
	int err = emu_logs_parse(&logs, text, why);

	emu_config_init(&config);
	config.world = 4;
	for (struct emu_log *log = logs.logs; !err && log && log < logs.logs + logs.count; log++) {
		err = emu_log_complete(log, &config, why);
		MUST(err || (log->kind < EMU_OP_KINDS && log->ranks <= EMU_MAX_WORLD));
		for (size_t i = 0; i < log->nr_rows; i++)
			MUST(log->rows[i].ns > 0 && isfinite(log->rows[i].ns));
	}
	emu_logs_free(&logs);
	return !err;
}

static const struct parser parsers[] = {
	{ read_table,
	  { "A title\n\nWorld;model;note\r\n8;gpt2;\"a \"\"b\"\";\nc\"\n 16 ;=1;-2,5\n",
	    "sep=|\nworld|tp\n8|2\n" } },
	{ read_layers, { "name,elements,bits\nembedding,38597376,8\nbias,5,\nhead,1000000,32\n" } },
	{ read_preset,
	  { "[model]\nname = m\nfamily = t5\nlayers = 4\ndecoder_layers = 2\nhidden = 64\nheads = 4\n"
	    "vocab = 100\nseq_len = 32\ntied = on\n",
	    "[gpu]\ntflops = 312\nmemory = 80GiB\nmemory_rate = 16312gbit\nmatmul = 75%\nper_node = 8\n",
	    "[gpu other]\ntflops = 1\n[stack own]\nfeatures = tp, pp\nlayer_host = 20us\nlibrary = gloo\n",
	    "[strategy]\ntp = 2\nrecompute = full\nprecision = fp8\n" } },
	{ read_model_json,
	  { "{\"text_config\":{\"model_type\":\"mixtral\",\"num_hidden_layers\":4,\"hidden_size\":64,"
	    "\"num_attention_heads\":4,\"num_key_value_heads\":2,\"vocab_size\":100,\"n_ctx\":32,"
	    "\"num_experts\":8,\"num_experts_per_tok\":2,\"moe_intermediate_size\":16,"
	    "\"n_shared_experts\":1,\"first_k_dense_replace\":1,\"tie_word_embeddings\":false}}" } },
	{ read_logs,
	  { "$ all_reduce_perf\n# nThread 1\n#  Rank 0 Pid 5 on a device 0\n#  Rank 1 Pid 6 on b device 0\n"
	    "NCCL INFO Using network Socket\n0: 4194304 1048576 float sum -1 2097.2 2.00 2.00 0\n",
	    "4194304 1048576 float sum -1 2097.2 2.00 3.00 0\n" } },
	{ read_recording_text,
	  { "trainemu recording 1\nbroadcast 00ff\r\n\nrecv 0123456789abcdef\nscatter 0" } },
};

static bool run(struct bytes input)
{
	return run_parser(parsers, EMU_LENGTH(parsers), input);
}

static void sow(void)
{
	sow_parsers(parsers, EMU_LENGTH(parsers));
}

static const char *const words[] = {
	"auto",
	"\xff\xfe",
	"1e308",
	"1e-320",
	"nan",
	"9223372036854775807",
	"null",
	"experts = ",
	"kv_heads = ",
	"head_dim",
	"is_encoder_decoder",
	"sendrecv_perf",
	"via NET/IB",
	NULL,
};

const struct fuzz_target fuzz_files = { "files", run, sow, words, 1024, 5000 };
