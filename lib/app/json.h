/* SPDX-License-Identifier: BSD-3-Clause */

/* The object that --json writes. Scripts rely on its keys: add to them, and change none. */
#ifndef VN_JSON_H
#define VN_JSON_H

#include "runtime.h"

/* Any bytes, as a string. */
struct json_t *vn_json_text(const char *bytes);

/* Empty if it has none. */
struct json_t *vn_json_label(const struct vn_port *port);

struct json_t *vn_json_port(const struct vn_port *port);

/* "describe" makes each port's object in place of vn_json_port(), unless it is NULL. */
struct json_t *vn_json_report(const struct vn_runtime *rt,
			      struct json_t *(*describe)(const struct vn_runtime *rt,
							 const struct vn_port *port));
int vn_json_write(struct vn_runtime *rt);

#endif
