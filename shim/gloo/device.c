// SPDX-License-Identifier: MIT
/* Keeps Gloo on the interface where the peers are, whichever one a script asks for. */
#include <string.h>

#include "shim/client.h"
#include "shim/gloo/layout.h"
#include "shim/torch.h"

typedef void *create_device_fn(void *device, const struct gloo_device_attributes *attributes);

static void *create_among_peers(create_device_fn *create, void *device,
				const struct gloo_device_attributes *asked)
{
	struct gloo_device_attributes ours = { .family = AF_INET, .fd = -1 };

	if (!emulated())
		return create(device, asked);
	/* Every release of Gloo comes here first, so even the oldest is refused by name. */
	torch_join();
	open_mailbox();
	torch_verify(!asked->hostname.text[asked->hostname.length] &&
			     !asked->interface.text[asked->interface.length],
		     "tcp::attr");
	ours.hostname = SHORT_STRING(ours.hostname, "");
	ours.interface = SHORT_STRING(ours.interface, "");
	ours.interface.length = strlen(cluster.interface);
	memcpy(ours.interface.local, cluster.interface, sizeof(cluster.interface));
	return create(device, &ours);
}

INTERPOSE(void *, create_device, "_ZN4gloo9transport3tcp12CreateDeviceERKNS1_4attrE", void *device,
	  const struct gloo_device_attributes *attributes)
{
	return create_among_peers(ORIGINAL(create_device), device, attributes);
}

INTERPOSE(void *, create_lazy_device, "_ZN4gloo9transport3tcp16CreateLazyDeviceERKNS1_4attrE",
	  void *device, const struct gloo_device_attributes *attributes)
{
	return create_among_peers(ORIGINAL(create_lazy_device), device, attributes);
}
