// SPDX-License-Identifier: MIT
#include "selftests/fuzz/host_mock.h"

#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#define FIRST_FD 100000
#define MAX_FILES 256
#define NO_PID (1 << 30)
#define BOOT_NS (10 * NS_PER_S)
#define CLOCK_STEP_NS 50
#define KEPT_BYTES 4096
#define MAX_WRITTEN (32 << 20) /* after that a connection is full for good */
#define MAX_TURNS 3000
#define MAX_FRUITLESS_TURNS 500

struct file {
	bool open, watched;
	struct epoll_event event;
	int64_t listener, connection; /* its name as either, or -1 */

	bool packets;
	int pid;
	struct file *queue; /* the listener that has yet to accept it */
	struct buffer in, out;
	size_t taken; /* of @in */
	int64_t written;
	bool hung_up, shut, unread;

	int64_t expires, period;
	uint64_t ticks;
	bool edge;
};

static struct host {
	struct file files[MAX_FILES]; /* the first is standard input */
	struct file *end, *limit;
	struct buffer record;
	void (*idle)(void);
	int64_t now, wakes;
	int calls[2], tcp_listeners;
	int turns, fruitless_turns;
} host;

#define for_each_file(file) \
	for (struct file *file = host.files; file < host.end; file++) /* NOLINT */

FILE *mock_stderr;

__attribute__((constructor)) static void divert_messages(void)
{
	mock_stderr = fuzz_errors();
}

static int fail(int error)
{
	errno = error;
	return -1;
}

static struct file *make_file(void)
{
	if (host.end >= host.limit)
		return NULL;
	*host.end = (struct file){ .listener = -1, .connection = -1, .expires = EMU_NEVER };
	return host.end++;
}

static int open_file(struct file *file)
{
	if (!file)
		return fail(EMFILE);
	file->open = true;
	host.fruitless_turns = 0;
	return FIRST_FD + (int)(file - host.files);
}

/* No number is used twice, so this finds each use of one that has been closed. */
static struct file *file_of(int fd)
{
	int index = fd == STDIN_FILENO ? 0 : fd - FIRST_FD;

	MUST(index >= 0 && index < host.end - host.files && host.files[index].open);
	return &host.files[index];
}

static struct file *find_connection(uint64_t name)
{
	for_each_file(file) if (file->connection >= 0 &&
				(uint64_t)file->connection == name) return file;
	return NULL;
}

static struct file *first_caller(const struct file *listener)
{
	for_each_file(file) if (file->queue == listener) return file;
	return NULL;
}

void host_boot(const struct daemon_orders *orders, void (*idle)(void))
{
	host = (struct host){
		.end = host.files, .limit = host.files + MAX_FILES, .idle = idle, .now = BOOT_NS
	};
	open_file(make_file());
	host.files->packets = true;
	buffer_put_string(&host.files->in, (struct bytes){ (const char *)orders, sizeof(*orders) });
}

struct buffer host_halt(void)
{
	for_each_file(file)
	{
		/* The daemon leaves its input and its epoll to its exit. */
		MUST(!file->open || file < host.files + 2);
		buffer_free(&file->in);
		buffer_free(&file->out);
	}
	return host.record;
}

struct daemon *host_daemon(void)
{
	return emu_container_of(host.files->event.data.ptr, struct daemon, control);
}

int64_t host_now(void)
{
	return host.now;
}

void host_dial(uint64_t listener, uint64_t process)
{
	for_each_file(file)
	{
		struct file *call;

		if (!file->open || file->listener < 0 || (uint64_t)file->listener != listener)
			continue;
		call = make_file();
		if (!call)
			return;
		call->connection = OUR_CALL(host.calls[0]++);
		call->packets = file->packets;
		call->pid = NO_PID + (int)(process % 4);
		call->queue = file;
	}
}

void host_send(uint64_t connection, struct bytes bytes, size_t zeros)
{
	struct file *file = find_connection(connection);

	if (!file || file->hung_up || file->shut)
		return;
	if (file->packets)
		buffer_put_number(&file->in, bytes.length + zeros, sizeof(uint64_t));
	buffer_append(&file->in, bytes.data, bytes.length);
	buffer_append(&file->in, NULL, zeros);
}

void host_hang_up(uint64_t connection)
{
	struct file *file = find_connection(connection);

	if (file)
		file->hung_up = true;
}

void host_toggle_reading(uint64_t connection)
{
	struct file *file = find_connection(connection);

	if (file)
		file->unread = !file->unread;
}

struct bytes host_received(uint64_t connection)
{
	const struct file *file = find_connection(connection);

	return file ? buffer_bytes(&file->out) : bytes_of_text("");
}

