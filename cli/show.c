// SPDX-License-Identifier: MIT
/* trainemu show: a running cluster's links and peers, and what each operation waits for. */
#include <json-c/json.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/steer.h"

static const char help[] =
	"Usage: trainemu show [--json]\n"
	"Print a running cluster's links and peers, and what each operation waits for.\n"
	"\n"
	"  --json                   print it for a program\n"
	"  -h, --help               print this help\n"
	"\n" STEER_HELP "\n"
	"Example:\n"
	"  watch trainemu show\n";

static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

static double number_of(struct json_object *object, const char *key)
{
	return json_object_get_double(member(object, key));
}

static void print_label(const char *label)
{
	printf("  %-11s", label);
}

static void print_text(const char *label, const char *text)
{
	print_label(label);
	put_text(stdout, text, FOR_TERMINAL);
	putchar('\n');
}

static void print_links(struct json_object *config)
{
	json_object_object_foreach(config, section, settings) {
		const char *separator = "";

		if (strcmp(section, "link") != 0 && strncmp(section, "peer", strlen("peer")) != 0)
			continue;
		printf("  %-10s ", section);
		json_object_object_foreach(settings, key, value) {
			if (!strcmp(key, "mode"))
				continue;
			printf("%s%s %s", separator, key, json_object_get_string(value));
			separator = ", ";
		}
		putchar('\n');
	}
}

static void print_nic(struct json_object *nic)
{
	print_label("nic");
	printf("%s is %s; the peers are %s to %s\n", text_of(nic, "name"), text_of(nic, "address"),
	       text_of(nic, "first_peer"), text_of(nic, "last_peer"));
	print_label("");
	printf("%s segments, %s lost, %s over the queue; at worst %s late\n",
	       text_of(nic, "segments"), text_of(nic, "lost"), text_of(nic, "overflows"),
	       as_time(number_of(nic, "worst_late_ns")).text);
}

static void print_each(struct json_object *list, void (*print)(struct json_object *item))
{
	for (size_t i = 0; i < json_object_array_length(list); i++)
		print(json_object_array_get_idx(list, i));
}

static void print_pending(struct json_object *change)
{
	print_label("pending");
	printf("in %.1f s: %s\n", number_of(change, "in_s"), text_of(change, "change"));
}

static void print_operation(struct json_object *operation)
{
	print_label("running");
	printf("%s of %s in group %s (%s ranks), for %s; it waits for %s\n",
	       text_of(operation, "op"), as_size(number_of(operation, "bytes")).text,
	       text_of(operation, "group"), text_of(operation, "ranks"),
	       as_time(number_of(operation, "age_s") * 1e9).text, text_of(operation, "waits_for"));
}

static void print_status(struct json_object *status)
{
	fputs("cluster ", stdout);
	put_text(stdout, text_of(status, "socket"), FOR_TERMINAL);
	printf(": rank %s of %s is real; %s engine, %s mode\n", text_of(status, "rank"),
	       text_of(status, "world"), text_of(status, "engine"), text_of(status, "mode"));
	print_text("folder", text_of(status, "folder"));
	print_links(member(status, "config"));
	print_each(member(status, "pending"), print_pending);
	if (member(status, "nic"))
		print_nic(member(status, "nic"));
	print_label("job");
	printf("%s%s\n", member(status, "job") ? "process " : "none has joined",
	       text_of(status, "job"));
	print_label("traffic");
	printf("%s operations finished; %s sent and %s received\n", text_of(status, "finished"),
	       as_size(number_of(status, "sent_bytes")).text,
	       as_size(number_of(status, "received_bytes")).text);
	print_each(member(status, "operations"), print_operation);
	if (member(status, "last_fault"))
		print_text("last fault", text_of(status, "last_fault"));
}

int show_main(int argc, char **argv)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	struct steer_request request = { .type = STEER_SHOW };
	struct json_object *status;
	struct steer_reply reply;
	bool json = false;
	int fd, result = steer_parse(argc, argv, help, "json", &json);

	if (result >= 0)
		return result;
	result = steer(&request, &reply, &fd);
	if (result)
		return result;
	status = json_object_from_fd(fd);
	close(fd);
	if (!status) {
		say("cluster %s gave no answer that can be read", reply.access.name);
		return EXIT_TRAINEMU;
	}
	if (json)
		puts(json_object_to_json_string_ext(status, style));
	else
		print_status(status);
	json_object_put(status);
	return finish_output(0);
}
