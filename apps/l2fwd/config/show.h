/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef L2FWD_SHOW_H
#define L2FWD_SHOW_H

#include "model.h"

/* The running configuration, as a file that starts the same switch. */
void show_configuration(FILE *out, const struct vn_settings *settings,
			const struct vn_specs *configured);

/* Whether this entry of the main section is an option that only a restart can change. */
bool is_start_option(const struct vn_entry *entry);

#endif
