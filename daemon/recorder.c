// SPDX-License-Identifier: MIT
#include "daemon/recorder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/loop.h"
#include "libemu/nccl/wire.h"

#define BUFFER_BYTES 65536
#define LINE_MAX_BYTES 8192

/* Lines are written whole, so the record stays readable whenever the daemon is killed. */
struct recorder {
	recorder_failure *fail;
	void *context;
	int fd;
	bool failed;
	int64_t peak_bytes, scratch_bytes;
	size_t length;
	char buffer[BUFFER_BYTES];
};

struct recorder *recorder_open(const char *path, recorder_failure *fail, void *context)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return NULL;
	recorder->fail = fail;
	recorder->context = context;
	recorder->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (recorder->fd < 0) {
		free(recorder);
		return NULL;
	}
	return recorder;
}

static void write_out(struct recorder *recorder, const char *bytes, size_t length)
{
	for (size_t done = 0; done < length && !recorder->failed;) {
		ssize_t written = write(recorder->fd, bytes + done, length - done);

		if (written < 0) {
			recorder->failed = true;
			recorder->fail(recorder->context);
			return;
		}
		done += written;
	}
}

void recorder_flush(struct recorder *recorder)
{
	size_t length = recorder->length;

	recorder->length = 0;
	write_out(recorder, recorder->buffer, length);
}

bool recorder_close(struct recorder *recorder)
{
	bool complete;

	if (!recorder)
		return false;
	record_usage(recorder, 0, 0);
	recorder_flush(recorder);
	complete = !recorder->failed;
	close(recorder->fd);
	free(recorder);
	return complete;
}

__attribute__((format(printf, 2, 3))) static void put(struct recorder *recorder, const char *format,
						      ...)
{
	va_list args;

	va_start(args, format);
	recorder->length += vsnprintf(recorder->buffer + recorder->length,
				      BUFFER_BYTES - recorder->length, format, args);
	va_end(args);
}

static void begin_line(struct recorder *recorder, const char *type)
{
	if (recorder->length > BUFFER_BYTES - LINE_MAX_BYTES)
		recorder_flush(recorder);
	put(recorder, "{\"type\":\"%s\"", type);
}

static void end_line(struct recorder *recorder)
{
	put(recorder, "}\n");
}

static void put_number(struct recorder *recorder, const char *name, int64_t value)
{
	put(recorder, ",\"%s\":%" PRId64, name, value);
}

static void put_text(struct recorder *recorder, const char *name, const char *text)
{
	put(recorder, ",\"%s\":\"", name);
	for (size_t i = 0; text[i] && i < LINE_MAX_BYTES / 4; i++) {
		int c = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';

		put(recorder, "%s%c", c == '"' || c == '\\' ? "\\" : "", c);
	}
	put(recorder, "\"");
}

void record_process(struct recorder *recorder, int pid, const char *torch)
{
	begin_line(recorder, "process");
	put_number(recorder, "pid", pid);
	if (torch)
		put_text(recorder, "torch", torch);
	end_line(recorder);
}

/* On a link without a limit every frame is late, so only the end of a dictated operation counts. */
static void put_delays(struct recorder *recorder, const struct op_record *op)
{
	const struct emu_op_time *time = &op->dictation;

	if (!op->dictated) {
		put_number(recorder, "late", op->stats.late_ns);
		put_number(recorder, "stall", op->stats.stall_ns);
		return;
	}
	put_number(recorder, "late", 0);
	put_number(recorder, "stall", emu_max(op->end - op->call.start - op->planned, 0));
	put_number(recorder, "dictated", time->rank_ns);
	put_number(recorder, "busy", time->link_ns);
	if (time->algorithm_name)
		put(recorder, ",\"as\":\"%s%s%s\"", time->algorithm_name,
		    time->protocol_name ? "/" : "", time->protocol_name ?: "");
}

static void begin_op(struct recorder *recorder, const struct emu_call *call)
{
	begin_line(recorder, "op");
	put(recorder, ",\"op\":\"%s\"", emu_op_name(call->op.kind));
	put_number(recorder, "group", call->group);
	put_number(recorder, "ranks", call->op.ranks);
	put_number(recorder, "rank", call->op.rank);
	put_number(recorder, "root", call->op.root);
	put_number(recorder, "bytes", (int64_t)call->op.bytes);
	put_number(recorder, "width", (int64_t)call->op.width);
}

static void put_times(struct recorder *recorder, const struct emu_call *call, int64_t end)
{
	put_number(recorder, "issue", call->issue);
	put_number(recorder, "start", call->start);
	if (end)
		put_number(recorder, "end", end);
}

void record_op(struct recorder *recorder, const struct op_record *op)
{
	static const char *const inventions[INVENTIONS] = {
		[INVENTED_KEPT] = "kept",	  [INVENTED_ECHO] = "echo",
		[INVENTED_NOISE] = "noise",	  [INVENTED_ZEROS] = "zeros",
		[INVENTED_REPLAYED] = "replayed", [INVENTED_OVERRIDDEN] = "overridden",
	};
	const struct emu_call *call = &op->call;

	begin_op(recorder, call);
	if (op->task) {
		put_text(recorder, "library", emu_library_names[EMU_NCCL]);
		put_text(recorder, "algorithm", emu_nccl_algorithm_names[op->task->algorithm]);
		put_text(recorder, "protocol", emu_nccl_protocol_names[op->task->protocol]);
		put_number(recorder, "channels", op->task->channels);
	}
	if (op->placement.local) {
		put_number(recorder, "local", op->placement.local);
		put_number(recorder, "sharers", op->placement.sharers);
		put_number(recorder, "first", op->placement.first);
		put_number(recorder, "stride", op->placement.stride);
	}
	put_times(recorder, call, op->end);
	put_number(recorder, "sent", op->stats.sent);
	put_number(recorder, "received", op->stats.received);
	put_number(recorder, "lag", call->lag);
	if (op->planned)
		put_number(recorder, "planned", op->planned);
	put_number(recorder, "host_delay", op->host_delay);
	put_delays(recorder, op);
	if (op->invented)
		put_text(recorder, "invented", inventions[op->invented]);
	if (op->cpu)
		put_number(recorder, "cpu", op->cpu);
	end_line(recorder);
}

