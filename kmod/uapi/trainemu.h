/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of trainemu.ko.
 *
 * Devices
 * =======
 *
 * RTM_NEWLINK of kind "trainemu" makes a link with two ends: the real node's NIC, which takes the
 * request's name and namespace, and the peers' side, trainemu-pN, in the requester's namespace.
 * Deleting either deletes both. "tx" and "rx" below are as the NIC sees them.
 *
 * Generic netlink
 * ===============
 *
 * All but LINK_GET and PEER_GET need CAP_NET_ADMIN in the initial user namespace, as does making a
 * link. Unknown attributes are refused, and every refusal has an extended ACK. Times are in ns, and
 * instants are on CLOCK_MONOTONIC. Attributes in [brackets] are optional. In a SET they then keep
 * their value, and elsewhere they are 0. IFINDEX names either end of a link.
 *
 * LINK_SET     IFINDEX [AT] [TX_RATE] [RX_RATE] [OVERHEAD] [BURST] [QUEUE] [LATENCY] [JITTER]
 *              [LOSS] [SEED] [PASSIVE] [BACKPRESSURE] [ADDRESS COUNT]
 *      In each direction a packet waits its turn in a queue, takes its time at the rate, and is
 *      then delayed. With AT, the change applies to packets that are sent from then on. ADDRESS
 *      and COUNT replace the table of peers with one of COUNT successive addresses, and cannot be
 *      timed. A new link is unlimited and has no table.
 *
 * PEER_SET     IFINDEX ADDRESS [COUNT, by default 1] [AT] [LATENCY] [JITTER] [LOSS]
 *      A packet to or from a peer gets the greater of the peer's value and the link's. Jitter
 *      never reorders one peer's packets.
 *
 * LINK_GET     IFINDEX, or a dump of the NICs in this namespace
 *      Replies with what LINK_SET takes, PENDING, TX_STATS and RX_STATS.
 *
 * PEER_GET     a dump, with IFINDEX
 *      A message for each peer, with ADDRESS, LATENCY, JITTER, LOSS, SENT and RECEIVED. If the
 *      table is replaced meanwhile, the dump has NLM_F_DUMP_INTR.
 *
 * ENGINE_NEW   [IFINDEX] MODE RATE MSS [LATENCY] [BURST] [OVERHEAD] [WINDOW] [SLOW_START]
 *              [LATE_AFTER]
 *      Gives the requesting socket an engine, which the commands below act on. Closing the socket
 *      destroys the engine and resets its connections, and so does the link's going down. Here
 *      OVERHEAD is all that a segment has beyond its MSS bytes of payload. An engine may have
 *      max_engine_mib of memory, a parameter of the module.
 *
 * ENGINE_SET   RATE MSS [LATENCY] [BURST] [OVERHEAD] [WINDOW] [SLOW_START]
 *      Replaces the modelled link.
 *
 * ENGINE_GET   replies with MEMORY
 *
 * GROUP_NEW    GROUP COUNT FORMAT
 * GROUP_DEL    GROUP
 *      A group has a connection to each of COUNT peers. Deleting it resets them and ends its runs.
 *
 * SOCKET_ADD   GROUP PEER FD
 *      The engine takes a reference to a connected TCP socket, which the caller should then close.
 *      It starts with the bytes that are already queued.
 *
 * SCHEDULE_NEW SCHEDULE COUNT [NR_INPUTS] [NR_STEPS] [RATE] [LATENCY] [PORT] [MODEL]
 *              [INPUT...] [STEP...]
 * SCHEDULE_ADD [INPUT...] [STEP...]
 * SCHEDULE_DEL SCHEDULE
 *      A schedule for groups of COUNT peers, with a detour of RATE and LATENCY. What does not fit
 *      in the first message follows in SCHEDULE_ADD. It is validated and loaded when it has all
 *      its inputs and steps; an error or another SCHEDULE_NEW drops what it had until then.
 *      libemu/core/schedule.h says what the fields mean.
 *
 * RUN_START    GROUP SCHEDULE COOKIE [KEY] [AT] [ORIGIN] [FINISH]
 *      AT is when the real rank began. Frames that came earlier are matched as well. The peers'
 *      last payload, or without any their last frame, does not end before FINISH.
 *
 * RUN_GET      GROUP COOKIE
 *      Replies with FRAMES, and with PEER and TYPE if it awaits a frame from the real rank.
 *
 * Events go to the engine's socket, with a sequence number of 0:
 *
 * RUN_DONE     COOKIE SENT RECEIVED AT LATE STALL TURN_TIME TURNS [COMPLETE]
 * LATE         LATE: the worker ran this long after a frame was due, which is more than
 *              LATE_AFTER. There are at most ten a second.
 * FAULT        ERROR REASON [GROUP PEER]: that connection, or else each one, has been reset.
 */
