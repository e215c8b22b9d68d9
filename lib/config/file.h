/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The configuration file. A key is a long option's name, or "eal". Each [port] section is one -i:
 * its "device" key names the port, and its other keys are device arguments.
 */
#ifndef VN_CONFIG_FILE_H
#define VN_CONFIG_FILE_H

#include "settings.h"

/* The path must last as long as the settings. */
int vn_config_file_read(struct vn_settings *settings, const char *path);

#endif
