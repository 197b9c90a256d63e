// SPDX-License-Identifier: MIT
#include "shim/gloo/group.h"

#include <pthread.h>
#include <string.h>

#include "shim/client.h"
#include "shim/gloo/symbols.h"
#include "shim/members.h"
#include "shim/memory.h"
#include "shim/real/post.h"
#include "shim/torch.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list groups = { &groups, &groups };

static void forget_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	emu_list_init(&groups);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

struct group *group_of_transport(const struct gloo_transport *transport)
{
	struct group *found = NULL;

	pthread_mutex_lock(&lock);
	emu_list_for_each(struct group, group, &groups, node)
		if (group->transport == transport)
			found = group;
	pthread_mutex_unlock(&lock);
	return found;
}

struct group *group_of(const struct gloo_context *context)
{
	struct group *group;

	if (!connected())
		return NULL;
	group = group_of_transport(context->transport.get);
	torch_verify(group && (int)group->ranks == context->size &&
			     (int)group->rank == context->rank,
		     "gloo::Context");
	return group;
}

void group_keep_issue(struct group *group, struct issue issue)
{
	pthread_mutex_lock(&lock);
	group->issues[issue.tag % ISSUES_KEPT] = issue;
	pthread_mutex_unlock(&lock);
}

struct issue group_find_issue(struct group *group, uint32_t tag)
{
	struct issue issue;

	pthread_mutex_lock(&lock);
	issue = group->issues[tag % ISSUES_KEPT];
	pthread_mutex_unlock(&lock);
	return issue.tag == tag ? issue : (struct issue){ .tag = tag };
}

struct turns {
	struct turns *next;
	uint64_t key, taken;
};

uint64_t group_next_transfer(struct group *group, const struct fellow *fellow, bool sends,
			     uint64_t tag)
{
	uint64_t ends = sends ? (uint64_t)group->rank << 32 | fellow->place :
				(uint64_t)fellow->place << 32 | group->rank;
	uint64_t key = post_key(post_key(~group->company->key, ends), tag);
	struct turns *turns;

	pthread_mutex_lock(&lock);
	for (turns = group->turns; turns && turns->key != key;)
		turns = turns->next;
	if (!turns) {
		turns = scratch_alloc(sizeof(*turns));
		*turns = (struct turns){ group->turns, key, 0 };
		group->turns = turns;
	}
	key = post_key(key, turns->taken++);
	pthread_mutex_unlock(&lock);
	return key;
}

/* Gloo itself learns the members only after it has connected. */
static void find_company(struct group *group, struct place *place)
{
	uint64_t *members = members_of_job(place);

	group->untouched = company_is_untouched(members, group->ranks);
	place->untouched = group->untouched;
	if (!group->untouched)
		group->company = company_make(members, group->ranks);
	free(members);
}

static void open_group(const struct gloo_transport *transport)
{
	struct announcement opening = { .type = ANNOUNCE_GROUP };
	struct group *group = scratch_alloc(sizeof(*group));

	torch_join();
	torch_verify(transport->rank >= 0 && transport->rank < transport->size, "tcp::Context");
	memset(group, 0, sizeof(*group));
	group->transport = transport;
	group->ranks = transport->size;
	group->rank = transport->rank;
	pthread_mutex_lock(&lock);
	group->number = new_group_number();
	emu_list_append(&groups, &group->node);
	pthread_mutex_unlock(&lock);
	opening.group = group->number;
	opening.place = (struct place){ .ranks = group->ranks, .rank = group->rank };
	if (cluster.real_ranks > 1 && group->ranks > 1)
		find_company(group, &opening.place);
	else if (!group->number && group->ranks != cluster.world)
		/* A default group of NCCL's is not connected until it is used. */
		python_find_group(&opening.place, NULL);
	announce_and_wait(&opening);
}

static void meet_if_untouched(const struct group *group)
{
	uint64_t *members;

	if (!group || !group->untouched)
		return;
	members = members_of_job(&(struct place){ .ranks = group->ranks, .rank = group->rank });
	company_meet(members, group->ranks);
	free(members);
}

INTERPOSE(void, connect_pairs, GLOO_CONNECT, struct gloo_transport *transport, void *store)
{
	if (emulated())
		open_group(transport);
	ORIGINAL(connect_pairs)(transport, store);
	meet_if_untouched(group_of_transport(transport));
}

static void close_group(const struct gloo_transport *transport)
{
	struct group *group = group_of_transport(transport);

	if (!group)
		return;
	pthread_mutex_lock(&lock);
	emu_list_remove(&group->node);
	pthread_mutex_unlock(&lock);
	announce_and_wait(&(struct announcement){ .type = ANNOUNCE_CLOSE, .group = group->number });
	for (struct turns *next; group->turns; group->turns = next) {
		next = group->turns->next;
		scratch_free(group->turns, sizeof(*next));
	}
	company_free(group->company);
	scratch_free(group, sizeof(*group));
}

INTERPOSE(void, destroy_transport, "_ZN4gloo9transport3tcp7ContextD1Ev",
	  struct gloo_transport *transport)
{
	close_group(transport);
	ORIGINAL(destroy_transport)(transport);
}

INTERPOSE(void, delete_transport, "_ZN4gloo9transport3tcp7ContextD0Ev",
	  struct gloo_transport *transport)
{
	close_group(transport);
	ORIGINAL(delete_transport)(transport);
}
