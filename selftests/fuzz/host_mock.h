/* SPDX-License-Identifier: MIT */
/*
 * The host as the fuzzed daemon sees it: sockets, timers, epoll, the clock and the record, all in
 * memory. So an input always does the same, time costs nothing, and no address is ever dialled.
 */
#ifndef SELFTESTS_FUZZ_HOST_MOCK_H
#define SELFTESTS_FUZZ_HOST_MOCK_H

#include "daemon/daemon.h"
#include "selftests/fuzz/fuzz.h"

#define HOST_RANDOM 0x4d4d4d4d4d4d4d4d
#define HOST_FIRST_PORT 2000

/* The daemon's listeners. Those for TCP follow in the order of their making, as do their ports. */
enum {
	AT_STEERING,
	AT_ANNOUNCEMENTS,
	AT_TCP,
};

/* Connections are named by who has dialled, and in what order. */
#define OUR_CALL(index) (2 * (index))
#define DAEMONS_CALL(index) (2 * (index) + 1)

/* The daemon's standard input has @orders. Whenever it would sleep, @idle is called instead. */
void host_boot(const struct daemon_orders *orders, void (*idle)(void));
/* After the daemon has returned. Checks that it has closed all, and hands over the record. */
struct buffer host_halt(void);
struct daemon *host_daemon(void);
int64_t host_now(void);

/* These do nothing if there is no such listener or connection. */
void host_dial(uint64_t listener, uint64_t process);
void host_send(uint64_t connection, struct bytes bytes, size_t zeros);
void host_hang_up(uint64_t connection);
/* Stops reading from it, or goes on. */
void host_toggle_reading(uint64_t connection);
/* The first of what the daemon has written. */
struct bytes host_received(uint64_t connection);

void host_sleep(int64_t ns);
/* The daemon may make only so many more descriptors. */
void host_limit(uint64_t descriptors);
void host_end_daemon(void);

#endif
