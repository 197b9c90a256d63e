// SPDX-License-Identifier: MIT
/* Keeps Gloo on loopback, where the peers are, whichever interface a script asks for. */
#include "shim/client.h"
#include "shim/gloo/layout.h"
#include "shim/torch.h"

typedef void *create_device_fn(void *device, const struct gloo_device_attributes *attributes);

static void *create_on_loopback(create_device_fn *create, void *device,
				const struct gloo_device_attributes *asked)
{
	struct gloo_device_attributes loopback = { .family = AF_INET, .fd = -1 };

	if (!emulated())
		return create(device, asked);
	/* Every release of Gloo comes here first, so even the oldest is refused by name. */
	torch_join();
	torch_verify(!asked->hostname.text[asked->hostname.length] &&
			     !asked->interface.text[asked->interface.length],
		     "tcp::attr");
	loopback.hostname = SHORT_STRING(loopback.hostname, "");
	loopback.interface = SHORT_STRING(loopback.interface, "lo");
	return create(device, &loopback);
}

INTERPOSE(void *, create_device, "_ZN4gloo9transport3tcp12CreateDeviceERKNS1_4attrE", void *device,
	  const struct gloo_device_attributes *attributes)
{
	return create_on_loopback(ORIGINAL(create_device), device, attributes);
}

INTERPOSE(void *, create_lazy_device, "_ZN4gloo9transport3tcp16CreateLazyDeviceERKNS1_4attrE",
	  void *device, const struct gloo_device_attributes *attributes)
{
	return create_on_loopback(ORIGINAL(create_lazy_device), device, attributes);
}
