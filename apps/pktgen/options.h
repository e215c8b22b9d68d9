/* SPDX-License-Identifier: BSD-3-Clause */

/* What vecnet-pktgen is told. 0 or NULL means not given. */
#ifndef PKTGEN_OPTIONS_H
#define PKTGEN_OPTIONS_H

#include "neighbour/neighbour.h"
#include "replay/replay.h"
#include "rfc2544/settings.h"

struct options {
	struct traffic_options traffic; /* first, as its defaults are in it */
	uint64_t count;                 /* for each sending port, or NO_COUNT */
	uint64_t duration; /* taken from the runtime, so that receiving can outlast it */
	uint64_t link_wait, linger;
	bool rx_only, measure;
	struct gateways gateways;
	struct limits limits;
	char *dut, *junit_path;
	struct replay_options replay;
	struct rfc2544_settings rfc2544;
};

extern const struct vn_option option_table[];
extern const struct vn_section_kind stream_section;

void options_init(struct options *options);

/* Check that they fit together, and fill in the defaults. */
int options_validate(struct options *options, struct vn_settings *settings);

#endif
