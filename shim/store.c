// SPDX-License-Identifier: MIT
/* Makes every TCPStore a client of the daemon's, whatever address and role it was given. */
#include <stdint.h>
#include <stdio.h>

#include "shim/client.h"
#include "shim/interpose.h"
#include "shim/torch.h"

/* The beginning of c10d::TCPStoreOptions. */
struct store_options {
	uint16_t port;
	uint8_t is_server;
};

INTERPOSE(void, tcp_store,
	  "_ZN4c10d8TCPStoreC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_"
	  "15TCPStoreOptionsE",
	  void *store, struct string *host, struct store_options *options)
{
	struct string loopback = SHORT_STRING(loopback, "");

	if (emulated()) {
		/* PyTorch would try the old port in silence, for half an hour. */
		cluster_check();
		torch_verify(options->is_server <= 1, "TCPStoreOptions");
		*options = (struct store_options){ .port = cluster.store_port };
		loopback.length = snprintf(loopback.local, sizeof(loopback.local), "127.0.0.%u",
					   1 + cluster.rank - cluster.first_real);
		host = &loopback;
	}
	ORIGINAL(tcp_store)(store, host, options);
}
