// SPDX-License-Identifier: MIT
#include "daemon/daemon.h"

#include <stdarg.h>
#include <unistd.h>

#include "daemon/engine/engine.h"
#include "daemon/process.h"
#include "daemon/recorder.h"
#include "libemu/fabric.h"
#include "daemon/route.h"
#include "libemu/whatif/plugin.h"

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

void say_fault(struct daemon *daemon, const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	say_text(text, format, args);
	va_end(args);
	record_fault(daemon->recorder, now_ns(), text);
}

void mark_fault(struct daemon *daemon, const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	if (daemon->stopping)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	record_fault(daemon->recorder, now_ns(), text);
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

__attribute__((format(printf, 4, 0))) static void stop_because(struct daemon *daemon,
							       enum control_type type,
							       bool only_job, const char *format,
							       va_list args)
{
	if (daemon->stopping)
		return;
	say_text(daemon->last_fault, format, args);
	if (daemon->orders.lasting && daemon->processes)
		processes_expel(daemon->processes, type, daemon->last_fault, !only_job);
	if (!daemon->orders.lasting || !only_job)
		daemon_stop(daemon, type);
	record_note(daemon->recorder, daemon->last_fault, true);
	record_fault(daemon->recorder, now_ns(), daemon->last_fault);
}

void daemon_abort(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop_because(daemon, CONTROL_FAILED, false, format, args);
	va_end(args);
}

void daemon_refuse(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop_because(daemon, CONTROL_REFUSED, true, format, args);
	va_end(args);
}

void daemon_fail(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop_because(daemon, CONTROL_FAILED, true, format, args);
	va_end(args);
}

int daemon_model_link(struct daemon *daemon)
{
	struct emu_link_settings link = emu_fabric_link(&daemon->config);

	routes_forget(daemon->routes);
	return emu_link_model_init(&daemon->link, &link);
}

const char *explain_error(int err)
{
	if (err == -EMFILE)
		return TOO_MANY_FILES;
	return err == -ERANGE ? EMU_PLUGIN_NONSENSE : strerror(-err);
}

const char *daemon_explain(const struct daemon *daemon, int err)
{
	return daemon->engine->reason ?: explain_error(err);
}

bool daemon_admits(const struct daemon *daemon, int64_t user)
{
	return user == geteuid() || user == daemon->orders.guest;
}

int daemon_accept(const struct daemon *daemon, int listener, int *pid)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;

	if (fd < 0)
		return errno == ECONNABORTED ? -EAGAIN : -errno;
	/* An abstract socket has no permissions of its own. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ||
	    !daemon_admits(daemon, peer.uid)) {
		close(fd);
		return -EAGAIN;
	}
	*pid = peer.pid;
	return fd;
}
