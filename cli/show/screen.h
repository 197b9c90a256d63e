/* SPDX-License-Identifier: MIT */
/* The terminal's second screen, on standard output. A signal that ends or stops us leaves it too.
 */
#ifndef CLI_SHOW_SCREEN_H
#define CLI_SHOW_SCREEN_H

#include <stdbool.h>

void screen_enter(void);
void screen_leave(void);

/* As much of the lines in @text as fits the window. */
void screen_draw(const char *text);
/* Whether the window has been resized or restored since then. That also cuts a sleep short. */
bool screen_is_stale(void);

#endif
