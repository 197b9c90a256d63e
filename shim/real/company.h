/* SPDX-License-Identifier: MIT */
/* The real ranks of a group that has several, and which of them each of its peers mirrors. */
#ifndef SHIM_REAL_COMPANY_H
#define SHIM_REAL_COMPANY_H

#include "shim/announce.h"

struct company {
	uint64_t key; /* the same in each of them */
	uint32_t count, own;
	struct fellow {
		uint32_t rank, place; /* in the world, and in the group */
		uint32_t weight;      /* the members that it stands for, itself included */
	} fellows[MAX_REAL_RANKS];
	uint32_t ranks;
	uint8_t mirrors[]; /* by place: an index of @fellows */
};

/* Whether all are real and in one node, so that the library is left to itself. */
bool company_is_untouched(const uint64_t *members, uint32_t ranks);

/* NULL if this process is the only real one of them. Waits for the others. */
struct company *company_make(const uint64_t *members, uint32_t ranks);
void company_free(struct company *company);

/*
 * Waits until all of an untouched group have come here. A caller that has hung up could be any user
 * and is turned away, so none may leave before the others have taken its calls.
 */
void company_meet(const uint64_t *members, uint32_t ranks);

/* NULL for a peer. @company may be NULL. */
static inline const struct fellow *company_fellow(const struct company *company, uint32_t place)
{
	const struct fellow *fellow = company ? &company->fellows[company->mirrors[place]] : NULL;

	return fellow && fellow->place == place ? fellow : NULL;
}

#define for_each_other_fellow(each, company)                           \
	for (const struct fellow *(each) = (company)->fellows;         \
	     (each) < (company)->fellows + (company)->count; (each)++) \
		if ((each) != &(company)->fellows[(company)->own])

#endif
