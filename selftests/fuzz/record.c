// SPDX-License-Identifier: MIT
/* What "trainemu report" reads, up to its output: records, predictions, sweeps and traces. */
#include <json-c/json.h>
#include <json-c/json_visit.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/page/page.h"
#include "cli/report/summary.h"
#include "cli/report/sweep.h"
#include "cli/report/torch_trace.h"
#include "cli/run/launch.h"
#include "libemu/core/platform.h"
#include "selftests/fuzz/fuzz.h"

#define SWEEP_RUNS 4
#define MOST_SWEEP_RUNS 64 /* the others are pending, and more would only take time */

/* In place of emu_collective_time(), which simulates each packet. */
int time_cheaply(const struct emu_config *config, const struct emu_op *op,
		 const struct emu_method *method, struct emu_op_time *time)
{
	if (op->bytes > 1ull << 32 || op->kind >= EMU_OP_KINDS)
		return -E2BIG;
	*time = (struct emu_op_time){ .link_ns = (int64_t)(8e9 * op->bytes /
							   config->rate_bits_per_s) };
	time->busy_ns = time->link_ns;
	time->rank_ns = time->all_ns = time->link_ns + config->latency_ns;
	return 0;
}

/* JSON has no others, though json-c writes and reads them. */
static int require_finite(struct json_object *json, int flags, struct json_object *parent,
			  const char *key, size_t *index, void *context)
{
	MUST(!json_object_is_type(json, json_type_double) ||
	     isfinite(json_object_get_double(json)));
	return JSON_C_VISIT_RETURN_CONTINUE;
}

static void must_write_json(const struct run *run, report_writer *write)
{
	struct json_tokener *tokener = json_tokener_new();
	struct json_object *json;
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	write(out, run);
	MUST(!fclose(out));
	json = json_tokener_parse_ex(tokener, text, (int)length);
	MUST(json && !json_c_visit(json, 0, require_finite, NULL));
	json_object_put(json);
	json_tokener_free(tokener);
	free(text);
}

static void report(const struct run *run)
{
	struct digest digest;

	for (size_t i = 0; i < run->record.nr_ops; i++) {
		const struct emu_record_op *op = &run->record.ops[i];

		MUST(op->issue <= op->start && (!emu_op_finished(op) || op->start <= op->end));
		MUST(!i || op[-1].issue <= op->issue);
	}
	summarise_run(fuzz_errors(), "", run);
	must_write_json(run, report_write_json);
	must_write_json(run, report_write_trace);
	digest_run(&digest, run);
	page_run(fuzz_errors(), run, &digest);
	digest_free(&digest);
}

static bool read_record(char *text, size_t length)
{
	FILE *file = fmemopen(text, length, "r");
	struct run run = { .dir = "." };
	char why[EMU_WHY_MAX];
	bool accepted;

	if (!file)
		return false;
	accepted = !emu_record_read(&run.record, file, why);
	fclose(file);
	if (accepted) {
		MUST(!emu_analyse(&run.record, time_cheaply, &run.analysis));
		report(&run);
	}
	accepted &= !run.record.nr_damaged;
	report_free(&run);
	return accepted;
}

static bool read_prediction(char *text, size_t length)
{
	struct prediction prediction;
	struct digest digest;
	bool accepted;

	fuzz_file(PREDICTION_FILE, (struct bytes){ text, length });
	accepted = !prediction_load(&prediction, ".");
	if (accepted) {
		summarise_prediction(fuzz_errors(), &prediction);
		digest_prediction(&digest, &prediction);
		page_prediction(fuzz_errors(), &prediction, &digest);
		digest_free(&digest);
	}
	prediction_free(&prediction);
	return accepted;
}

static bool read_trace(char *text, size_t length)
{
	const struct emu_record record = { .pids = &(int64_t){ 7 }, .nr_pids = 1 };
	struct torch_trace trace = { .index = length % 2 };
	FILE *file = fmemopen(text, length, "r");
	char why[EMU_WHY_MAX];
	bool accepted = file && !torch_trace_copy(file, fuzz_errors(), &record, &trace, why);

	MUST(!accepted || (trace.base > 0 && trace.span.start <= trace.span.end));
	if (file)
		fclose(file);
	return accepted;
}

/* clang-format off */
#define RUN(engine, more)                                                                     \
	"{\"type\":\"run\",\"format\":1,\"version\":\"1\",\"engine\":\"" engine "\",\"mode\":\"message\","      \
	"\"command\":[\"a\"],\"rank\":1,\"start\":1000,\"realtime\":1700000000000000000,"               \
	"\"config\":{\"cluster\":{\"world\":\"4\"}" more "}}\n{\"type\":\"process\",\"pid\":7,\"torch\":\"2\"}\n"
