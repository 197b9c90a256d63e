// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Kbuild compiles this with each PROBE_X in turn, and defines HAVE_X where that succeeds. */
#include <linux/hrtimer.h>
#include <linux/net.h>
#include <linux/netdevice.h>
#include <net/inet_hashtables.h>
#include <net/rtnetlink.h>

#ifdef PROBE_HRTIMER_SETUP
typeof(hrtimer_setup) *probe;
#endif

#ifdef PROBE_NEWLINK_PARAMS
static_assert(sizeof(struct rtnl_newlink_params));
#endif

#ifdef PROBE_NETDEV_LLTX
static_assert(sizeof(((struct net_device *)NULL)->lltx + 0));
#endif

#ifdef PROBE_SENDPAGE
static_assert(sizeof_field(const struct proto_ops, sendpage));
#endif

#ifdef PROBE_LOOKUP_HASHINFO
static_assert(sizeof(inet_lookup_established(NULL, NULL, 0, 0, 0, 0, 0)));
#endif

#ifdef PROBE_GSO_HEADER
#include <net/gso.h>
#endif
