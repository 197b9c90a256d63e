/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A circular list whose nodes are embedded in its members. A node on no list points to itself. */
#ifndef LIBEMU_CORE_LIST_H
#define LIBEMU_CORE_LIST_H

#include "libemu/core/platform.h"

struct emu_list {
	struct emu_list *next, *prev;
};

static inline void emu_list_init(struct emu_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool emu_list_empty(const struct emu_list *list)
{
	return list->next == list;
}

static inline void emu_list_append(struct emu_list *list, struct emu_list *node)
{
	node->next = list;
	node->prev = list->prev;
	list->prev->next = node;
	list->prev = node;
}

static inline void emu_list_remove(struct emu_list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	emu_list_init(node);
}

#define emu_list_first(list, type, member) \
	(emu_list_empty(list) ? NULL : emu_container_of((list)->next, type, member))

/* Declares @item. The body may remove it, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define emu_list_for_each(type, item, list, member)                                   \
	for (type *item = emu_container_of((list)->next, type, member), *item##_next; \
	     &item->member != (list) &&                                               \
	     (item##_next = emu_container_of(item->member.next, type, member), true); \
	     item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
