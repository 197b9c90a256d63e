// SPDX-License-Identifier: MIT
#include "cli/show/screen.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/terminal.h"
#include "libemu/array.h"

#define ENTER "\033[?1049h\033[?25l" /* and hide the cursor */
#define LEAVE "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE_END "\033[K"
#define CLEAR_BELOW "\033[J"

static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
static struct sigaction before[EMU_LENGTH(handled)];
static volatile sig_atomic_t stale;

/* Without stdio, since a handler uses it. */
static void send_text(const char *text)
{
	for (ssize_t written = 0; *text && written >= 0; text += written > 0 ? written : 0)
		written = write(STDOUT_FILENO, text, strlen(text));
}

/* Lets the signal do what it would have. Only SIGTSTP comes back from that. */
static void give_way(int number)
{
	const struct sigaction usual = { .sa_handler = SIG_DFL };
	struct sigaction ours;
	sigset_t only;

	send_text(LEAVE);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &usual, &ours);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	sigaction(number, &ours, NULL);
	send_text(ENTER);
}

static void on_signal(int number)
{
	int cause = errno;

	if (number != SIGWINCH)
		give_way(number);
	stale = true;
	errno = cause;
}

void screen_enter(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < EMU_LENGTH(handled); i++)
		if (!sigaction(handled[i], NULL, &before[i]) && before[i].sa_handler != SIG_IGN)
			sigaction(handled[i], &action, NULL);
	send_text(ENTER);
}

void screen_leave(void)
{
	send_text(LEAVE);
	for (size_t i = 0; i < EMU_LENGTH(handled); i++)
		sigaction(handled[i], &before[i], NULL);
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* The last row and column stay empty, since writing there would scroll or wrap. */
static void put_fitted(FILE *out, const char *text, struct terminal_size size)
{
	int lines = count_lines(text);

	for (int row = 0; row < lines && row < size.rows - 1; row++) {
		size_t length = strcspn(text, "\n");
		char more[48];

		if (row && row == size.rows - 2 && row + 1 < lines)
			put_clipped(
				out, more,
				snprintf(more, sizeof(more), "  and %d more lines", lines - row),
				size.columns - 1);
		else
			put_clipped(out, text, length, size.columns - 1);
		fputs(CLEAR_LINE_END "\n", out);
		text += length + 1;
	}
}

/* All at once and over the last, so that it does not flicker. */
void screen_draw(const char *text)
{
	char *frame;
	size_t size;
	FILE *out = must(open_memstream(&frame, &size));

	stale = false;
	fputs(HOME, out);
	put_fitted(out, text, terminal_size(stdout));
	fputs(CLEAR_BELOW, out);
	send_text(close_text(out, &frame));
	free(frame);
}

bool screen_is_stale(void)
{
	return stale;
}
