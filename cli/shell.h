/* SPDX-License-Identifier: MIT */
/* Text as one word for a shell. */
#ifndef CLI_SHELL_H
#define CLI_SHELL_H

#include <stdio.h>

/* For any POSIX shell. */
void put_quoted(FILE *out, const char *text);

/* Quoted only if need be, and on one line, for which a line break needs the $'' of bash. */
void put_shell_word(FILE *out, const char *text);

#endif
