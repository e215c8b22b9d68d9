/* SPDX-License-Identifier: BSD-3-Clause */

/* The switch's two lists of ports, which model.h describes, and keeping the state true to them. */
#ifndef L2FWD_RUNNING_H
#define L2FWD_RUNNING_H

#include <jansson.h>

#include "model.h"

extern struct vn_specs configured_ports;

/* The start, at the steps "validate", "plan", "open" and "finish" of a struct vn_app. */
int running_read_state(struct vn_runtime *rt, const struct options *options);
int running_plan(struct vn_runtime *rt, const struct options *options);
int running_open(const struct options *options);
void running_finish(void);

/* Save the wanted ports as changes to "configured", and make them run. See struct vn_change. */
int running_change(struct vn_runtime *rt, const struct vn_specs *wanted,
		   const struct vn_specs *configured, json_t *outcome);

/*
 * Log the file's lines that an error is about, free the specs that are no port's, and return it.
 * A command gives no settings, since it is at fault itself unless the error names a port's key.
 */
int running_refuse(int error, const struct vn_settings *settings, struct vn_specs *specs);

#endif
