// SPDX-License-Identifier: MIT
#include "shim/real/post.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/memory.h"
#include "shim/socket.h"
#include "shim/thread.h"

#define RETRY_US 10000
#define PATIENCE_S 30

struct address {
	sa_family_t family;
	char abstract; /* 0 */
	struct post_name name;
};

struct header {
	uint64_t key, size;
};

static struct correspondent {
	pthread_mutex_t sending;
	int to, from; /* 0 until they are open */
	struct emu_list letters;
	bool ended;
} correspondents[MAX_REAL_RANKS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t delivered = PTHREAD_COND_INITIALIZER;
static int listener;

static struct correspondent *correspondent_of(uint32_t rank)
{
	return &correspondents[rank - cluster.first_real];
}

/* An abstract socket has no permissions of its own. */
static bool is_ours(int fd)
{
	struct ucred peer;

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       peer.uid == geteuid();
}

static bool move_all(int fd, void *data, size_t size, bool sends)
{
	for (size_t done = 0; done < size;) {
		char *rest = (char *)data + done;
		ssize_t moved = sends ? libc_send(fd, rest, size - done, MSG_NOSIGNAL) :
					libc_recv(fd, rest, size - done, MSG_WAITALL);

		if (!moved || (moved < 0 && errno != EINTR))
			return false;
		done += emu_max(moved, 0);
	}
	return true;
}

void letter_free(struct letter *letter)
{
	scratch_free(letter, sizeof(*letter) + letter->size);
}

/* NULL once the other end has gone. */
static struct letter *read_letter(int fd)
{
	struct header header;
	struct letter *letter;

	if (!move_all(fd, &header, sizeof(header), false))
		return NULL;
	letter = scratch_alloc(sizeof(*letter) + header.size);
	*letter = (struct letter){ .key = header.key, .size = header.size };
	if (move_all(fd, letter->data, letter->size, false))
		return letter;
	letter_free(letter);
	return NULL;
}

static void *take_in(void *argument)
{
	struct correspondent *correspondent = argument;

	while (!correspondent->ended) {
		struct letter *letter = read_letter(correspondent->from);

		pthread_mutex_lock(&lock);
		if (letter)
			emu_list_append(&correspondent->letters, &letter->node);
		correspondent->ended = !letter;
		pthread_cond_broadcast(&delivered);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void *accept_all(void *unused)
{
	for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		uint32_t rank;

		if (!is_ours(fd) || !move_all(fd, &rank, sizeof(rank), false) || !is_real(rank) ||
		    correspondent_of(rank)->from) {
			close(fd);
			continue;
		}
		correspondent_of(rank)->from = fd;
		if (!thread_start(take_in, correspondent_of(rank)))
			break;
	}
	(void)unused;
	unsupported("real rank %u cannot hear the others: %m", cluster.rank);
}

static void forget_all(void)
{
	for (int i = 0; i < MAX_REAL_RANKS; i++) {
		correspondents[i] = (struct correspondent){ .sending = PTHREAD_MUTEX_INITIALIZER };
		emu_list_init(&correspondents[i].letters);
	}
}

/* A data loader's worker would keep the sockets open after its rank has ended. */
static void close_in_child(void)
{
	for (int i = 0; i < MAX_REAL_RANKS; i++) {
		if (correspondents[i].to)
			close(correspondents[i].to);
		if (correspondents[i].from)
			close(correspondents[i].from);
	}
	if (listener)
		close(listener);
	listener = 0;
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	forget_all();
}

/* Another user could take an agreed name first, so Linux picks one and the daemon tells it. */
static void listen_once(void)
{
	struct address address = { .family = AF_UNIX };

	if (listener)
		return;
	forget_all();
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address.family)) ||
	    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) ||
	    listen(listener, SOMAXCONN) || !thread_start(accept_all, NULL))
		unsupported("real rank %u cannot listen for the others: %m", cluster.rank);
	pthread_atfork(NULL, NULL, close_in_child);
	announce(&(struct announcement){ .type = ANNOUNCE_POST, .post = address.name });
}

static void complain_of(uint32_t rank, const char *deed)
{
	dprintf(STDERR_FILENO, "trainemu: after %d s, real rank %u waits for real rank %u to %s\n",
		PATIENCE_S, cluster.rank, rank, deed);
}

/* -1 unless it listens. If it has just ended, the name may be a stranger's, who never accepts. */
static int try_dialling(uint32_t rank)
{
	struct address address = { .family = AF_UNIX };
	int fd;

	announce_and_ask(&(struct announcement){ .type = ANNOUNCE_FIND_POST, .id = rank },
			 &address.name, sizeof(address.name));
	if (!address.name.digits[0])
		return -1;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		unsupported("real rank %u cannot reach real rank %u: %m", cluster.rank, rank);
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)) && is_ours(fd) &&
	    !ioctl(fd, FIONBIO, &(int){ 0 }) && move_all(fd, &cluster.rank, sizeof(uint32_t), true))
		return fd;
	close(fd);
	return -1;
}

static int dial(uint32_t rank)
{
	int fd;

	for (long tries = 1; (fd = try_dialling(rank)) < 0; tries++) {
		if (tries == PATIENCE_S * 1000000L / RETRY_US)
			complain_of(rank, "make a group with it");
		usleep(RETRY_US);
	}
	return fd;
}

void post_connect(uint32_t rank)
{
	struct correspondent *correspondent = correspondent_of(rank);

	pthread_mutex_lock(&lock);
	listen_once();
	pthread_mutex_unlock(&lock);
	pthread_mutex_lock(&correspondent->sending);
	if (!correspondent->to)
		correspondent->to = dial(rank);
	pthread_mutex_unlock(&correspondent->sending);
}

/* The library would have raised an error. The other rank's own says what went wrong. */
__attribute__((noreturn)) static void lost(uint32_t rank)
{
	struct announcement note = { .type = ANNOUNCE_NOTE };

	snprintf(note.text, sizeof(note.text),
		 "real rank %u has ended, and real rank %u still needs it", rank, cluster.rank);
	announce(&note);
	sleep(1);
	_exit(EXIT_FAILURE);
}

void post_letter(uint32_t rank, uint64_t key, const void *data, size_t size)
{
	struct correspondent *correspondent = correspondent_of(rank);
	struct header header = { key, size };
	bool sent;

	pthread_mutex_lock(&correspondent->sending);
	sent = move_all(correspondent->to, &header, sizeof(header), true) &&
	       move_all(correspondent->to, (void *)data, size, true);
	pthread_mutex_unlock(&correspondent->sending);
	if (!sent)
		lost(rank);
}

static struct letter *find(struct correspondent *correspondent, uint64_t key)
{
	emu_list_for_each(struct letter, letter, &correspondent->letters, node)
		if (letter->key == key)
			return letter;
	return NULL;
}

struct letter *post_take(uint32_t rank, uint64_t key)
{
	const struct timespec patience = { time(NULL) + PATIENCE_S, 0 };
	struct correspondent *correspondent = correspondent_of(rank);
	struct letter *letter;
	bool complained = false;

	pthread_mutex_lock(&lock);
	while (!(letter = find(correspondent, key)) && !correspondent->ended) {
		if (complained)
			pthread_cond_wait(&delivered, &lock);
		else if ((complained = pthread_cond_timedwait(&delivered, &lock, &patience) ==
				       ETIMEDOUT))
			complain_of(rank, "come to the same operation");
	}
	if (letter)
		emu_list_remove(&letter->node);
	pthread_mutex_unlock(&lock);
	if (!letter)
		lost(rank);
	return letter;
}