#define OP(kind, at, more)                                                                     \
	"{\"type\":\"op\",\"op\":\"" kind "\",\"group\":0,\"ranks\":4,\"rank\":1,\"root\":0,\"bytes\":4096,"     \
	"\"width\":4,\"issue\":" at "1000,\"start\":" at "2000,\"end\":" at "6000,\"sent\":99,\"received\":99," \
	"\"lag\":5,\"host_delay\":3,\"late\":2,\"stall\":1,\"cpu\":" at "000" more "}\n"
#define SPAN(type, at, more) "{\"type\":\"" type "\",\"start\":" at "3000,\"end\":" at "6500" more "}\n"
#define UPDATE(at) "{\"type\":\"update\",\"optimizer\":0,\"time\":" at "9000,\"cpu\":" at "500}\n"
#define GLOO_STEP(at) OP("all_reduce", at, "") SPAN("wait", at, "") UPDATE(at)
#define NCCL_STEP(at)                                                                       \
	OP("send", at,                                                                      \
	   ",\"library\":\"nccl\",\"algorithm\":\"p2p\",\"protocol\":\"ll\",\"channels\":2,\"local\":1,"    \
	   "\"sharers\":1,\"first\":1,\"stride\":-1,\"planned\":900,\"dictated\":800,\"busy\":700")     \
	SPAN("kernel", at, ",\"messages\":2,\"excess\":0")                                      \
	SPAN("bracket", at, ",\"called\":" at "0500,\"returned\":" at "1500") UPDATE(at)
#define EXIT "{\"type\":\"exit\",\"time\":999000,\"status\":0,\"reason\":\"exited\"}\n"
#define WORLD(ranks) "{\"type\":\"run\",\"format\":1,\"start\":1000,\"config\":{\"cluster\":{\"world\":\"" ranks "\"}}}\n"
/* clang-format on */

/* @text begins the run's record, or else says why it failed. Without any, it is pending. */
static void write_run(const struct sweep *sweep, size_t run, const char *text)
{
	static const char steps[] =
		GLOO_STEP("1") GLOO_STEP("2") GLOO_STEP("3") GLOO_STEP("4") GLOO_STEP("5") EXIT;
	char *folder = sweep_path(sweep, run, ""), *failure = sweep_path(sweep, run, ".failed");
	char *path = sweep_path(sweep, run, "/" RECORD_FILE), *record;

	mkdir(folder, 0700);
	unlink(failure);
	unlink(path);
	record = format_text("%s%s", text ?: "", steps);
	if (text)
		fuzz_file(*text == '{' ? path : failure,
			  bytes_of_text(*text == '{' ? record : text));
	free(record);
	free(path);
	free(failure);
	free(folder);
}

static void merge_sweep(const struct sweep *sweep)
{
	struct outcome outcomes[MOST_SWEEP_RUNS] = {};

	for (size_t run = 0; run < sweep_runs(sweep); run++)
		outcome_read(sweep, run, &outcomes[run]);
	MUST(!results_save(sweep, outcomes));
	results_print(sweep, outcomes);
	for (size_t run = 0; run < sweep_runs(sweep); run++)
		free(outcomes[run].note);
}

/* Returns whether any run has a result. */
static bool report_sweep(const struct sweep *sweep)
{
	struct sweep_report report;
	size_t results;

	MUST(!sweep_report_load(&report, sweep->folder));
	sweep_report_print(&report);
	page_sweep(fuzz_errors(), &report);
	results = report.results.count;
	sweep_report_free(&report);
	return results;
}

/* The plan and then each run, with form feeds between. */
static bool read_sweep(char *text, size_t length)
{
	struct sweep sweep = { "sweep", .options = json_object_new_array(),
			       .cluster = &(struct cluster_flags){},
			       .command = (char *[]){ "a", NULL } };
	bool accepted;

	mkdir(sweep.folder, 0700);
	fuzz_file("sweep/" PLAN_FILE, bytes_of_text(strsep(&text, "\f")));
	for (size_t run = 0; run < SWEEP_RUNS; run++)
		write_run(&sweep, run, strsep(&text, "\f"));
	accepted = !sweep_read(&sweep) && sweep_runs(&sweep) <= MOST_SWEEP_RUNS;
	if (accepted) {
		merge_sweep(&sweep);
		accepted = report_sweep(&sweep);
		/* To resume it compares the rest of the plan. */
		sweep_begin(&sweep);
	}
	sweep_free(&sweep);
	return accepted;
}

