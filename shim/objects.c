// SPDX-License-Identifier: MIT
#include "shim/objects.h"

#include <stdlib.h>

#include "shim/client.h"
#include "shim/python.h"
#include "shim/values/answer.h"

/*
 * PyTorch's functions for objects find these two among their module's globals, which the job does
 * not use. A broadcast keeps its buffer, so the real rank's own objects are put there first.
 */
#define HOOKS                                                                                            \
	"import ctypes, sys, torch, traceback\n"                                                         \
	"from torch.distributed import distributed_c10d as c10d\n"                                       \
	"check = ctypes.PYFUNCTYPE(None, ctypes.c_bool, ctypes.c_bool)(%p)\n"                            \
	"plain_broadcast, plain_load = c10d.broadcast, c10d._tensor_to_object\n"                         \
	"def keep(tensor, names):\n"                                                                     \
	"    own = names.get('object_list')\n"                                                           \
	"    if not own or any(each is None for each in own):\n"                                         \
	"        return False\n"                                                                         \
	"    if 'tensor_list' in names:\n"                                                               \
	"        return True\n"                                                                          \
	"    more = [names[name] for name in ('group', 'weights_only') if name in names]\n"              \
	"    try:\n"                                                                                     \
	"        parts = [c10d._object_to_tensor(each, 'cpu', *more) for each in own]\n"                 \
	"    except Exception:\n"                                                                        \
	"        return False\n"                                                                         \
	"    kept = torch.cat([part[tensor.dtype != torch.uint8] for part in parts])\n"                  \
	"    if kept.shape == tensor.shape:\n"                                                           \
	"        tensor.copy_(kept)\n"                                                                   \
	"    return True\n"                                                                              \
	"def broadcast(tensor, *args, **kwargs):\n"                                                      \
	"    caller = sys._getframe(1)\n"                                                                \
	"    objects = caller.f_code.co_name.endswith('_object_list')\n"                                 \
	"    known = not objects or keep(tensor, caller.f_locals) or 'tensor_list' in caller.f_locals\n" \
	"    result = plain_broadcast(tensor, *args, **kwargs)\n"                                        \
	"    if not known:\n"                                                                            \
	"        check(False, False)\n"                                                                  \
	"    return result\n"                                                                            \
	"def load(*args, **kwargs):\n"                                                                   \
	"    if sys._getframe(1).f_code.co_name == 'recv_object_list':\n"                                \
	"        stack = traceback.walk_stack(sys._getframe())\n"                                        \
	"        check(True, any('pipelining' in each.f_code.co_filename for each, _ in stack))\n"       \
	"    return plain_load(*args, **kwargs)\n"                                                       \
	"c10d.broadcast, c10d._tensor_to_object = broadcast, load\n"

/* Every rank has the whole of a tensor that is being sharded. Noise for weights would overflow. */
#define SHARD_HOOK                                                                            \
	"import sys\n"                                                                        \
	"from torch.distributed import distributed_c10d as c10d\n"                            \
	"real, plain = range(%u, %u), c10d.scatter\n"                                         \
	"def scatter(tensor, *args, **kwargs):\n"                                             \
	"    work, caller = plain(tensor, *args, **kwargs), sys._getframe(1)\n"               \
	"    group, root = kwargs.get('group'), kwargs.get('group_src')\n"                    \
	"    if caller.f_code.co_name == 'mesh_scatter' and root is not None and not work:\n" \
	"        own = caller.f_locals.get('scatter_list')\n"                                 \
	"        if own and c10d.get_global_rank(group, root) not in real:\n"                 \
	"            tensor.detach().copy_(own[group.rank()].detach())\n"                     \
	"    return work\n"                                                                   \
	"for name in c10d.__name__, 'torch.distributed.tensor._collective_utils':\n"          \
	"    if getattr(sys.modules.get(name), 'scatter', None) is plain:\n"                  \
	"        sys.modules[name].scatter = scatter\n"

/* PyTorch's own, and Megatron's. On a new Python, the former may fail to pickle its exception. */
#define CHECKPOINT_HOOK                                                                              \
	"import ctypes, sys, traceback\n"                                                            \
	"failed, plain = ctypes.PYFUNCTYPE(None)(%p), sys.excepthook\n"                              \
	"def hook(kind, error, trace):\n"                                                            \
	"    modules = [frame.f_globals.get('__name__') for frame, _ in traceback.walk_tb(trace)]\n" \
	"    if (kind.__name__ in ('CheckpointException', 'CheckpointingException') or\n"            \
	"            kind is TypeError and 'torch.distributed.checkpoint.utils' in modules):\n"      \
	"        failed()\n"                                                                         \
	"    plain(kind, error, trace)\n"                                                            \
	"sys.excepthook = hook\n"

/* A stage's own metadata, which it has sent, is not that of its neighbour. */
static void check_object(bool received, bool by_stage)
{
	enum invention invention = last_invented[received ? EMU_OP_RECV : EMU_OP_BROADCAST];

	if (invention != INVENTED_KEPT && invention != INVENTED_ZEROS &&
	    (invention != INVENTED_ECHO || !by_stage))
		return;
	refuse("the job's %s needs an object that only a peer has%s. %s with \"trainemu record --world N "
	       "--out DIR -- COMMAND\"%s, and give this run --replay DIR",
	       received ? "recv_object_list()" : "broadcast or scatter of objects",
	       by_stage ? ": the shapes of another stage" : "",
	       getenv(ENV_REPLAY) ? "The recording lacks it. Record this job" :
				    "Record a short real run",
	       by_stage ? " and --set parallel.pp=N" : "");
}

static void checkpoint_failed(void)
{
	if (connected() && cluster.real_ranks < cluster.world)
		announce(&(struct announcement){
			.type = ANNOUNCE_NOTE,
			.text = "a distributed checkpoint failed. Each peer's plan is a copy of a real rank's, so the "
				"shards cannot cover their tensors. The steps before it count; turn saving and "
				"loading off for this run" });
}

bool objects_hook(void)
{
	return python_run(APART(HOOKS), check_object) &&
	       python_run(APART(SHARD_HOOK), cluster.first_real,
			  cluster.first_real + cluster.real_ranks) &&
	       python_run(APART(CHECKPOINT_HOOK), checkpoint_failed);
}
