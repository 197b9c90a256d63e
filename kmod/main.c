// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * trainemu: virtual NICs, and an engine that plays a training job's peers behind them.
 *
 * Locks are taken in this order: RTNL, the list of engines, an engine, a socket, and then either a
 * link or an engine's list of ready sockets.
 */
#include <linux/module.h>

#include "kmod/device.h"
#include "kmod/netlink.h"
#include "kmod/payload.h"

static int __init temu_module_init(void)
{
	int err;

	BUILD_BUG_ON_MSG(!IS_ENABLED(CONFIG_64BIT),
			 "times and sizes are divided as 64-bit numbers");
	err = temu_zeros_init();
	if (err)
		return err;
	err = temu_owners_init();
	if (err)
		goto err_zeros;
	err = rtnl_link_register(&temu_link_ops);
	if (err)
		goto err_owners;
	err = genl_register_family(&temu_family);
	if (err)
		goto err_link;
	return 0;

err_link:
	rtnl_link_unregister(&temu_link_ops);
err_owners:
	temu_owners_exit();
err_zeros:
	temu_zeros_exit();
	return err;
}

/* Each engine holds the module, so none is left. */
static void __exit temu_module_exit(void)
{
	genl_unregister_family(&temu_family);
	rtnl_link_unregister(&temu_link_ops);
	temu_owners_exit();
	temu_zeros_exit();
}

module_init(temu_module_init);
module_exit(temu_module_exit);

MODULE_DESCRIPTION("Virtual NICs and emulated peers for distributed training");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(TRAINEMU_VERSION);
