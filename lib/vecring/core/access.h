/* SPDX-License-Identifier: BSD-3-Clause */

/* Who may use a master's socket: its owner=, group= and mode=. */
#ifndef VECRING_ACCESS_H
#define VECRING_ACCESS_H

#include "config.h"

/* Apply them to a socket and its open directory. Returns 0, or -1 with errno set. */
int vecring_access_set(int directory, const char *name, const struct vecring_config *config);

/* The same for the socket alone. */
int vecring_access_set_socket(int directory, const char *name, const struct vecring_config *config);

#endif
