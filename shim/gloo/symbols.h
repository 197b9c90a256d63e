/* SPDX-License-Identifier: MIT */
/* The functions that the shim stands in for and "trainemu trace" probes. */
#ifndef SHIM_GLOO_SYMBOLS_H
#define SHIM_GLOO_SYMBOLS_H

#define GLOO_ALL_GATHER "_ZN4gloo9allgatherERNS_16AllgatherOptionsE"
#define GLOO_ALL_GATHER_V "_ZN4gloo10allgathervERNS_17AllgathervOptionsE"
#define GLOO_ALL_REDUCE "_ZN4gloo9allreduceERKNS_16AllreduceOptionsE"
#define GLOO_ALL_TO_ALL "_ZN4gloo8alltoallERNS_15AlltoallOptionsE"
#define GLOO_ALL_TO_ALL_V "_ZN4gloo9alltoallvERNS_16AlltoallvOptionsE"
#define GLOO_BARRIER "_ZN4gloo7barrierERNS_14BarrierOptionsE"
#define GLOO_BROADCAST "_ZN4gloo9broadcastERNS_16BroadcastOptionsE"
#define GLOO_GATHER "_ZN4gloo6gatherERNS_13GatherOptionsE"
#define GLOO_REDUCE "_ZN4gloo6reduceERNS_13ReduceOptionsE"
#define GLOO_SCATTER "_ZN4gloo7scatterERNS_14ScatterOptionsE"
#define GLOO_CONNECT \
	"_ZN4gloo9transport3tcp7Context24createAndConnectAllPairsESt10shared_ptrINS_6IStoreEE"

#define BUFFER "_ZN4gloo9transport3tcp13UnboundBuffer"
#define BUFFER_DELETE BUFFER "D0Ev"

#define BACKEND "_ZN4c10d16ProcessGroupGloo"
#define TENSORS "ERSt6vectorIN2at6TensorESaIS3_EE"
#define BACKEND_SEND BACKEND "4send" TENSORS "ii"
#define BACKEND_RECV BACKEND "4recv" TENSORS "ii"
#define BACKEND_RECV_ANY BACKEND "13recvAnysource" TENSORS "i"
#define BACKEND_CONTEXT BACKEND "10getContextEj"

#define CONDITION_WAIT "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"

#endif
