/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VECRING_ERROR_H
#define VECRING_ERROR_H

#include <stdio.h>

/* A sentence for the user, to go with a negative errno. */
struct vecring_error {
	char text[512];
	int argument; /* only vecring_config_parse() sets it: the one at fault, from 0, or -1 */
};

/* Fill in the sentence and yield -code. The code must not be errno itself, which printf may set. */
#define vecring_fail(error, code, ...)                                                             \
	(snprintf((error)->text, sizeof((error)->text), __VA_ARGS__), -(code))

#endif
