// SPDX-License-Identifier: MIT
#include "shim/gloo/backend.h"

#include <stdatomic.h>

#include "shim/client.h"
#include "shim/gloo/group.h"
#include "shim/gloo/symbols.h"
#include "shim/members.h"
#include "shim/wait.h"

typedef VECTOR(void *) tensors;
typedef VECTOR(uint64_t) global_ranks;

_Thread_local struct request request;

static enum number_format format_of(const tensors *list)
{
	/* By c10::ScalarType. A complex number is two real ones. */
	static const enum number_format formats[] = {
		[5] = FLOAT16, [6] = FLOAT32,  [7] = FLOAT64,	[8] = FLOAT16,
		[9] = FLOAT32, [10] = FLOAT64, [15] = BFLOAT16,
	};
	static struct original get_type = { .symbol = "aoti_torch_get_dtype" };
	uint32_t type;

	if (!connected() || !VECTOR_SIZE(*list) ||
	    ((int (*)(void *, uint32_t *))original_address(&get_type))(list->begin, &type))
		return NOT_FLOATING;
	return type < sizeof(formats) / sizeof(formats[0]) ? formats[type] : NOT_FLOATING;
}

static struct request *begin_request(bool paired, const tensors *list)
{
	request = (struct request){ paired, format_of(list) };
	return &request;
}

static void end_request(struct request **current)
{
	**current = (struct request){};
}

/* It lasts until the function returns, or an exception passes through. */
#define REQUEST(paired, list)                                                   \
	__attribute__((cleanup(end_request), unused)) struct request *current = \
		begin_request(paired, list)

INTERPOSE(void *, backend_send, BACKEND_SEND, void *work, void *backend, tensors *list, int peer,
	  int tag)
{
	REQUEST(true, list);

	return ORIGINAL(backend_send)(work, backend, list, peer, tag);
}

INTERPOSE(void *, backend_recv, BACKEND_RECV, void *work, void *backend, tensors *list, int peer,
	  int tag)
{
	REQUEST(true, list);

	return ORIGINAL(backend_recv)(work, backend, list, peer, tag);
}

INTERPOSE(void *, backend_recv_any, BACKEND_RECV_ANY, void *work, void *backend, tensors *list,
	  int tag)
{
	REQUEST(true, list);

	return ORIGINAL(backend_recv_any)(work, backend, list, tag);
}

INTERPOSE(void *, backend_scatter,
	  BACKEND "7scatter" TENSORS "RS1_IS5_SaIS5_EERKNS_14ScatterOptionsE", void *work,
	  void *backend, tensors *outputs, void *inputs, void *options)
{
	REQUEST(false, outputs);

	return ORIGINAL(backend_scatter)(work, backend, outputs, inputs, options);
}

static void tell_members(const struct group *group, void *backend)
{
	static struct original get = { .symbol = "_ZNK4c10d16ProcessGroupGloo10groupRanksEv" };
	const global_ranks *members =
		((global_ranks * (*)(void *)) original_address(&get))(backend);

	/* A group without a list is the whole world. */
	if (VECTOR_SIZE(*members) == group->ranks)
		announce_members(group->number, members->begin, group->ranks);
}

/* Every operation asks for its context, on the thread that issues it. */
INTERPOSE(gloo_context_ptr *, backend_context, BACKEND_CONTEXT, gloo_context_ptr *context,
	  void *backend, uint32_t tag)
{
	struct group *group = group_of(ORIGINAL(backend_context)(context, backend, tag)->get);

	if (!group)
		return context;
	thread_issues();
	if (!atomic_exchange(&group->members_told, true))
		tell_members(group, backend);
	if (!request.paired)
		group_keep_issue(group, (struct issue){ tag, request.format, now_ns() });
	return context;
}
