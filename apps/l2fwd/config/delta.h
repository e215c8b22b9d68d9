/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What commands have changed, as JSON: for each such port by its identity, what the configuration
 * said and what is so now. null stands for a port or a key that is not there.
 *
 *   "vecring:db/eth0":  {"was": null, "now": "vecring:db/eth0,master,vlan=20"}
 *   "vecring:web/eth0": {"keys": {"vlan": {"was": "10", "now": "30"}}}
 *
 * A change stands for as long as the configuration says what it said then. Once that has been
 * edited, the edit is the later of the two, and wins.
 */
#ifndef L2FWD_DELTA_H
#define L2FWD_DELTA_H

#include <jansson.h>

#include "model.h"

json_t *delta_make(const struct vn_specs *configured, const struct vn_specs *running);

/* Whether it has the form above. */
bool delta_is_valid(json_t *delta);

/* Remove the changes that the configuration has overruled, and add a sentence on each to "notes".
 */
void delta_prune(json_t *delta, const struct vn_specs *configured, json_t *notes);

/*
 * Make the wanted ports, and check them. Free them in any case. After an error, "*culprit" is the
 * identity of a change that may have caused it, if there is one.
 */
int delta_apply(json_t *delta, const struct vn_specs *configured, const struct vn_schema *schema,
		struct vn_specs *wanted, const char **culprit);

/* After such an error: remove the key that it was about, or else the culprit's whole change. */
void delta_leave_out(json_t *delta, const char *culprit);

/* A port's identity, as a key of JSON. It lasts until the next call. */
const char *delta_key(const char *identity);

#endif
