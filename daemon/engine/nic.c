// SPDX-License-Identifier: MIT
#include "daemon/engine/nic.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>
#include <sched.h>
#include <unistd.h>

#define OWN_NAMESPACE "/proc/thread-self/ns/net"
#define PEERS_SIDE TRAINEMU_KIND "-p0"
#define LOOPBACK_INDEX 1
#define RUNNING_TRIES 1000
#define RUNNING_POLL_US 10000
#define MAX_NICS 512

#define BIG_TCP_BYTES (3 << 16)
#define IFLA_GSO_IPV4_MAX 63 /* since Linux 6.3; older ones ignore it */

/* These objects are tiny, and there is nothing to save yet. */
static void *must(void *allocation)
{
	if (!allocation)
		abort();
	return allocation;
}

static void come_home(const struct nic *nic)
{
	/* Every later socket would be made among the peers. */
	if (setns(nic->own_namespace, CLONE_NEWNET))
		abort();
}

static int make_namespace(struct nic *nic)
{
	int err;

	nic->own_namespace = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	if (nic->own_namespace < 0 || unshare(CLONE_NEWNET))
		return -errno;
	nic->peers_namespace = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	err = nic->peers_namespace < 0 ? -errno : netlink_open(&nic->peers_routes, NETLINK_ROUTE);
	come_home(nic);
	return err;
}

int nic_peer_socket(const struct nic *nic)
{
	int fd;

	if (setns(nic->peers_namespace, CLONE_NEWNET))
		return -errno;
	fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	fd = fd < 0 ? -errno : fd;
	come_home(nic);
	return fd;
}

static int add_link(struct nic *nic, int64_t mtu)
{
	struct rtnl_link *link = must(rtnl_link_alloc());
	int err = -EEXIST;

	rtnl_link_set_type(link, TRAINEMU_KIND);
	rtnl_link_set_ns_fd(link, nic->own_namespace);
	rtnl_link_set_mtu(link, mtu);
	for (int number = 0; number < MAX_NICS && err == -EEXIST; number++) {
		struct nl_msg *message = NULL;

		snprintf(nic->name, sizeof(nic->name), TRAINEMU_KIND "%d", number);
		if (if_nametoindex(nic->name))
			continue;
		rtnl_link_set_name(link, nic->name);
		rtnl_link_build_add_request(link, NLM_F_CREATE | NLM_F_EXCL, &message);
		err = netlink_request(&nic->peers_routes, must(message), NULL, NULL);
	}
	rtnl_link_put(link);
	nic->index = err ? 0 : (int)if_nametoindex(nic->name);
	return err;
}

static void read_index(void *index, struct nlmsghdr *message)
{
	*(int *)index = ((const struct ifinfomsg *)nlmsg_data(message))->ifi_index;
}

static int find_peers_side(struct nic *nic, int *index)
{
	struct nl_msg *message = NULL;

	rtnl_link_build_get_request(0, PEERS_SIDE, &message);
	return netlink_request(&nic->peers_routes, must(message), read_index, index);
}

static struct nl_msg *link_message(int type, int index, unsigned int flags)
{
	struct ifinfomsg link = { .ifi_index = index, .ifi_flags = flags, .ifi_change = flags };
	struct nl_msg *message = must(nlmsg_alloc_simple(type, 0));

	nlmsg_append(message, &link, sizeof(link), NLMSG_ALIGNTO);
	return message;
}

