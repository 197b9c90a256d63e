// SPDX-License-Identifier: MIT
#include "cli/show/status.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/terminal.h"

struct json_object *status_read(int fd)
{
	struct json_object *status = json_object_from_fd(fd);

	close(fd);
	return status;
}

/* Of a number too. */
static const char *spelling_in(struct json_object *object, const char *key)
{
	return json_object_get_string(member_of(object, key)) ?: "";
}

/* For all that has the status's text in it, some of which the job chose. */
__attribute__((format(printf, 2, 3))) static void put(FILE *out, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	must_succeed(vasprintf(&text, format, args) >= 0);
	va_end(args);
	put_text(out, text, FOR_TERMINAL);
	free(text);
}

/* Ends the line before. */
static void print_label(FILE *out, const char *label)
{
	fputc('\n', out);
	put(out, "  %-10s ", label);
}

static void print_text(FILE *out, const char *label, const char *text, enum colour tint)
{
	print_label(out, label);
	fputs(colour(stdout, tint), out);
	put_text(out, text, FOR_TERMINAL);
	fputs(colour(stdout, COLOUR_OFF), out);
}

static void print_links(FILE *out, struct json_object *config, const char *stem)
{
	if (!json_object_is_type(config, json_type_object))
		return;
	json_object_object_foreach(config, section, settings) {
		const char *separator = "";

		if (strncmp(section, stem, strlen(stem)) != 0 ||
		    !json_object_is_type(settings, json_type_object))
			continue;
		print_label(out, section);
		json_object_object_foreach(settings, key, value) {
			if (!strcmp(key, "mode"))
				continue;
			put(out, "%s%s %s", separator, key, json_object_get_string(value) ?: "");
			separator = ", ";
		}
	}
}

static void print_nic(FILE *out, struct json_object *nic)
{
	print_label(out, "nic");
	put(out, "%s is %s; the peers are %s to %s", spelling_in(nic, "name"),
	    spelling_in(nic, "address"), spelling_in(nic, "first_peer"),
	    spelling_in(nic, "last_peer"));
	print_label(out, "");
	put(out, "%s segments, %s lost, %s over the queue; at worst %s late",
	    spelling_in(nic, "segments"), spelling_in(nic, "lost"), spelling_in(nic, "overflows"),
	    as_time(number_in(nic, "worst_late_ns")).text);
}

static void print_each(FILE *out, struct json_object *list,
		       void (*print)(FILE *out, struct json_object *item))
{
	for (size_t i = 0; i < length_of(list); i++)
		print(out, item_of(list, i));
}

static void print_pending(FILE *out, struct json_object *change)
{
	print_label(out, "pending");
	put(out, "in %.1f s: %s", number_in(change, "in_s"), spelling_in(change, "change"));
}

static void print_operation(FILE *out, struct json_object *operation)
{
	print_label(out, "running");
	put(out, "%s of %s in group %s (%s ranks), for %s; it waits for %s",
	    spelling_in(operation, "op"), as_size(number_in(operation, "bytes")).text,
	    spelling_in(operation, "group"), spelling_in(operation, "ranks"),
	    as_time(number_in(operation, "age_s") * 1e9).text, spelling_in(operation, "waits_for"));
}

static void print_steps(FILE *out, struct json_object *status)
{
	print_label(out, "steps");
	put(out, "%s", spelling_in(status, "steps"));
	if (member_of(status, "last_step_s"))
		put(out, "; the last took %s",
		    as_time(number_in(status, "last_step_s") * 1e9).text);
}

static void print_rates(FILE *out, struct json_object *rates)
{
	print_label(out, "now");
	put(out, "%.1f operations/s", number_in(rates, "operations_per_s"));
	if (member_of(rates, "steps_per_s"))
		put(out, ", %.1f steps/s", number_in(rates, "steps_per_s"));
	print_label(out, "");
	put(out, "%s sent and %s received", as_rate(number_in(rates, "sent_bits_per_s")).text,
	    as_rate(number_in(rates, "received_bits_per_s")).text);
	if (member_of(rates, "link_use"))
		put(out, "; %.0f%% of the link", 100 * number_in(rates, "link_use"));
}

/* What can be long comes last, where a small window cuts it off. */
void status_print(FILE *out, struct json_object *status)
{
	fputs(colour(stdout, COLOUR_BOLD), out);
	put(out, "cluster %s", spelling_in(status, "socket"));
	fputs(colour(stdout, COLOUR_OFF), out);
	put(out, ": rank %s of %s is real; %s engine, %s mode", spelling_in(status, "rank"),
	    spelling_in(status, "world"), spelling_in(status, "engine"),
	    spelling_in(status, "mode"));
	print_text(out, "folder", spelling_in(status, "folder"), COLOUR_OFF);
	print_links(out, member_of(status, "config"), "link");
	if (member_of(status, "nic"))
		print_nic(out, member_of(status, "nic"));
	print_label(out, "job");
	put(out, "%s%s", member_of(status, "job") ? "process " : "none has joined",
	    spelling_in(status, "job"));
	print_label(out, "traffic");
	put(out, "%s operations finished; %s sent and %s received", spelling_in(status, "finished"),
	    as_size(number_in(status, "sent_bytes")).text,
	    as_size(number_in(status, "received_bytes")).text);
	if (member_of(status, "steps"))
		print_steps(out, status);
	if (member_of(status, "rates"))
		print_rates(out, member_of(status, "rates"));
	if (member_of(status, "last_fault"))
		print_text(out, "last fault", spelling_in(status, "last_fault"), COLOUR_BAD);
	print_each(out, member_of(status, "operations"), print_operation);
	print_links(out, member_of(status, "config"), "peer");
	print_each(out, member_of(status, "pending"), print_pending);
	fputc('\n', out);
}
