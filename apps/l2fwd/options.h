/* SPDX-License-Identifier: BSD-3-Clause */

/* What vecnet-l2fwd is told. */
#ifndef L2FWD_OPTIONS_H
#define L2FWD_OPTIONS_H

#include "app/runtime.h"
#include "port_keys.h"
#include "portmap.h"
#include "punt.h"

#define UNSET UINT64_MAX

enum {
	MODE_PAIR = 1,
	MODE_SWITCH,
};

enum {
	RESTORE_NOW = 1,
	RESTORE_LATER,
};

enum mac_updating {
	MAC_UPDATING_DEFAULT,
	MAC_UPDATING_ON,
	MAC_UPDATING_OFF,
};

struct options {
	uint64_t mode;
	enum mac_updating mac_updating;
	bool promiscuous;
	uint64_t ports_per_lcore;
	uint64_t push_back; /* or UNSET */
	struct portmap portmap;
	struct punt_options punt;
	struct vn_sections port_options;
	struct vn_section *mirror; /* or NULL; checking turns it into the next */
	struct vn_port_spec *mirror_spec;
	struct vn_filter *mirror_filter;
	uint64_t mirror_direction;
	uint64_t ageing, fdb_size, spare_devices;
	char *state; /* or NULL */
	uint64_t restore;
	uint64_t mbuf_burst; /* of a switch */
};

extern const struct vn_option option_table[];

void options_init(struct options *options);

/* Check that they fit together, and fill in the defaults that depend on the mode. */
int options_check(struct options *options, struct vn_settings *settings);

/* For options that were read only to be compared. */
void options_free(struct options *options);

#endif
