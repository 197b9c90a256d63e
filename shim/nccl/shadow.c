// SPDX-License-Identifier: MIT
#include "shim/nccl/shadow.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "shim/client.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"
#include "shim/real/exchange.h"
#include "shim/thread.h"

/* NCCL's own function, which has those parameters. */
#define TRUE_NCCL(name, type, ...)                                            \
	({                                                                    \
		static struct original original = { #name, NULL };            \
		((ncclResult_t(*) type)nccl_address(&original))(__VA_ARGS__); \
	})

#define PLAIN (const void *, void *, size_t, ncclDataType_t, ncclComm_t, cudaStream_t)
#define WITH_ONE (const void *, void *, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t)
#define WITH_TWO (const void *, void *, size_t, ncclDataType_t, int, int, ncclComm_t, cudaStream_t)
#define PAIRED (const void *, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t)

/* None is ever destroyed, since that could wait for a rank that the job has given up on. */
static _Atomic(struct shadow *) shadows;

struct errand {
	ncclResult_t (*function)(void *argument);
	void *argument;
	CUcontext context;
	ncclResult_t result;
	sem_t done;
};

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	if (errand->context)
		CUDA(cuCtxPushCurrent_v2, errand->context);
	CUDA(cuThreadExchangeStreamCaptureMode, &(int){ CU_STREAM_CAPTURE_MODE_RELAXED });
	errand->result = errand->function(errand->argument);
	sem_post(&errand->done);
	return NULL;
}

/* On the job's thread, NCCL would put a call off until the job's group ends. */
static ncclResult_t outside_group(ncclResult_t (*function)(void *argument), void *argument)
{
	struct errand errand = { .function = function, .argument = argument };

	CUDA_QUIETLY(cuCtxGetCurrent, &errand.context);
	sem_init(&errand.done, 0, 0);
	if (!thread_start(run_errand, &errand))
		unsupported("the shim cannot start a thread: %m");
	while (sem_wait(&errand.done))
		continue;
	sem_destroy(&errand.done);
	return errand.result;
}

static void share_id(const struct company *company, ncclUniqueId *id)
{
	if (!company->own && TRUE_NCCL(ncclGetUniqueId, (ncclUniqueId *), id))
		unsupported("NCCL gives no id for the real ranks; NCCL_DEBUG=WARN says why");
	exchange_broadcast((struct exchange){ company, 0 }, company->fellows->place, id,
			   sizeof(*id));
}

void shadow_share_id(const uint64_t *members, uint32_t ranks, ncclUniqueId *id)
{
	struct company *company = company_make(members, ranks);

	share_id(company, id);
	company_free(company);
}

struct founding {
	const struct company *company;
	ncclComm_t handle;
};

static ncclResult_t found(void *argument)
{
	struct founding *founding = argument;
	const struct company *company = founding->company;
	ncclUniqueId id;

	share_id(company, &id);
	return TRUE_NCCL(ncclCommInitRank, (ncclComm_t *, int, ncclUniqueId, int),
			 &founding->handle, company->count, id, company->own);
}

/* Then the peers mirror them in turn, and each result is a repetition or a multiple of theirs. */
static bool is_whole_block(const struct company *company)
{
	uint32_t first = company->fellows->place, count = company->count;

	return !(first % count) && !(company->ranks % count) &&
	       company->fellows[count - 1].place == first + count - 1;
}

void shadow_make(uint32_t number, const uint64_t *members, uint32_t ranks)
{
	struct company *company = company_make(members, ranks);
	struct founding founding = { .company = company };
	struct shadow *shadow;

	if (!company)
		return;
	if (!is_whole_block(company))
		refuse("a communicator of %u ranks has %u real ones, from its rank %u. With NCCL they must "
		       "be one of its equal parts; give --rank whole nodes",
		       ranks, company->count, company->fellows->place);
	if (outside_group(found, &founding))
		unsupported("NCCL cannot connect the real ranks; NCCL_DEBUG=WARN says why");
	shadow = scratch_alloc(sizeof(*shadow));
	*shadow = (struct shadow){ shadows, number, company->fellows->place, company->count,
				   founding.handle };
	while (!atomic_compare_exchange_weak(&shadows, &shadow->next, shadow))
		continue;
	company_free(company);
}

