/* SPDX-License-Identifier: BSD-3-Clause */

/* vecnet-APP [EAL options --] options [operands] */
#ifndef VN_CMDLINE_H
#define VN_CMDLINE_H

#include "settings.h"

/* Read the file of --conf first, and then the command line over it. */
int vn_cmdline_read(struct vn_settings *settings, int argc, char **argv);

void vn_cmdline_help(const struct vn_schema *schema, FILE *stream);

#endif