#ifndef _UAPI_TRAINEMU_H
#define _UAPI_TRAINEMU_H

#define TRAINEMU_KIND "trainemu"
#define TRAINEMU_GENL_NAME "trainemu"
#define TRAINEMU_GENL_VERSION 1

#define TRAINEMU_MAX_RATE 100000000000000ULL
#define TRAINEMU_MAX_LATENCY 60000000000ULL
#define TRAINEMU_MAX_JITTER 1000000000
#define TRAINEMU_MAX_LOSS 1000000000
#define TRAINEMU_MAX_BYTES (1 << 30) /* of a burst or a queue */
#define TRAINEMU_MAX_PEERS (1 << 20)
#define TRAINEMU_MAX_PENDING 4096
#define TRAINEMU_MAX_GROUPS 4096
#define TRAINEMU_MAX_SCHEDULES 1024

enum trainemu_cmd {
	TRAINEMU_CMD_UNSPEC,
	TRAINEMU_CMD_LINK_GET,
	TRAINEMU_CMD_LINK_SET,
	TRAINEMU_CMD_PEER_GET,
	TRAINEMU_CMD_PEER_SET,
	TRAINEMU_CMD_ENGINE_NEW,
	TRAINEMU_CMD_ENGINE_GET,
	TRAINEMU_CMD_ENGINE_SET,
	TRAINEMU_CMD_GROUP_NEW,
	TRAINEMU_CMD_GROUP_DEL,
	TRAINEMU_CMD_SOCKET_ADD,
	TRAINEMU_CMD_SCHEDULE_NEW,
	TRAINEMU_CMD_SCHEDULE_ADD,
	TRAINEMU_CMD_SCHEDULE_DEL,
	TRAINEMU_CMD_RUN_START,
	TRAINEMU_CMD_RUN_GET,
	TRAINEMU_CMD_RUN_DONE,
	TRAINEMU_CMD_LATE,
	TRAINEMU_CMD_FAULT,
};

enum trainemu_mode {
	TRAINEMU_MODE_MESSAGE, /* the engine charges link time, and the link should be PASSIVE */
	TRAINEMU_MODE_PACKET,  /* the link does, and frames are written when they leave */
};