void host_sleep(int64_t ns)
{
	host.wakes = host.now + ns;
}

void host_limit(uint64_t descriptors)
{
	if (descriptors < (uint64_t)(host.limit - host.end))
		host.limit = host.end + descriptors;
}

void host_end_daemon(void)
{
	host.files->hung_up = true;
}

static bool is_full(const struct file *file)
{
	return file->unread || file->written >= MAX_WRITTEN;
}

static uint32_t poll_file(struct file *file)
{
	uint32_t events = 0;

	if (file->expires <= host.now) {
		int64_t ticks = file->period ? 1 + (host.now - file->expires) / file->period : 1;

		file->expires = file->period ? file->expires + ticks * file->period : EMU_NEVER;
		file->ticks += ticks;
		file->edge = true;
		host.fruitless_turns = 0;
	}
	if (file->event.events & EPOLLET ? file->edge : file->ticks != 0)
		events |= EPOLLIN;
	file->edge = false;
	if (file->taken < file->in.length || file->hung_up || file->shut ||
	    (file->listener >= 0 && first_caller(file)))
		events |= EPOLLIN;
	if (!is_full(file) || file->hung_up)
		events |= EPOLLOUT;
	return events & file->event.events;
}

static int poll_files(struct epoll_event *events, int room)
{
	int count = 0;

	for_each_file(file)
	{
		if (!file->watched || count == room)
			continue;
		events[count] = (struct epoll_event){ poll_file(file), file->event.data };
		count += events[count].events != 0;
	}
	return count;
}

int mock_epoll_wait(int epoll, struct epoll_event *events, int room, int timeout)
{
	int count;

	file_of(epoll);
	if (++host.turns == MAX_TURNS)
		host_end_daemon();
	while (!(count = poll_files(events, room)) && timeout) {
		int64_t next = host.wakes;

		for_each_file(file) next = emu_min(next, file->watched ? file->expires : EMU_NEVER);
		if (host.now < host.wakes)
			host.now = emu_max(next, host.now);
		else
			host.idle();
	}
	/* A handler that leaves its event as it is would have the daemon spin. */
	MUST(!count || ++host.fruitless_turns < MAX_FRUITLESS_TURNS);
	return count;
}

int mock_epoll_create1(int flags)
{
	return open_file(make_file());
}

int mock_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	struct file *file;

	if (fd < 0)
		return fail(EBADF);
	file = file_of(fd);
	if (file->watched == (operation == EPOLL_CTL_ADD))
		return fail(file->watched ? EEXIST : ENOENT);
	file->watched = operation != EPOLL_CTL_DEL;
	file->event = *event;
	return 0;
}

int mock_clock_gettime(clockid_t clock, struct timespec *time)
{
	host.now += CLOCK_STEP_NS;
	*time = (struct timespec){ host.now / NS_PER_S, host.now % NS_PER_S };
	return 0;
}

int mock_timerfd_create(int clock, int flags)
{
	return open_file(make_file());
}

int mock_timerfd_settime(int fd, int flags, const struct itimerspec *when, struct itimerspec *old)
{
	int64_t time = when->it_value.tv_sec * NS_PER_S + when->it_value.tv_nsec;
	struct file *file = file_of(fd);

	MUST(time >= 0);
	file->expires = !time ? EMU_NEVER : flags & TFD_TIMER_ABSTIME ? time : host.now + time;
	file->period = when->it_interval.tv_sec * NS_PER_S + when->it_interval.tv_nsec;
	file->ticks = 0;
	return 0;
}

/* Only timers are read so. */
ssize_t mock_read(int fd, void *bytes, size_t room)
{
	struct file *file = file_of(fd);

	if (!file->ticks)
		return fail(EAGAIN);
	memcpy(bytes, &file->ticks, sizeof(file->ticks));
	file->ticks = 0;
	return sizeof(file->ticks);
}

int mock_open(const char *path, int flags, ...)
{
	MUST(!strcmp(path, RECORD_FILE));
	return open_file(make_file());
}

ssize_t mock_write(int fd, const void *bytes, size_t length)
{
	file_of(fd);
	buffer_append(&host.record, bytes, length);
	return (ssize_t)length;
}

int mock_close(int fd)
{
	struct file *file = file_of(fd);

	file->open = file->watched = false;
	host.fruitless_turns = 0;
	return 0;
}

int mock_socket(int family, int type, int protocol)
{
	struct file *file = make_file();

	if (file)
		file->packets = family == AF_UNIX;
	return open_file(file);
}

int mock_bind(int fd, const struct sockaddr *address, socklen_t length)
{
	if (address->sa_family == AF_UNIX)
		file_of(fd)->listener =
			length > sizeof(sa_family_t) ? AT_STEERING : AT_ANNOUNCEMENTS;
	return 0;
}

