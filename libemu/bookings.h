/* SPDX-License-Identifier: MIT */
/* When a link is taken by operations whose times are dictated. */
#ifndef LIBEMU_BOOKINGS_H
#define LIBEMU_BOOKINGS_H

#include <stdint.h>

#define EMU_BOOKINGS 16

/* Starts zeroed. Sorted and disjoint. */
struct emu_bookings {
	struct emu_booking {
		int64_t start, end;
	} taken[EMU_BOOKINGS];
	int count;
};

/* Takes the first @length of free time from @start on. Returns how long that waits for others. */
int64_t emu_book(struct emu_bookings *bookings, int64_t start, int64_t length);

#endif