enum trainemu_attr {
	TRAINEMU_A_UNSPEC,
	TRAINEMU_A_PAD,
	TRAINEMU_A_IFINDEX,	 /* u32 */
	TRAINEMU_A_AT,		 /* u64 instant */
	TRAINEMU_A_TX_RATE,	 /* u64 bit/s; 0 is unlimited */
	TRAINEMU_A_RX_RATE,	 /* likewise */
	TRAINEMU_A_OVERHEAD,	 /* s32 bytes added to each segment's Ethernet frame */
	TRAINEMU_A_BURST,	 /* u32 bytes that an idle link passes at once */
	TRAINEMU_A_QUEUE,	 /* u32 bytes that may wait; a packet that finds more is dropped */
	TRAINEMU_A_LATENCY,	 /* u64 one way */
	TRAINEMU_A_JITTER,	 /* u32: uniform, this much either side of the latency */
	TRAINEMU_A_LOSS,	 /* u32 segments in a billion */
	TRAINEMU_A_SEED,	 /* u32; setting it restarts the sequence of jitter and loss */
	TRAINEMU_A_PASSIVE,	 /* u8: 1 passes all packets at once, but still reports the rate */
	TRAINEMU_A_BACKPRESSURE, /* u8: 1, the default, charges queued packets to their sockets */
	TRAINEMU_A_ADDRESS,	 /* be32 IPv4 */
	TRAINEMU_A_COUNT,	 /* u32 peers */
	TRAINEMU_A_PENDING,	 /* u32 timed changes that are still to come */
	TRAINEMU_A_TX_STATS,	 /* nest of trainemu_stats_attr */
	TRAINEMU_A_RX_STATS,	 /* likewise */
	TRAINEMU_A_SENT,	 /* u64 bytes from the real rank */
	TRAINEMU_A_RECEIVED,	 /* u64 bytes to it */
	TRAINEMU_A_MODE,	 /* u32 enum trainemu_mode */
	TRAINEMU_A_RATE,	 /* u64 bit/s */
	TRAINEMU_A_MSS,		 /* u32 bytes */
	TRAINEMU_A_WINDOW, /* u32 bytes that the modelled TCP has under way at most; 0 for any */
	TRAINEMU_A_SLOW_START, /* flag: that window starts small, and shrinks when idle */
	TRAINEMU_A_LATE_AFTER, /* u64; 0 for no LATE events */
	TRAINEMU_A_MEMORY,     /* u64 bytes in use */
	TRAINEMU_A_GROUP,      /* u32, chosen by the caller */
	TRAINEMU_A_FORMAT,     /* nest of trainemu_format_attr */
	TRAINEMU_A_PEER,       /* u32 place in the group */
	TRAINEMU_A_FD,	       /* u32 */
	TRAINEMU_A_SCHEDULE,   /* u32, chosen by the caller */
	TRAINEMU_A_NR_INPUTS,  /* u32 */
	TRAINEMU_A_NR_STEPS,   /* u32 */
	TRAINEMU_A_INPUT,      /* nest of trainemu_frames_attr, up to FLAGS; repeated */
	TRAINEMU_A_STEP,       /* nest of trainemu_frames_attr; repeated */
	TRAINEMU_A_COOKIE,     /* u64, chosen by the caller */
	TRAINEMU_A_KEY,	       /* u64 that the run's frames carry */
	TRAINEMU_A_ORIGIN,     /* s64 instant that the schedule's times count from */
	TRAINEMU_A_FRAMES,     /* u64 that have yet to end */
	TRAINEMU_A_TYPE,       /* u32 of a frame */
	TRAINEMU_A_LATE,       /* u64: frames were overdue in the engine */
	TRAINEMU_A_STALL,      /* u64: sockets were slower than the link, or its packets overdue */
	TRAINEMU_A_TURN_TIME,  /* u64: the real rank's time from a frame to its next, summed */
	TRAINEMU_A_TURNS,      /* u64 terms in that sum */
	TRAINEMU_A_COMPLETE,   /* flag: it was not cut short */
	TRAINEMU_A_ERROR,      /* u32 errno */
	TRAINEMU_A_REASON,     /* string */
	TRAINEMU_A_PORT,       /* u32 */
	TRAINEMU_A_MODEL,      /* nest of what ENGINE_SET takes: a link in place of the engine's */
	TRAINEMU_A_FINISH,     /* u64 instant */
	__TRAINEMU_A_MAX,
};

#define TRAINEMU_A_MAX (__TRAINEMU_A_MAX - 1)

/* Each is a u64. */
enum trainemu_stats_attr {
	TRAINEMU_A_STATS_UNSPEC,
	TRAINEMU_A_STATS_PAD,
	TRAINEMU_A_STATS_SEGMENTS,  /* delivered */
	TRAINEMU_A_STATS_BYTES,	    /* in their Ethernet frames */
	TRAINEMU_A_STATS_OVERFLOWS, /* segments that found the queue full */
	TRAINEMU_A_STATS_LOST,	    /* segments that LOSS took */
	TRAINEMU_A_STATS_LATE,	    /* the time in which some packet was overdue */
	TRAINEMU_A_STATS_WORST,	    /* the most that one was */
	__TRAINEMU_A_STATS_MAX,
};

