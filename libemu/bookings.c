// SPDX-License-Identifier: MIT
#include "libemu/bookings.h"

#include "libemu/core/platform.h"

/* One that needs the link for this small a part of its wait shares it instead. */
#define PASSING_PART 16

int64_t emu_book(struct emu_bookings *bookings, int64_t start, int64_t length)
{
	struct emu_booking *taken = bookings->taken, booking = { start, start + length };
	int first = 0, end;
	int64_t wait = 0;

	if (bookings->count == EMU_BOOKINGS)
		memmove(taken, taken + 1, --bookings->count * sizeof(*taken));
	while (first < bookings->count && taken[first].end <= start)
		first++;
	for (end = first; end < bookings->count && taken[end].start < start + length + wait;
	     end++) {
		wait += taken[end].end - emu_max(taken[end].start, start);
		booking.start = emu_min(booking.start, taken[end].start);
	}
	booking.end += wait;
	memmove(taken + first + 1, taken + end, (bookings->count - end) * sizeof(*taken));
	taken[first] = booking;
	bookings->count += 1 - (end - first);
	return length < wait / PASSING_PART ? length : wait;
}