void record_traced_op(struct recorder *recorder, const struct emu_call *call,
		      enum emu_library library, int64_t end)
{
	begin_op(recorder, call);
	if (library != EMU_GLOO)
		put_text(recorder, "library", emu_library_names[library]);
	put_times(recorder, call, end);
	end_line(recorder);
}

void record_nccl(struct recorder *recorder, const char *version, bool thinning)
{
	begin_line(recorder, "nccl");
	put_text(recorder, "version", version);
	put(recorder, ",\"thinning\":%s", thinning ? "true" : "false");
	end_line(recorder);
}

void record_override(struct recorder *recorder, const char *text)
{
	begin_line(recorder, "override");
	put_text(recorder, "text", text);
	end_line(recorder);
}

void record_kernel(struct recorder *recorder, int64_t start, int64_t end, int64_t messages,
		   int64_t excess)
{
	begin_line(recorder, "kernel");
	put_number(recorder, "start", start);
	put_number(recorder, "end", end);
	put_number(recorder, "messages", messages);
	put_number(recorder, "excess", excess);
	end_line(recorder);
}

void record_stage(struct recorder *recorder, const struct stage_record *stage)
{
	begin_line(recorder, "stage");
	put_number(recorder, "stage", stage->stage);
	put_number(recorder, "forward", stage->pass_ns[0]);
	put_number(recorder, "backward", stage->pass_ns[1]);
	put(recorder, ",\"assumed\":%s", stage->assumed ? "true" : "false");
	end_line(recorder);
}

void record_crowding(struct recorder *recorder, const struct emu_crowding *crowding)
{
	begin_line(recorder, "crowding");
	put_number(recorder, "start", crowding->span.start);
	put_number(recorder, "end", crowding->span.end);
	put_number(recorder, "cpu", crowding->cpu);
	put_number(recorder, "queued", crowding->queued);
	put_number(recorder, "busy", crowding->busy);
	put_number(recorder, "stolen", crowding->stolen);
	end_line(recorder);
}

void record_wait(struct recorder *recorder, int64_t start, int64_t end)
{
	begin_line(recorder, "wait");
	put_number(recorder, "start", start);
	put_number(recorder, "end", end);
	end_line(recorder);
}

void record_bracket(struct recorder *recorder, const struct announcement *bracket)
{
	begin_line(recorder, "bracket");
	if (bracket->called) {
		put_number(recorder, "called", bracket->called);
		put_number(recorder, "returned", bracket->returned);
	}
	put_number(recorder, "start", bracket->since);
	put_number(recorder, "end", bracket->time);
	end_line(recorder);
}

void record_update(struct recorder *recorder, uint64_t optimizer, int64_t time, int64_t cpu)
{
	begin_line(recorder, "update");
	put_number(recorder, "optimizer", (int64_t)optimizer);
	put_number(recorder, "time", time);
	put_number(recorder, "cpu", cpu);
	end_line(recorder);
}

void record_note(struct recorder *recorder, const char *text, bool untrusted)
{
	begin_line(recorder, "note");
	put_text(recorder, "text", text);
	put(recorder, ",\"untrusted\":%s", untrusted ? "true" : "false");
	end_line(recorder);
}

void record_fault(struct recorder *recorder, int64_t time, const char *text)
{
	begin_line(recorder, "fault");
	put_number(recorder, "time", time);
	put_text(recorder, "text", text);
	end_line(recorder);
}

/* A configuration can be longer than the buffer. */
void record_link(struct recorder *recorder, int64_t time, const char *change,
		 const struct emu_config *config)
{
	struct json_object *json = emu_config_to_json(config);
	const char *text = json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN) ?: "null";

	begin_line(recorder, "link");
	put_number(recorder, "time", time);
	put_text(recorder, "change", change);
	put(recorder, ",\"config\":");
	recorder_flush(recorder);
	write_out(recorder, text, strlen(text));
	end_line(recorder);
	recorder_flush(recorder);
	json_object_put(json);
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * 1000;
}

void record_usage(struct recorder *recorder, int64_t peak_bytes, int64_t scratch_bytes)
{
	struct rusage own;

	getrusage(RUSAGE_SELF, &own);
	recorder->peak_bytes = emu_max(recorder->peak_bytes, peak_bytes);
	recorder->scratch_bytes = emu_max(recorder->scratch_bytes, scratch_bytes);
	begin_line(recorder, "usage");
	put_number(recorder, "peak_bytes", recorder->peak_bytes);
	put_number(recorder, "scratch_bytes", recorder->scratch_bytes);
	put_number(recorder, "daemon_cpu", timeval_ns(own.ru_utime) + timeval_ns(own.ru_stime));
	put_number(recorder, "daemon_peak_bytes", own.ru_maxrss * 1024);
	end_line(recorder);
}