#define TRAINEMU_A_STATS_MAX (__TRAINEMU_A_STATS_MAX - 1)

/* See libemu/core/frame.h. */
enum trainemu_format_attr {
	TRAINEMU_A_FORMAT_UNSPEC,
	TRAINEMU_A_FORMAT_HEADER_BYTES,	 /* u32 */
	TRAINEMU_A_FORMAT_PAYLOAD_TYPES, /* u32 */
	TRAINEMU_A_FORMAT_KEPT_TYPES,	 /* u32 */
	TRAINEMU_A_FORMAT_THIN_FROM,	 /* u32 */
	TRAINEMU_A_FORMAT_TYPE,		 /* nest of trainemu_field_attr, as are the next three */
	TRAINEMU_A_FORMAT_KEY,
	TRAINEMU_A_FORMAT_LENGTH,
	TRAINEMU_A_FORMAT_TOTAL,
	TRAINEMU_A_FORMAT_BARE_FROM, /* u32 */
	__TRAINEMU_A_FORMAT_MAX,
};

#define TRAINEMU_A_FORMAT_MAX (__TRAINEMU_A_FORMAT_MAX - 1)

enum trainemu_field_attr {
	TRAINEMU_A_FIELD_UNSPEC,
	TRAINEMU_A_FIELD_OFFSET, /* u8 */
	TRAINEMU_A_FIELD_WIDTH,	 /* u8 */
	__TRAINEMU_A_FIELD_MAX,
};

#define TRAINEMU_A_FIELD_MAX (__TRAINEMU_A_FIELD_MAX - 1)

#define TRAINEMU_INPUT_HOLD 1
#define TRAINEMU_INPUT_KEEP 2
#define TRAINEMU_STEP_ECHO_LENGTH 1
#define TRAINEMU_STEP_REFLECT 2

enum trainemu_frames_attr {
	TRAINEMU_A_FRAMES_UNSPEC,
	TRAINEMU_A_FRAMES_PEER,	       /* u32 */
	TRAINEMU_A_FRAMES_PEER_STRIDE, /* s32 */
	TRAINEMU_A_FRAMES_COUNT,       /* u32 */
	TRAINEMU_A_FRAMES_TYPE,	       /* u32 */
	TRAINEMU_A_FRAMES_FLAGS,       /* u32 TRAINEMU_INPUT_* or TRAINEMU_STEP_* */
	TRAINEMU_A_FRAMES_AFTER,       /* u32 */
	TRAINEMU_A_FRAMES_LENGTH,      /* s64 */
	TRAINEMU_A_FRAMES_AT,	       /* s64 */
	TRAINEMU_A_FRAMES_TRANSIT,     /* s64 */
	TRAINEMU_A_FRAMES_WAIT,	       /* nest of trainemu_wait_attr */
	TRAINEMU_A_FRAMES_SECOND_WAIT, /* likewise */
	__TRAINEMU_A_FRAMES_MAX,
};

#define TRAINEMU_A_FRAMES_MAX (__TRAINEMU_A_FRAMES_MAX - 1)

enum trainemu_edge {
	TRAINEMU_EDGE_NONE,
	TRAINEMU_EDGE_START,
	TRAINEMU_EDGE_END,
};

enum trainemu_wait_attr {
	TRAINEMU_A_WAIT_UNSPEC,
	TRAINEMU_A_WAIT_EDGE,	/* u32 enum trainemu_edge */
	TRAINEMU_A_WAIT_INPUT,	/* u32 */
	TRAINEMU_A_WAIT_FIRST,	/* u32 */
	TRAINEMU_A_WAIT_STRIDE, /* s32 */
	TRAINEMU_A_WAIT_DELAY,	/* s64 */
	__TRAINEMU_A_WAIT_MAX,
};

#define TRAINEMU_A_WAIT_MAX (__TRAINEMU_A_WAIT_MAX - 1)

#endif