/* clang-format off */
static const struct parser parsers[] = {
	{ read_record,
	  { RUN("user", "") GLOO_STEP("1") GLOO_STEP("2") GLOO_STEP("3") GLOO_STEP("4") GLOO_STEP("5") EXIT,
	    RUN("kernel", ",\"parallel\":{\"pp\":\"2\"},\"peer 2\":{\"delay\":\"1us\"}")
	    "{\"type\":\"nccl\",\"version\":\"2.28.3\",\"thinning\":true}\n{\"type\":\"override\",\"text\":\"a\"}\n"
	    NCCL_STEP("1") NCCL_STEP("2") NCCL_STEP("3") NCCL_STEP("4")
	    "{\"type\":\"stage\",\"stage\":0,\"forward\":900,\"backward\":1800,\"assumed\":true}\n",
	    RUN("trace", "") OP("barrier", "1", "") OP("barrier", "2", "") OP("barrier", "3", "")
	    OP("barrier", "4", "") OP("barrier", "5", "") EXIT,
	    RUN("user", "") OP("broadcast", "1", ",\"invented\":\"kept\"")
	    "{\"type\":\"link\",\"time\":15000,\"change\":\"a\",\"config\":{\"link\":{\"rate\":\"1gbit\"}}}\n"
	    "{\"type\":\"note\",\"text\":\"b\",\"untrusted\":true}\n{\"type\":\"fault\",\"time\":16000,\"text\":\"c\"}\n"
	    "{\"type\":\"usage\",\"peak_bytes\":9,\"scratch_bytes\":1,\"daemon_cpu\":5,\"daemon_peak_bytes\":7}\n" } },
	{ read_prediction,
	  { "{\"format\":1,\"world\":16,\"dp\":8,\"pp\":2,\"step_s\":1.5,\"bubble_s\":0.1,\"exposed_s\":0.2,"
	    "\"activity_s\":{\"compute\":1.1,\"data\":0.2,\"idle\":0.1},\"memory_bytes\":70,\"gpu_memory_bytes\":80,"
	    "\"memory\":{\"weights\":30,\"activations\":40},\"validated\":false,\"warnings\":[\"a\"],"
	    "\"bottleneck\":{\"limit\":\"compute\",\"sentence\":\"b\"},\"estimates_s\":{\"as_is\":1.5,\"no_bubble\":1.4},"
	    "\"stages\":[{\"layers\":2,\"activity_s\":{\"compute\":1},\"memory_bytes\":9,\"memory\":{\"weights\":9}}],"
	    "\"events\":[{\"name\":\"send\",\"activity\":\"pipeline\",\"ranks\":2,\"bytes\":64,\"time_s\":0.001,\"count\":4,"
	    "\"bus_bits_per_s\":9}],\"model\":{\"name\":\"m\"},\"gpu\":\"g\",\"stack\":\"s\","
	    "\"config\":{\"link\":{\"rate\":\"1gbit\",\"latency\":\"2us\"}},\"summary\":[{\"label\":\"step\",\"text\":\"c\"}],"
	    "\"timeline\":{\"length_s\":1.5,\"omitted_micro_batches\":1,\"stages\":[{\"stage\":0,\"forward\":[0,0.5],"
	    "\"backward\":[0.5,1],\"exposed\":[1,1.2],\"update\":[1.2,1.5]}]}}" } },
	{ read_trace,
	  { "{\"schemaVersion\":1,\"baseTimeNanoseconds\":1700000000000000000,\"traceEvents\":[{\"ph\":\"X\","
	    "\"name\":\"a\\\"b\",\"pid\":7,\"ts\":12.5,\"args\":{\"c\":[1,null]}},{\"id\":3,\"pid\":\"Spans\",\"ts\":20}]}" } },
	{ read_sweep,
	  { "{\"format\":1,\"vary\":[\"world=4,8\"],\"options\":[],\"config\":{\"link\":{\"rate\":\"1gbit\"}},"
	    "\"command\":[\"a\"],\"repeats\":2,\"samples\":32,\"weak\":true}"
	    "\f" WORLD("4") "\f" WORLD("8") "\f" WORLD("4") "\fexit status 1\n",
	    "{\"format\":1,\"vary\":[\"fabric=a,b\",\"link.rate=1gbit, 2gbit\"],\"repeats\":1}"
	    "\f" WORLD("4") "\f" WORLD("4") EXIT "\f" WORLD("4") } },
};
/* clang-format on */

static bool run(struct bytes input)
{
	return run_parser(parsers, EMU_LENGTH(parsers), input);
}

static void sow(void)
{
	sow_parsers(parsers, EMU_LENGTH(parsers));
}

static const char *const words[] = {
	"1e308",
	"1e-300",
	"-1",
	"NaN",
	"null",
	"9223372036854775807",
	"1152921504606846975",
	"4294967295",
	"000000000",
	"all_to_all",
	"recv",
	"packet",
	"\"real_ranks\":2,",
	NULL,
};

const struct fuzz_target fuzz_record = { "record", run, sow, words, 4096, 1000 };
