// SPDX-License-Identifier: MIT
#include "shim/client.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "shim/descriptor.h"
#include "shim/mailbox.h"

#define EXIT_USAGE 2
#define EXIT_TRAINEMU 125

struct cluster cluster;

static _Atomic int connection = -1;
/* Held while connecting, and from a question to its answer. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/* Held for one announcement, so that those on the socket and in the mailbox have an order. */
static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct correspondence correspondence;

/* A child, such as a data loader's worker, is not the real rank. */
static void disconnect_child(void)
{
	if (connection >= 0)
		close(connection);
	connection = -1;
	correspondence = (struct correspondence){};
	lock = turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static unsigned int number_from(const char *variable)
{
	const char *text = getenv(variable);

	return text ? (unsigned int)strtoul(text, NULL, 10) : 0;
}

void cluster_read(void)
{
	const char *name = getenv(ENV_ANNOUNCE), *last = strchr(getenv(ENV_REAL_RANKS) ?: "", '-');

	if (!name)
		return;
	snprintf(cluster.announce, sizeof(cluster.announce), "%s", name);
	snprintf(cluster.interface, sizeof(cluster.interface), "%s", getenv(ENV_INTERFACE) ?: "lo");
	cluster.store_port = number_from(ENV_STORE_PORT);
	cluster.rank = number_from(ENV_RANK);
	cluster.world = number_from(ENV_WORLD);
	cluster.first_real = last ? number_from(ENV_REAL_RANKS) : cluster.rank;
	cluster.real_ranks = last ? strtoul(last + 1, NULL, 10) - cluster.first_real + 1 : 1;
	cluster.ranks_per_node = number_from(ENV_RANKS_PER_NODE) ?: 1;
	pthread_atfork(NULL, NULL, disconnect_child);
}

bool connected(void)
{
	return connection >= 0;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * (int64_t)1000000000 + time.tv_nsec;
}

int64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t cpu_ns(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

/* Returns the length of the daemon's next message, unless that ends this process. */
static ssize_t hear(void *answer, size_t size, int flags, int *fd)
{
	struct expulsion expulsion;
	ssize_t length = recv_with_descriptor(connection, &expulsion, sizeof(expulsion), flags, fd);

	if (size && length == (ssize_t)size)
		memcpy(answer, &expulsion, size);
	if (length != sizeof(expulsion))
		return length;
	dprintf(STDERR_FILENO, "trainemu: %.*s\n", (int)sizeof(expulsion.reason), expulsion.reason);
	_exit(expulsion.refused ? EXIT_USAGE : EXIT_TRAINEMU);
}

/* Without its peers the job could only hang. */
__attribute__((noreturn)) static void lost(int error)
{
	int fd;

	/* A reset is reported before what was sent ahead of it. */
	if (connection >= 0 && hear(NULL, 0, MSG_DONTWAIT, &fd) < 0)
		hear(NULL, 0, MSG_DONTWAIT, &fd);
	dprintf(STDERR_FILENO, "trainemu: process %d cannot reach the daemon: %s\n", getpid(),
		error != ECONNREFUSED ?
			strerror(error) :
			"its cluster is down. Run eval \"$(trainemu env)\" again, or with --unset");
	_exit(EXIT_TRAINEMU);
}

void check_daemon(void)
{
	int error = errno;
	ssize_t length;

	if (!connected())
		return;
	length = recvfrom(connection, NULL, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC, NULL, NULL);
	if (!length || length == sizeof(struct expulsion) || (length < 0 && errno == ECONNRESET))
		lost(ECONNRESET);
	errno = error;
}

static int dial(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	size_t length = strlen(cluster.announce);

	if (fd < 0)
		lost(errno);
	memcpy(address.sun_path + 1, cluster.announce, length);
	while (connect(fd, (struct sockaddr *)&address,
		       offsetof(struct sockaddr_un, sun_path) + 1 + length))
		if (errno != EINTR)
			lost(errno);
	return fd;
}

void cluster_check(void)
{
	if (!connected())
		close(dial());
}

/* Returns 0 or an errno. */
static int send_announcement(const struct announcement *announcement)
{
	while (send(connection, announcement, sizeof(*announcement), MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			return errno;
	correspondence.messages++;
	return 0;
}

static void deliver(struct announcement *announcement, bool can_wait)
{
	bool takes_turn = correspondence.mailbox;
	int error = 0;

	if (connection < 0) {
		pthread_mutex_lock(&lock);
		if (connection < 0)
			connection = dial();
		pthread_mutex_unlock(&lock);
	}
	announcement->rank = cluster.rank;
	if (!announcement->time)
		announcement->time = now_ns();
	if (takes_turn)
		pthread_mutex_lock(&turn);
	if (!takes_turn || !can_wait || !mailbox_put(&correspondence, announcement))
		error = send_announcement(announcement);
	if (takes_turn)
		pthread_mutex_unlock(&turn);
	if (error)
		lost(error);
}

void announce(struct announcement *announcement)
{
	deliver(announcement, false);
}

void announce_at_leisure(struct announcement *announcement)
{
	deliver(announcement, true);
}

void announce_before_writing(struct announcement *announcement)
{
	deliver(announcement, correspondence.mailbox && correspondence.mailbox->alert);
}

/* Returns the descriptor that came with the answer, or -1. */
static int ask(struct announcement *announcement, void *answer, size_t size)
{
	ssize_t length;
	int fd;

	pthread_mutex_lock(&lock);
	announce(announcement);
	while ((length = hear(answer, size, 0, &fd)) <= 0)
		if (!length || errno != EINTR)
			lost(length ? errno : ECONNRESET);
	pthread_mutex_unlock(&lock);
	return fd;
}

void announce_and_ask(struct announcement *announcement, void *answer, size_t size)
{
	ask(announcement, answer, size);
}

static struct mailbox *map_mailbox(int fd)
{
	struct mailbox *mailbox;

	if (fd < 0)
		return NULL;
	mailbox = mmap(NULL, sizeof(*mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (mailbox == MAP_FAILED)
		return NULL;
	madvise(mailbox, sizeof(*mailbox), MADV_DONTFORK);
	return mailbox;
}

void open_mailbox(void)
{
	static pid_t asked;

	pthread_mutex_lock(&lock);
	if (asked != getpid())
		correspondence.mailbox = map_mailbox(
			ask(&(struct announcement){ .type = ANNOUNCE_MAILBOX }, NULL, 0));
	asked = getpid();
	pthread_mutex_unlock(&lock);
}

void announce_and_wait(struct announcement *announcement)
{
	announce_and_ask(announcement, NULL, 0);
}

/* The daemon gives the reason and has the job ended. It never answers. */
__attribute__((noreturn, format(printf, 2, 0))) static void stop(enum announcement_type type,
								 const char *format, va_list args)
{
	struct announcement announcement = { .type = type };

	vsnprintf(announcement.text, sizeof(announcement.text), format, args);
	if (emulated())
		announce_and_wait(&announcement);
	dprintf(STDERR_FILENO, "trainemu: %s\n", announcement.text);
	_exit(EXIT_TRAINEMU);
}

void refuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop(ANNOUNCE_REFUSE, format, args);
}

void unsupported(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop(ANNOUNCE_UNSUPPORTED, format, args);
}