int mock_listen(int fd, int backlog)
{
	if (!file_of(fd)->packets)
		file_of(fd)->listener = AT_TCP + host.tcp_listeners++;
	return 0;
}

int mock_getsockname(int fd, struct sockaddr *address, socklen_t *length)
{
	if (!file_of(fd)->packets)
		((struct sockaddr_in *)address)->sin_port =
			htons(HOST_FIRST_PORT + file_of(fd)->listener - AT_TCP);
	return 0;
}

int mock_accept4(int fd, struct sockaddr *address, socklen_t *length, int flags)
{
	struct file *call = first_caller(file_of(fd));

	if (!call)
		return fail(EAGAIN);
	if (host.end >= host.limit)
		return fail(EMFILE);
	call->queue = NULL;
	return open_file(call);
}

/* No one listens on port 0. */
int mock_connect(int fd, const struct sockaddr *address, socklen_t length)
{
	const struct sockaddr_in *listener = (const struct sockaddr_in *)address;

	MUST(listener->sin_family == AF_INET &&
	     listener->sin_addr.s_addr == htonl(INADDR_LOOPBACK));
	file_of(fd)->connection = DAEMONS_CALL(host.calls[1]++);
	file_of(fd)->hung_up = !listener->sin_port;
	return fail(EINPROGRESS);
}

int mock_getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
	MUST(level == SOL_SOCKET && name == SO_PEERCRED);
	*(struct ucred *)value = (struct ucred){ file_of(fd)->pid, geteuid(), getegid() };
	return 0;
}

int mock_setsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
	file_of(fd);
	return 0;
}

int mock_fcntl(int fd, int command, ...)
{
	file_of(fd);
	return 0;
}

int mock_shutdown(int fd, int how)
{
	file_of(fd)->shut = true;
	return 0;
}

ssize_t mock_recv(int fd, void *bytes, size_t room, int flags)
{
	struct file *file = file_of(fd);
	struct reader rest = { .rest = buffer_bytes(&file->in) };
	struct bytes taken;

	read_bytes(&rest, file->taken);
	if (!rest.rest.length)
		return file->hung_up || file->shut ? 0 : fail(EAGAIN);
	taken = file->packets ?
			read_string(&rest) :
			read_bytes(&rest, emu_min((int64_t)rest.rest.length, (int64_t)room));
	file->taken = file->in.length - rest.rest.length;
	host.fruitless_turns = 0;
	room = emu_min((int64_t)taken.length, (int64_t)room);
	if (file->packets || !(flags & MSG_TRUNC))
		memcpy(bytes, taken.data, room);
	return (ssize_t)(flags & MSG_TRUNC ? taken.length : room);
}

ssize_t mock_recvmsg(int fd, struct msghdr *message, int flags)
{
	message->msg_controllen = 0;
	return mock_recv(fd, message->msg_iov->iov_base, message->msg_iov->iov_len, flags);
}

ssize_t mock_sendmsg(int fd, const struct msghdr *message, int flags)
{
	struct file *file = file_of(fd);
	int64_t before = file->written;

	if (file->hung_up || file->shut)
		return fail(EPIPE);
	if (is_full(file))
		return fail(EAGAIN);
	for (size_t i = 0; i < message->msg_iovlen; i++) {
		const struct iovec *part = &message->msg_iov[i];

		buffer_append(
			&file->out, part->iov_base,
			emu_min((int64_t)part->iov_len, KEPT_BYTES - (int64_t)file->out.length));
		file->written += (int64_t)part->iov_len;
	}
	host.fruitless_turns = 0;
	return file->written - before;
}

ssize_t mock_send(int fd, const void *bytes, size_t length, int flags)
{
	struct iovec vector = { (void *)bytes, length };

	return mock_sendmsg(fd, &(struct msghdr){ .msg_iov = &vector, .msg_iovlen = 1 }, flags);
}

ssize_t mock_getrandom(void *bytes, size_t length, unsigned int flags)
{
	memset(bytes, HOST_RANDOM & 0xff, length);
	return (ssize_t)length;
}

/* For pidfds and the scheduler, without which the daemon does as on an old kernel. */
long mock_syscall(long number, ...)
{
	return fail(ENOSYS);
}

/* Jobs go without a mailbox, whose letters are heard as any other announcement. */
int mock_memfd_create(const char *name, unsigned int flags)
{
	return strstr(name, "mailbox") ? fail(ENOSYS) : memfd_create(name, flags);
}

int mock_kill(int pid, int signal)
{
	MUST(pid >= NO_PID);
	return 0;
}
