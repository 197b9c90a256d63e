// SPDX-License-Identifier: MIT
/* The parts of NCCL that need real peers. */
#include "shim/client.h"
#include "shim/nccl/communicator.h"
#include "shim/nccl/library.h"
#include "shim/torch.h"

#define SYMMETRIC_MEMORY "symmetric memory"
#define ONE_SIDED "one-sided communication"
#define GROWING "growing a communicator"

static void refuse_if(bool has_peers, const char *function, const char *feature)
{
	if (has_peers)
		unsupported("the job calls %s(), but %s needs real peers. Turn that off in the job",
			    function, feature);
}

#define LIST(...) __VA_ARGS__
#define REFUSE(name, feature, has_peers, parameters, arguments) \
	INTERPOSE_NCCL(name, LIST parameters)                   \
	{                                                       \
		refuse_if(has_peers, #name, feature);           \
		return ORIGINAL_NCCL(name)(LIST arguments);     \
	}

/* clang-format off */
REFUSE(ncclCommWindowRegister, SYMMETRIC_MEMORY, communicator_find(comm),
       (ncclComm_t comm, void *buffer, size_t size, void *window, int flags),
       (comm, buffer, size, window, flags))

/* PyTorch registers the memory of its graphs unasked. Over sockets NCCL only makes a note of that. */
REFUSE(ncclCommRegister, "registering user buffers", communicator_find(comm) && !torch_present(),
       (ncclComm_t comm, void *buffer, size_t size, void **handle),
       (comm, buffer, size, handle))

REFUSE(ncclDevCommCreate, "NCCL's device API", communicator_find(comm),
       (ncclComm_t comm, const void *requirements, void *device_comm),
       (comm, requirements, device_comm))

REFUSE(ncclPutSignal, ONE_SIDED, communicator_find(comm),
       (const void *buffer, size_t count, ncclDataType_t type, int peer, void *window,
	size_t offset, int signal, int context, unsigned int flags, ncclComm_t comm,
	cudaStream_t stream),
       (buffer, count, type, peer, window, offset, signal, context, flags, comm, stream))

REFUSE(ncclSignal, ONE_SIDED, communicator_find(comm),
       (int peer, int signal, int context, unsigned int flags, ncclComm_t comm,
	cudaStream_t stream),
       (peer, signal, context, flags, comm, stream))

REFUSE(ncclWaitSignal, ONE_SIDED, communicator_find(comm),
       (int count, void *signals, ncclComm_t comm, cudaStream_t stream),
       (count, signals, comm, stream))

REFUSE(ncclCommSuspend, "suspending a communicator", communicator_find(comm),
       (ncclComm_t comm, int flags),
       (comm, flags))

REFUSE(ncclCommGetUniqueId, GROWING, emulated(),
       (ncclComm_t comm, ncclUniqueId *id),
       (comm, id))

REFUSE(ncclCommGrow, GROWING, emulated(),
       (ncclComm_t comm, int ranks, const ncclUniqueId *id, int rank, ncclComm_t *grown,
	void *config),
       (comm, ranks, id, rank, grown, config))

REFUSE(ncclSetEncryption, "encrypting NCCL's sockets", emulated() && config && config->mode,
       (const ncclEncryptionConfig_t *config),
       (config))
/* clang-format on */