const struct shadow *shadow_find(uint32_t number)
{
	const struct shadow *shadow = shadows;

	while (shadow && shadow->number != number)
		shadow = shadow->next;
	return shadow;
}

/* Where the real ranks' blocks begin, in a buffer with one for each rank. */
static char *real_blocks(const struct call *call, const void *buffer)
{
	return buffer ? (char *)buffer + call->communicator->shadow->first * call->bytes : NULL;
}

bool shadow_takes(struct call *call)
{
	const struct shadow *shadow = call->communicator->shadow;
	bool gathers = call->kind == EMU_OP_ALL_GATHER || call->kind == EMU_OP_ALL_TO_ALL ||
		       call->kind == EMU_OP_GATHER;
	bool paired = call->kind == EMU_OP_SEND || call->kind == EMU_OP_RECV;
	bool rooted = paired || call->kind == EMU_OP_REDUCE || call->kind == EMU_OP_BROADCAST ||
		      call->kind == EMU_OP_GATHER || call->kind == EMU_OP_SCATTER;

	if (!shadow || (rooted && call->root - shadow->first >= shadow->ranks) ||
	    (paired && is_root(call)))
		return false;
	call->shared = (struct shared){ gathers ? real_blocks(call, call->out) : call->out,
					gathers ? shadow->ranks * call->bytes : call->bytes,
					shadow->ranks };
	return true;
}

static ncclResult_t issue(const struct call *call)
{
	const struct shadow *shadow = call->communicator->shadow;
	/* The job's own operators scale a sum, which is done afterwards. */
	int op = call->op < ncclNumOps ? call->op : ncclSum,
	    root = (int)(call->root % shadow->ranks);

#define ISSUE(name, form, ...) TRUE_NCCL(name, form, __VA_ARGS__, shadow->handle, call->stream)
#define SIZE call->count, call->type
	switch (call->kind) {
	case EMU_OP_ALL_REDUCE:
		return ISSUE(ncclAllReduce, WITH_ONE, call->in, call->out, SIZE, op);
	case EMU_OP_REDUCE:
		return ISSUE(ncclReduce, WITH_TWO, call->in, call->out, SIZE, op, root);
	case EMU_OP_REDUCE_SCATTER:
		return ISSUE(ncclReduceScatter, WITH_ONE, real_blocks(call, call->in), call->out,
			     SIZE, op);
	case EMU_OP_ALL_GATHER:
		return ISSUE(ncclAllGather, PLAIN, call->in, real_blocks(call, call->out), SIZE);
	case EMU_OP_ALL_TO_ALL:
		return ISSUE(ncclAlltoAll, PLAIN, real_blocks(call, call->in),
			     real_blocks(call, call->out), SIZE);
	case EMU_OP_GATHER:
		return ISSUE(ncclGather, WITH_ONE, call->in, real_blocks(call, call->out), SIZE,
			     root);
	case EMU_OP_SCATTER:
		return ISSUE(ncclScatter, WITH_ONE, real_blocks(call, call->in), call->out, SIZE,
			     root);
	case EMU_OP_BROADCAST:
		return ISSUE(ncclBroadcast, WITH_ONE, call->in, call->out, SIZE, root);
	case EMU_OP_SEND:
		return ISSUE(ncclSend, PAIRED, call->in, SIZE, root);
	default:
		return ISSUE(ncclRecv, PAIRED, call->out, SIZE, root);
	}
}

struct selection {
	const struct task *first, *end;
	enum task_role role;
};

static ncclResult_t issue_all(void *argument)
{
	const struct selection *selection = argument;
	ncclResult_t result = TRUE_NCCL(ncclGroupStart, (void)), ended;

	for (const struct task *task = selection->first; task < selection->end && !result; task++)
		if (task->role == selection->role)
			result = issue(&task->call);
	ended = TRUE_NCCL(ncclGroupEnd, (void));
	return result ?: ended;
}

ncclResult_t shadow_run(const struct task *tasks, size_t count, enum task_role role)
{
	struct selection selection = { tasks, tasks + count, role };

	while (selection.first < selection.end && selection.first->role != role)
		selection.first++;
	if (selection.first == selection.end)
		return ncclSuccess;
	return batch_is_open() ? outside_group(issue_all, &selection) : issue_all(&selection);
}