/* Router solicitations would draw from the seeded sequence. This fails only without IPv6. */
static void silence_ipv6(struct netlink *routes, int index)
{
	struct nl_msg *message = link_message(RTM_SETLINK, index, 0);
	struct nlattr *families = nla_nest_start(message, IFLA_AF_SPEC);
	struct nlattr *ipv6 = nla_nest_start(message, AF_INET6);

	nla_put_u8(message, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	nla_nest_end(message, ipv6);
	nla_nest_end(message, families);
	netlink_request(routes, message, NULL, NULL);
}

static int set_up(struct netlink *routes, int index, bool big_tcp)
{
	struct nl_msg *message = link_message(RTM_SETLINK, index, IFF_UP);

	silence_ipv6(routes, index);
	if (big_tcp)
		nla_put_u32(message, IFLA_GSO_IPV4_MAX, BIG_TCP_BYTES);
	return netlink_request(routes, message, NULL, NULL);
}

static struct nl_addr *address_of(struct prefix prefix)
{
	uint32_t base = htonl(prefix.base);
	struct nl_addr *address = must(nl_addr_build(AF_INET, &base, sizeof(base)));

	nl_addr_set_prefixlen(address, prefix.length);
	return address;
}

static int add_address(struct netlink *routes, int index, struct prefix prefix)
{
	struct rtnl_addr *address = must(rtnl_addr_alloc());
	struct nl_addr *local = address_of(prefix);
	struct nl_msg *message = NULL;

	rtnl_addr_set_ifindex(address, index);
	rtnl_addr_set_local(address, local);
	rtnl_addr_build_add_request(address, NLM_F_EXCL, &message);
	nl_addr_put(local);
	rtnl_addr_put(address);
	return netlink_request(routes, must(message), NULL, NULL);
}

static int add_route(struct netlink *routes, int index, struct prefix prefix, int table, int type)
{
	struct rtnl_nexthop *hop = must(rtnl_route_nh_alloc());
	struct rtnl_route *route = must(rtnl_route_alloc());
	struct nl_addr *destination = address_of(prefix);
	struct nl_msg *message = NULL;

	rtnl_route_nh_set_ifindex(hop, index);
	rtnl_route_add_nexthop(route, hop);
	rtnl_route_set_dst(route, destination);
	rtnl_route_set_table(route, table);
	rtnl_route_set_type(route, type);
	rtnl_route_set_scope(route, type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK);
	rtnl_route_build_add_request(route, NLM_F_EXCL, &message);
	nl_addr_put(destination);
	rtnl_route_put(route);
	return netlink_request(routes, must(message), NULL, NULL);
}

static void read_device(void *index, struct nlmsghdr *message)
{
	*(int *)index =
		(int)netlink_number(nlmsg_find_attr(message, sizeof(struct rtmsg), RTA_OIF));
}

/* A routing rule can send the peers' packets to another table, and so off this host. */
static bool routes_to_nic(struct nic *nic)
{
	struct rtmsg route = { .rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32 };
	struct nl_msg *message = must(nlmsg_alloc_simple(RTM_GETROUTE, 0));
	int index = 0;

	nlmsg_append(message, &route, sizeof(route), NLMSG_ALIGNTO);
	nla_put_u32(message, RTA_SRC, htonl(prefix_real_address(nic->prefix)));
	nla_put_u32(message, RTA_DST, htonl(prefix_first_peer(nic->prefix)));
	return !netlink_request(&nic->own_routes, message, read_device, &index) &&
	       index == nic->index;
}

/* Every address of the prefix is local there, but the real rank's, which is all it can reach. */
static int connect_peers(struct nic *nic, const struct nic_settings *settings)
{
	struct prefix real = { prefix_real_address(nic->prefix), 32 };
	struct netlink *routes = &nic->peers_routes;
	int index = 0;

	return add_link(nic, settings->mtu)							 ?:
		       find_peers_side(nic, &index)						 ?:
		       set_up(routes, LOOPBACK_INDEX, false)					 ?:
		       set_up(routes, index, settings->big_tcp)					 ?:
		       add_route(routes, LOOPBACK_INDEX, nic->prefix, RT_TABLE_LOCAL, RTN_LOCAL) ?:
		       add_route(routes, index, real, RT_TABLE_LOCAL, RTN_UNICAST);
}

static void read_flags(void *flags, struct nlmsghdr *message)
{
	*(unsigned int *)flags = ((const struct ifinfomsg *)nlmsg_data(message))->ifi_flags;
}

/*
 * NCCL passes over a device that is not running. Linux may take a second to say that it is, though
 * since 6.8 asking makes it do so at once.
 */
static int await_running(struct netlink *routes, int index)
{
	for (int tries = 0; tries < RUNNING_TRIES; tries++) {
		unsigned int flags = 0;
		int err = netlink_request(routes, link_message(RTM_GETLINK, index, 0), read_flags,
					  &flags);

		if (err || flags & IFF_RUNNING)
			return err;
		usleep(RUNNING_POLL_US);
	}
	return -ENETDOWN;
}

static int connect_host(struct nic *nic, const struct nic_settings *settings)
{
	struct prefix real = { prefix_real_address(nic->prefix), 32 };
	struct netlink *routes = &nic->own_routes;

	return set_up(routes, nic->index, settings->big_tcp)				      ?:
		       add_route(routes, nic->index, nic->prefix, RT_TABLE_MAIN, RTN_UNICAST) ?:
		       add_address(routes, nic->index, real)				      ?:
		       await_running(routes, nic->index);
}

static int explain(char why[EMU_WHY_MAX], int err, const char *deed, const struct netlink *routes)
{
	emu_refuse(why, "cannot %s: %s", deed, netlink_explain(routes, err));
	return err == -EINVAL ? -EIO : err;
}

static int try_create(struct nic *nic, const struct nic_settings *settings, char why[EMU_WHY_MAX])
{
	char text[PREFIX_TEXT_MAX];
	int err;

	*nic = (struct nic){ .own_namespace = -1, .peers_namespace = -1 };
	err = netlink_open(&nic->own_routes, NETLINK_ROUTE) ?: make_namespace(nic);
	if (err)
		return explain(why, err, "make the peers' network namespace", &nic->own_routes);
	err = prefix_choose(&nic->own_routes, settings->prefix, settings->world, &nic->prefix, why);
	if (err)
		return err;
	err = connect_peers(nic, settings);
	if (err)
		return explain(why, err, "make the virtual NIC", &nic->peers_routes);
	err = connect_host(nic, settings);
	if (err)
		return explain(why, err, "route to the virtual NIC", &nic->own_routes);
	if (routes_to_nic(nic))
		return 0;
	emu_refuse(why, "a rule in \"ip rule\" keeps %s from the virtual NIC; try another --prefix",
		   prefix_format(nic->prefix, text));
	return -EINVAL;
}

int nic_create(struct nic *nic, const struct nic_settings *settings, char why[EMU_WHY_MAX])
{
	int err = try_create(nic, settings, why);

	/* Another daemon has taken the prefix since we looked. */
	for (int tries = 1; err == -EEXIST && tries < MAX_NICS; tries++) {
		nic_destroy(nic);
		err = try_create(nic, settings, why);
	}
	return err;
}

void nic_destroy(struct nic *nic)
{
	/* The kernel would, but only some time after we have gone. */
	if (nic->index)
		netlink_request(&nic->own_routes, link_message(RTM_DELLINK, nic->index, 0), NULL,
				NULL);
	netlink_close(&nic->own_routes);
	netlink_close(&nic->peers_routes);
	if (nic->own_namespace >= 0)
		close(nic->own_namespace);
	if (nic->peers_namespace >= 0)
		close(nic->peers_namespace);
}
