/* SPDX-License-Identifier: MIT */
/* Tells NCCL the emulated NIC's speed and latency, so that it tunes as it would on the cluster. */
#ifndef SHIM_NCCL_TOPOLOGY_H
#define SHIM_NCCL_TOPOLOGY_H

/* The path of a topology file: the site's, if there is one, with that NIC added. */
const char *topology_file(void);

#endif
