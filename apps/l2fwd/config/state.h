/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * --state: one JSON object, which docs/operating.md describes. It is replaced whole and synced, so
 * a crash leaves the old one or the new.
 */
#ifndef L2FWD_STATE_H
#define L2FWD_STATE_H

#include <jansson.h>
#include <stdbool.h>

#define STATE_FORMAT 1

/*
 * Read the file if there is one. One that is damaged is an error only for --check. Otherwise it is
 * logged and left alone, and nothing can be saved until it has been moved away.
 */
int state_open(const char *path);

/* Whether there is a --state. */
bool state_is_wanted(void);

/* What to tell the user while a damaged file is in the way, or else NULL. */
const char *state_damage(void);

/* One of the object's members, or NULL. */
json_t *state_get(const char *key);

/* Replace the members that this object has, and take it. After an error nothing has changed. */
int state_save(json_t *members);

/* Before saving without something that the file holds: keep it as it is, under another name. */
void state_keep_copy(void);

#endif
