// SPDX-License-Identifier: MIT
/* What describes a job: the rows of "predict --csv", up to their answers, and --override. */
#include <math.h>

#include "cli/predict/answer.h"
#include "cli/predict/table.h"
#include "cli/run/launch.h"
#include "selftests/fuzz/recording.h"

/* No presets are installed beside a fuzzer, so names are taken for files. */
static void write_presets(void)
{
	static const char *const files[][2] = {
		{ "gpt",
		  "[model]\nlayers = 4\nhidden = 64\nheads = 4\nvocab = 96\nseq_len = 32\n" },
		{ "gpu",
		  "[gpu]\ntflops = 312\nmemory = 80GiB\nmemory_rate = 16312gbit\nper_node = 4\n" },
		{ "pytorch", "[stack]\n" },
	};
	static bool written;

	for (size_t i = 0; !written && i < EMU_LENGTH(files); i++)
		fuzz_file(files[i][0], bytes_of_text(files[i][1]));
	written = true;
}

/* As a fit does. Returns whether there are rows, and all of them describe a job. */
static bool describe_rows(const struct request *request, const char *path)
{
	struct catalog catalog = { .request = request };
	struct description description;
	size_t rows = 0, good = 0;
	char why[EMU_WHY_MAX];
	struct table table;
	int found = table_open(&table, path, why);

	for (; found > 0 && (found = emu_csv_next(&table.csv, why)) > 0; rows++) {
		double seconds = 0;
		char *error = table_job(&table, &catalog, &description) ?:
				      table_number(&table, "iter_time_s", &seconds);

		MUST(error || (description.world > 0 && description.world <= EMU_MAX_WORLD &&
			       isfinite(seconds) && seconds >= 0));
		good += !error;
		free(error);
	}
	emu_csv_close(&table.csv);
	catalog_free(&catalog);
	return rows && good == rows;
}

static bool read_rows(char *text, size_t length)
{
	struct request request;
	bool accepted;

	/* A cell can name any file, and must stay in this folder. */
	if (memchr(text, '/', length))
		return false;
	write_presets();
	fuzz_file("rows", (struct bytes){ text, length });
	request_init(&request);
	request_option(&request, CLUSTER_OPTION_SET, "link.rate=100gbit");
	accepted = describe_rows(&request, "rows");
	accepted &= !answer_table(&request, "rows");
	request_free(&request);
	return accepted;
}

/* The shim must take all that the command does. */
static bool read_override(char *text, size_t length)
{
	struct answers answers = {};
	bool accepted = !overrides_add(&answers, text);

	MUST(!accepted || read_overrides_text(answers.overrides));
	free(answers.overrides);
	return accepted;
}

static const struct parser parsers[] = {
	{ read_rows,
	  { "Runs\nmodel,gpu,gpus,global_batch,tp,pp,note,iter_time_s,error\n"
	    "gpt,gpu,8,\"1,024\",2,2,=a,1.5,old\n",
	    "gpu;stack;layers;hidden;heads;vocab;seq_len;global_batch;micro_batch;dp;zero;node_gbit_s\n"
	    "gpu;pytorch;2;1.024;8;1 000;16;8;2;4;3;12,5\n",
	    "sep=|\nmodel|gpu|global_batch|pp|virtual_stages|schedule|recompute|experts|ep\n"
	    "gpt|gpu|8|2|2|interleaved|full|4|2\n" } },
	{ read_override, { "all_reduce:8b=int32:1,-2", "recv:1KiB:3=float64:1.5e3" } },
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
	"auto",		  "1e308", "1e-300", "131072", "2147483648", "999999999999999",
	",000",		  "cp",	   "swap",   "shards", "precision",  "kv_heads",
	"decoder_layers", "gpipe", "family", "uint8",  "float32:",   NULL,
};

const struct fuzz_target fuzz_request = { "request", run, sow, words, 512, 500 };
