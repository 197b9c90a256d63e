/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the peers' payloads are made of: references to zeroed pages, or to the real rank's own. */
#ifndef KMOD_PAYLOAD_H
#define KMOD_PAYLOAD_H

#include <linux/net.h>
#include <linux/skbuff.h>

#include "libemu/core/budget.h"

int temu_zeros_init(void);
void temu_zeros_exit(void);

/* Appends part of @skb to *@payload, which is NULL at first. */
int temu_payload_keep(void **payload, struct emu_budget *budget, const struct sk_buff *skb,
		      u32 offset, u32 length);
void temu_payload_free(void *payload);

/*
 * Sends up to EMU_TURN_BYTES of @payload, or of zeros if that is NULL. @offset never goes back.
 * The socket is locked. Returns as sendmsg() does.
 */
int temu_payload_send(struct socket *sock, void *payload, u64 offset, size_t length, int flags);

#endif
