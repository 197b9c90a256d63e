// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "kmod/compat/compat.h"
#include "kmod/payload.h"
#include "libemu/core/stepper.h"

/* One fragment of this size fills an offloaded packet. */
#define TEMU_ZERO_BYTES SZ_64K

struct temu_payload {
	struct emu_budget *budget;
	size_t pinned; /* the size of its pages */
	struct bio_vec *vecs;
	u32 count, room;
	u32 cursor; /* the first of @vecs that has not been sent whole */
	u64 cursor_offset;
};

/* They are in sockets by reference, so nothing may ever write to them. */
static struct bio_vec temu_zeros[EMU_TURN_BYTES / TEMU_ZERO_BYTES] __ro_after_init;

int __init temu_zeros_init(void)
{
	struct page *page =
		alloc_pages(GFP_KERNEL | __GFP_ZERO | __GFP_COMP, get_order(TEMU_ZERO_BYTES));

	if (!page)
		return -ENOMEM;
	for (int i = 0; i < ARRAY_SIZE(temu_zeros); i++)
		temu_zeros[i] = (struct bio_vec){ .bv_page = page, .bv_len = TEMU_ZERO_BYTES };
	return 0;
}

void temu_zeros_exit(void)
{
	put_page(temu_zeros[0].bv_page);
}

static int temu_payload_grow(struct temu_payload *payload)
{
	u32 room = max(2 * payload->room, 16U);
	struct bio_vec *vecs = emu_alloc(payload->budget, room, sizeof(*vecs));

	if (!vecs)
		return -ENOMEM;
	if (payload->count)
		memcpy(vecs, payload->vecs, payload->count * sizeof(*vecs));
	emu_free(payload->vecs);
	payload->vecs = vecs;
	payload->room = room;
	return 0;
}

/* However short the piece, it pins the whole page, so that is what the budget is charged. */
static int temu_payload_add(struct temu_payload *payload, struct page *page, u32 offset, u32 length)
{
	struct bio_vec *last = payload->count ? &payload->vecs[payload->count - 1] : NULL;
	size_t size = last && last->bv_page == page ? 0 : page_size(compound_head(page));

	if (!size && last->bv_offset + last->bv_len == offset) {
		last->bv_len += length;
		return 0;
	}
	if (payload->count == payload->room && temu_payload_grow(payload))
		return -ENOMEM;
	if (!emu_budget_charge(payload->budget, size))
		return -ENOMEM;
	payload->pinned += size;
	get_page(page);
	payload->vecs[payload->count++] =
		(struct bio_vec){ .bv_page = page, .bv_len = length, .bv_offset = offset };
	return 0;
}

/* The head of an skb may be slab memory, which cannot be sent by reference. */
static int temu_payload_copy(struct temu_payload *payload, const u8 *bytes, u32 length)
{
	int err = 0;

	for (u32 done = 0; done < length && !err; done += PAGE_SIZE) {
		u32 size = min_t(u32, length - done, PAGE_SIZE);
		struct page *page = alloc_page(GFP_KERNEL_ACCOUNT);

		if (!page)
			return -ENOMEM;
		memcpy(page_address(page), bytes + done, size);
		err = temu_payload_add(payload, page, 0, size);
		put_page(page);
	}
	return err;
}

/* Returns how much of the range lies in the next @size bytes, and moves the range past them. */
static u32 temu_range_take(u32 *offset, u32 *length, u32 size, u32 *start)
{
	u32 taken;

	*start = min(*offset, size);
	taken = min(*length, size - *start);
	*offset -= *start;
	*length -= taken;
	return taken;
}

static int temu_payload_walk(struct temu_payload *payload, const struct sk_buff *skb, u32 offset,
			     u32 length)
{
	const struct sk_buff *child;
	u32 start, size;
	int err;

	size = temu_range_take(&offset, &length, skb_headlen(skb), &start);
	err = temu_payload_copy(payload, skb->data + start, size);
	for (int i = 0; i < skb_shinfo(skb)->nr_frags && length && !err; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];
		struct page *page = skb_frag_page(frag);

		size = temu_range_take(&offset, &length, skb_frag_size(frag), &start);
		if (!page || !sendpage_ok(page))
			err = -EFAULT;
		else if (size)
			err = temu_payload_add(payload, page, skb_frag_off(frag) + start, size);
	}
	skb_walk_frags(skb, child) {
		size = temu_range_take(&offset, &length, child->len, &start);
		if (size && !err)
			err = temu_payload_walk(payload, child, start, size);
	}
	return err;
}

int temu_payload_keep(void **place, struct emu_budget *budget, const struct sk_buff *skb,
		      u32 offset, u32 length)
{
	struct temu_payload *payload = *place ?: emu_alloc(budget, 1, sizeof(*payload));

	if (!payload)
		return -ENOMEM;
	*place = payload;
	payload->budget = budget;
	return temu_payload_walk(payload, skb, offset, length);
}

void temu_payload_free(void *kept)
{
	struct temu_payload *payload = kept;

	for (u32 i = 0; i < payload->count; i++)
		put_page(payload->vecs[i].bv_page);
	emu_budget_refund(payload->budget, payload->pinned);
	emu_free(payload->vecs);
	emu_free(payload);
}

int temu_payload_send(struct socket *sock, void *kept, u64 offset, size_t length, int flags)
{
	struct temu_payload *payload = kept;

	if (!payload)
		return compat_send_pages(sock, temu_zeros, ARRAY_SIZE(temu_zeros), 0, length,
					 flags);
	/* The stepper asks only for bytes that it has had kept. */
	while (offset - payload->cursor_offset >= payload->vecs[payload->cursor].bv_len)
		payload->cursor_offset += payload->vecs[payload->cursor++].bv_len;
	return compat_send_pages(sock, payload->vecs + payload->cursor,
				 payload->count - payload->cursor, offset - payload->cursor_offset,
				 length, flags);
}
