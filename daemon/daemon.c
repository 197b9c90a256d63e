// SPDX-License-Identifier: MIT
#include "daemon/daemon.h"

#include <stdarg.h>
#include <sys/socket.h>

#include "daemon/recorder.h"

#define MESSAGE_MAX 1024

/* Keys and names come from the job, and must not steer the terminal. */
__attribute__((format(printf, 2, 0))) static void say_text(char text[MESSAGE_MAX],
							   const char *format, va_list args)
{
	vsnprintf(text, MESSAGE_MAX, format, args);
	for (char *c = text; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	fprintf(stderr, "trainemu: %s\n", text);
}

void say(const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	say_text(text, format, args);
	va_end(args);
}

void daemon_send(struct daemon *daemon, const struct control_message *message)
{
	if (send(daemon->control.fd, message, sizeof(*message), MSG_NOSIGNAL) < 0)
		daemon->loop.done = true;
}

void daemon_stop(struct daemon *daemon, enum control_type type)
{
	if (daemon->stopping)
		return;
	daemon->stopping = true;
	daemon_send(daemon, &(struct control_message){ .type = type });
}

__attribute__((format(printf, 3, 0))) static void
stop_because(struct daemon *daemon, enum control_type type, const char *format, va_list args)
{
	char text[MESSAGE_MAX];

	if (daemon->stopping)
		return;
	say_text(text, format, args);
	daemon_stop(daemon, type);
	record_note(daemon->recorder, text, true);
}

void daemon_refuse(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop_because(daemon, CONTROL_REFUSED, format, args);
	va_end(args);
}

void daemon_fail(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop_because(daemon, CONTROL_FAILED, format, args);
	va_end(args);
}

const char *explain_error(int err)
{
	if (err == -EMFILE)
		return "too many open files; raise \"ulimit -Hn\", or set TORCH_GLOO_LAZY_INIT=1";
	return strerror(-err);
}
