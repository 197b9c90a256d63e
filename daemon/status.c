// SPDX-License-Identifier: MIT
#include "daemon/status.h"

#include <arpa/inet.h>
#include <json-c/json.h>
#include <unistd.h>

#include "daemon/engine/engine.h"
#include "daemon/gloo/operation.h"
#include "daemon/nccl/nccl.h"
#include "daemon/step_limit.h"
#include "daemon/tuner.h"
#include "libemu/fabric.h"
#include "libemu/node.h"

#define MAX_OPERATIONS 256

static void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static void add_count(struct json_object *object, const char *key, int64_t count)
{
	json_object_object_add(object, key, json_object_new_int64(count));
}

static void add_address(struct json_object *object, const char *key, uint32_t address)
{
	add_text(object, key, inet_ntoa((struct in_addr){ htonl(address) }));
}

static struct json_object *describe_nic(struct daemon *daemon)
{
	struct engine *engine = daemon->engine;
	struct engine_counters counters;
	struct json_object *nic;

	if (!engine->ops->count)
		return NULL;
	engine->ops->count(engine, &counters);
	nic = json_object_new_object();
	add_text(nic, "name", engine->site.interface);
	add_address(nic, "address", engine->site.real_address);
	add_address(nic, "first_peer", engine_peer_address(engine, 0));
	add_address(nic, "last_peer", engine_peer_address(engine, daemon->config.world - 1));
	add_count(nic, "segments", counters.segments);
	add_count(nic, "lost", counters.lost);
	add_count(nic, "overflows", counters.overflows);
	add_count(nic, "worst_late_ns", counters.worst_late_ns);
	return nic;
}

static void add_operations(struct json_object *root, struct daemon *daemon)
{
	static struct operation_status running[MAX_OPERATIONS];
	size_t count = operations_list(daemon->seats->operations, running, MAX_OPERATIONS);
	const struct operation_totals *totals = &daemon->totals;
	struct json_object *list = json_object_new_array();

	count += nccl_list(daemon->seats->nccl, running + count, MAX_OPERATIONS - count);
	for (size_t i = 0; i < count; i++) {
		struct json_object *item = json_object_new_object();

		add_text(item, "op", emu_op_name(running[i].op.kind));
		add_count(item, "bytes", (int64_t)running[i].op.bytes);
		add_count(item, "group", running[i].group);
		add_count(item, "ranks", running[i].op.ranks);
		json_object_object_add(item, "age_s",
				       json_object_new_double(running[i].age_ns / 1e9));
		add_text(item, "waits_for", running[i].cause);
		json_object_array_add(list, item);
	}
	add_count(root, "finished", totals->finished);
	add_count(root, "sent_bytes", totals->sent);
	add_count(root, "received_bytes", totals->received);
	json_object_object_add(root, "operations", list);
}

static void add_steps(struct json_object *root, const struct daemon *daemon)
{
	int64_t last_ns, steps = step_limit_count(daemon->step_limit, &last_ns);

	json_object_object_add(root, "steps", steps ? json_object_new_int64(steps) : NULL);
	json_object_object_add(root, "last_step_s",
			       last_ns ? json_object_new_double(last_ns / 1e9) : NULL);
}

/* Only if the bytes through the real rank's sockets are those on its link. */
static struct json_object *describe_rate(const struct emu_config *config)
{
	if (config->ranks_per_node > 1 || emu_nics(config) > 1 || emu_fabric_has_what_ifs(config))
		return NULL;
	return json_object_new_int64(config->rate_bits_per_s);
}

bool status_write(struct daemon *daemon, FILE *out)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	struct json_object *root = json_object_new_object();
	int job = groups_process(daemon->groups);
	char folder[PATH_MAX];
	const char *text;

	add_text(root, "socket", daemon->access.name);
	add_count(root, "pid", getpid());
	add_text(root, "folder", getcwd(folder, sizeof(folder)));
	add_text(root, "engine", daemon->orders.kernel ? "kernel" : "user");
	add_text(root, "mode", daemon->engine->mode == EMU_MODE_PACKET ? "packet" : "message");
	add_count(root, "world", daemon->config.world);
	add_count(root, "rank", daemon->rank);
	add_count(root, "real_ranks", daemon->nr_seats);
	json_object_object_add(root, "config", emu_config_to_json(&daemon->config));
	json_object_object_add(root, "pending", tuner_describe(daemon->tuner));
	json_object_object_add(root, "nic", describe_nic(daemon));
	json_object_object_add(root, "job", job ? json_object_new_int(job) : NULL);
	json_object_object_add(root, "link_bits_per_s", describe_rate(&daemon->config));
	add_operations(root, daemon);
	add_steps(root, daemon);
	add_text(root, "last_fault", daemon->last_fault[0] ? daemon->last_fault : NULL);

	text = json_object_to_json_string_ext(root, style);
	if (text)
		fprintf(out, "%s\n", text);
	json_object_put(root);
	return text;
}
