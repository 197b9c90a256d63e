// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Ties each engine to the netlink socket that made it, and to its link. */
#include "kmod/device.h"
#include "kmod/netlink.h"

static LIST_HEAD(temu_engines);
static DEFINE_MUTEX(temu_engines_lock);

static struct temu_engine *temu_owned_by(const struct net *net, u32 portid)
{
	struct temu_engine *engine;

	lockdep_assert_held(&temu_engines_lock);
	list_for_each_entry(engine, &temu_engines, node)
		if (net_eq(engine->net, net) && engine->portid == portid)
			return engine;
	return NULL;
}

int temu_owner_add(struct genl_info *info, struct temu_link *link, enum emu_mode mode,
		   const struct emu_link_settings *settings, s64 late_after)
{
	struct temu_engine *engine = ERR_PTR(-EEXIST);

	mutex_lock(&temu_engines_lock);
	if (temu_owned_by(genl_info_net(info), info->snd_portid))
		GENL_SET_ERR_MSG(info, "this socket has an engine already");
	else
		engine = temu_engine_create(genl_info_net(info), info->snd_portid, link, mode,
					    settings, late_after);
	if (!IS_ERR(engine))
		list_add(&engine->node, &temu_engines);
	mutex_unlock(&temu_engines_lock);
	return PTR_ERR_OR_ZERO(engine);
}

struct temu_engine *temu_owner_lock_engine(struct genl_info *info)
{
	struct temu_engine *engine;

	mutex_lock(&temu_engines_lock);
	engine = temu_owned_by(genl_info_net(info), info->snd_portid);
	if (engine)
		mutex_lock(&engine->lock);
	mutex_unlock(&temu_engines_lock);
	return engine;
}

static int temu_socket_released(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *released = data;
	struct temu_engine *engine;

	if (event != NETLINK_URELEASE || released->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&temu_engines_lock);
	engine = temu_owned_by(released->net, released->portid);
	if (engine) {
		/* While it is on the list, its link cannot go down before the resets are through.
		 */
		mutex_lock(&engine->lock);
		temu_engine_disown(engine);
		mutex_unlock(&engine->lock);
		list_del(&engine->node);
	}
	mutex_unlock(&temu_engines_lock);
	if (engine)
		temu_engine_destroy(engine);
	return NOTIFY_DONE;
}

/* The link still carries packets now, and this is the last chance to tell the job. */
static int temu_device_changed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct temu_device *device = temu_device(netdev_notifier_info_to_dev(data));
	struct temu_engine *engine;

	if (!device || event != NETDEV_GOING_DOWN)
		return NOTIFY_DONE;
	mutex_lock(&temu_engines_lock);
	list_for_each_entry(engine, &temu_engines, node) {
		if (engine->link != device->link)
			continue;
		mutex_lock(&engine->lock);
		temu_engine_fail(engine, -ENETDOWN, "the virtual NIC was deleted or set down");
		mutex_unlock(&engine->lock);
	}
	mutex_unlock(&temu_engines_lock);
	return NOTIFY_DONE;
}

static struct notifier_block temu_netlink_notifier = { .notifier_call = temu_socket_released };
static struct notifier_block temu_netdev_notifier = { .notifier_call = temu_device_changed };

int __init temu_owners_init(void)
{
	int err = register_netdevice_notifier(&temu_netdev_notifier);

	if (err)
		return err;
	err = netlink_register_notifier(&temu_netlink_notifier);
	if (err)
		unregister_netdevice_notifier(&temu_netdev_notifier);
	return err;
}

void temu_owners_exit(void)
{
	netlink_unregister_notifier(&temu_netlink_notifier);
	unregister_netdevice_notifier(&temu_netdev_notifier);
}
