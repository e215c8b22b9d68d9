/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Where in the configuration file each setting came from. Settings that do not fit together are
 * found far from the reader, by code that names them as options. Such a message is followed by the
 * lines of the keys that it names.
 */
#ifndef VN_ORIGIN_H
#define VN_ORIGIN_H

#include "option.h"

void vn_origin_add_option(unsigned int line, const struct vn_option *option);
void vn_origin_add_port_key(unsigned int line, const char *key);

/* Name the port of the keys that have been added since the last call. */
void vn_origin_name_port(const char *device);

/* Before that: the line of the key that the message names first, or else the device's. */
unsigned int vn_origin_of_port_problem(const char *message);

void vn_origin_explain(const char *path, const char *message);

#endif
