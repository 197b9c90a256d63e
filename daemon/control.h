/* SPDX-License-Identifier: MIT */
/*
 * What trainemud tells the command that started it, on the SOCK_SEQPACKET socket that is its
 * standard input. The command answers by shutting that socket down, which ends the daemon.
 */
#ifndef DAEMON_CONTROL_H
#define DAEMON_CONTROL_H

#include <stdint.h>

#define CONFIG_FILE "config.ini"
#define RECORD_FILE "record.jsonl"

enum control_type {
	CONTROL_READY,
	CONTROL_STEPS_DONE,
	CONTROL_REFUSED, /* the job was launched in a way that cannot be emulated */
	CONTROL_FAILED,	 /* in both cases the daemon has said why */
};

struct control_message {
	uint32_t type;
	uint32_t store_port;
	char announce[32]; /* the name of the socket for announcements */
};

#endif
