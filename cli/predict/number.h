/* SPDX-License-Identifier: MIT */
/* Numbers as spreadsheets write them, in any country's manner. */
#ifndef CLI_PREDICT_NUMBER_H
#define CLI_PREDICT_NUMBER_H

#include <stdbool.h>

#define NUMBER_MAX 64

/* @separator is that of the cells. A @count must be whole. */
bool parse_number(const char *cell, unsigned char separator, bool count, double *value);

#endif
