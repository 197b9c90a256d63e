// SPDX-License-Identifier: MIT
#include "shim/real/company.h"

#include <pthread.h>

#include "shim/client.h"
#include "shim/memory.h"
#include "shim/real/post.h"

/* How many groups of the same members there have been. All of them make those in the same order. */
static uint64_t count_alike(uint64_t digest)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct tally {
		struct tally *next;
		uint64_t digest, count;
	} * tallies;
	struct tally *tally;
	uint64_t count;

	pthread_mutex_lock(&lock);
	for (tally = tallies; tally && tally->digest != digest;)
		tally = tally->next;
	if (!tally) {
		tally = scratch_alloc(sizeof(*tally));
		*tally = (struct tally){ tallies, digest, 0 };
		tallies = tally;
	}
	count = tally->count++;
	pthread_mutex_unlock(&lock);
	return count;
}

bool company_is_untouched(const uint64_t *members, uint32_t ranks)
{
	for (uint32_t i = 0; i < ranks; i++)
		if (!is_real(members[i]) ||
		    members[i] / cluster.ranks_per_node != cluster.rank / cluster.ranks_per_node)
			return false;
	return ranks > 1;
}

/* Of L real ranks, peer p mirrors number p mod L, or by its place if that is no member. */
static void choose_mirrors(struct company *company, const uint64_t *members)
{
	int indices[MAX_REAL_RANKS];

	memset(indices, -1, sizeof(indices));
	for (uint32_t i = 0; i < company->count; i++)
		indices[company->fellows[i].rank - cluster.first_real] = (int)i;
	for (uint32_t place = 0; place < company->ranks; place++) {
		int index = indices[emu_wrap((int64_t)members[place] - cluster.first_real,
					     cluster.real_ranks)];

		company->mirrors[place] = index < 0 ? place % company->count : (uint32_t)index;
		company->fellows[company->mirrors[place]].weight++;
	}
}

void company_free(struct company *company)
{
	if (company)
		scratch_free(company, sizeof(*company) + company->ranks);
}

struct company *company_make(const uint64_t *members, uint32_t ranks)
{
	struct company *company = scratch_alloc(sizeof(*company) + ranks);

	*company = (struct company){ .ranks = ranks };
	for (uint32_t place = 0; place < ranks; place++) {
		company->key = post_key(company->key, members[place]);
		if (members[place] == cluster.rank)
			company->own = company->count;
		if (is_real(members[place]) && company->count < MAX_REAL_RANKS)
			company->fellows[company->count++] =
				(struct fellow){ members[place], place, 0 };
	}
	if (company->count < 2) {
		company_free(company);
		return NULL;
	}
	company->key = post_key(company->key, count_alike(company->key));
	choose_mirrors(company, members);
	for_each_other_fellow(fellow, company)
		post_connect(fellow->rank);
	return company;
}

void company_meet(const uint64_t *members, uint32_t ranks)
{
	struct company *company = company_make(members, ranks);

	for_each_other_fellow(fellow, company)
		post_letter(fellow->rank, company->key, NULL, 0);
	for_each_other_fellow(fellow, company)
		letter_free(post_take(fellow->rank, company->key));
	company_free(company);
}
