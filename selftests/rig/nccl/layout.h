/* SPDX-License-Identifier: MIT */
/* The records that NCCL's host code shares with its kernels, as the library's DWARF has them. */
#ifndef SELFTESTS_RIG_NCCL_LAYOUT_H
#define SELFTESTS_RIG_NCCL_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

#define LAYOUT_RECORDS(X)                     \
	X(LAUNCH, "ncclDevKernelArgs")        \
	X(COMM, "ncclKernelComm")             \
	X(WHOLE, "ncclKernelCommAndChannels") \
	X(CHANNEL, "ncclDevChannel")          \
	X(PEER, "ncclDevChannelPeer")         \
	X(CONN, "ncclConnInfo")               \
	X(SLOT, "ncclConnFifo")               \
	X(BATCH, "ncclDevWorkBatch")          \
	X(COLL, "ncclDevWorkColl")            \
	X(P2P, "ncclDevWorkP2p")              \
	X(STAMPS, "ncclDevProfiler")

/* Each member of P2P that is about sending is followed by its like for receiving. */
#define LAYOUT_MEMBERS(X)                             \
	X(LAUNCH, COMM, "comm")                       \
	X(LAUNCH, CHANNELS, "channelMask")            \
	X(LAUNCH, STORAGE, "workStorageType")         \
	X(LAUNCH, WORK_MASK, "workMask")              \
	X(LAUNCH, WORKS, "workBuf")                   \
	X(COMM, RANK, "rank")                         \
	X(COMM, RANKS, "nRanks")                      \
	X(COMM, BUFFER_SIZES, "buffSizes")            \
	X(COMM, ABORT, "abortFlag")                   \
	X(COMM, CHANNELS, "channels")                 \
	X(COMM, STARTED, "workStarted")               \
	X(COMM, COMPLETED, "workCompleted")           \
	X(WHOLE, CHANNELS, "channels")                \
	X(CHANNEL, PEERS, "peers")                    \
	X(CHANNEL, PREVIOUS, "ring.prev")             \
	X(CHANNEL, NEXT, "ring.next")                 \
	X(CHANNEL, RING, "ring.userRanks")            \
	X(CHANNEL, POSITION, "ring.index")            \
	X(CHANNEL, PARENT, "tree.up")                 \
	X(CHANNEL, CHILDREN, "tree.down")             \
	X(CHANNEL, WORKS_DONE, "workCounter")         \
	X(PEER, SEND, "send")                         \
	X(PEER, RECEIVE, "recv")                      \
	X(CONN, BUFFERS, "buffs")                     \
	X(CONN, HEAD, "head")                         \
	X(CONN, TAIL, "tail")                         \
	X(CONN, STEP, "step")                         \
	X(CONN, STEP_SIZE, "stepSize")                \
	X(CONN, SLOTS, "connFifo")                    \
	X(SLOT, MODE, "mode")                         \
	X(SLOT, OFFSET, "offset")                     \
	X(SLOT, SIZE, "size")                         \
	X(BATCH, JUMP, "nextJump")                    \
	X(BATCH, EXTENDED, "nextExtends")             \
	X(BATCH, TYPE, "workType")                    \
	X(BATCH, FUNCTION, "funcId")                  \
	X(BATCH, BASE, "offsetBase")                  \
	X(BATCH, WORKS, "offsetBitset")               \
	X(COLL, FIRST_CHANNEL, "channelLo")           \
	X(COLL, LAST_CHANNEL, "channelHi")            \
	X(COLL, ARGUMENT, "redOpArg")                 \
	X(COLL, INDIRECT, "redOpArgIsPtr")            \
	X(COLL, REGISTERED, "regUsed")                \
	X(COLL, NET_REGISTERED, "netRegUsed")         \
	X(COLL, PROFILED, "profilerEnabled")          \
	X(COLL, ROOT, "root")                         \
	X(COLL, INPUT, "sendbuff")                    \
	X(COLL, OUTPUT, "recvbuff")                   \
	X(COLL, FIRST_COUNT, "cbd.countLo")           \
	X(COLL, MIDDLE_COUNT, "cbd.countMid")         \
	X(COLL, LAST_COUNT, "cbd.countHi")            \
	X(COLL, FIRST_GRAINS, "cbd.chunkGrainsLo")    \
	X(COLL, MIDDLE_GRAINS, "cbd.chunkGrainsMid")  \
	X(COLL, LAST_GRAINS, "cbd.chunkGrainsHi")     \
	X(P2P, ALL_CHANNELS, "nP2pChannels")          \
	X(P2P, FIRST_CHANNEL, "channelBase")          \
	X(P2P, PROFILED, "profilerEnabled")           \
	X(P2P, SEND_ADDRESS, "sendAddr")              \
	X(P2P, RECEIVE_ADDRESS, "recvAddr")           \
	X(P2P, SEND_BYTES, "sendBytes")               \
	X(P2P, RECEIVE_BYTES, "recvBytes")            \
	X(P2P, SEND_PEER, "sendRank")                 \
	X(P2P, RECEIVE_PEER, "recvRank")              \
	X(P2P, SEND_CHANNELS, "nSendChannels")        \
	X(P2P, RECEIVE_CHANNELS, "nRecvChannels")     \
	X(P2P, SEND_CHUNK, "sendChunkSize_u32fp8")    \
	X(P2P, RECEIVE_CHUNK, "recvChunkSize_u32fp8") \
	X(P2P, SEND_LL, "sendProtoLL")                \
	X(P2P, RECEIVE_LL, "recvProtoLL")

#define RECORD_NAME(record, type) record,
#define MEMBER_NAME(record, name, path) record##_##name,

enum record {
	LAYOUT_RECORDS(RECORD_NAME) RECORDS
};

enum member {
	LAYOUT_MEMBERS(MEMBER_NAME) MEMBERS
};

void layout_load(void);

size_t record_size(enum record record);
void *member_address(const void *record, enum member member);
/* Never extends a sign. */
uint64_t member(const void *record, enum member member);

static inline void *member_pointer(const void *record, enum member which)
{
	return (void *)member(record, which);
}

#endif
