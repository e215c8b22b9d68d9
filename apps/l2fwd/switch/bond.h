/* SPDX-License-Identifier: BSD-3-Clause */

/* Bonds in the switch. The table and the VLANs know only the bond, and its members do the I/O. */
#ifndef L2FWD_BOND_H
#define L2FWD_BOND_H

#include "ports/bond/bond.h"
#include "state.h"

/* For a worker: move the frames of a bond's buffer to those of its members. */
void bond_spread(struct switch_task *self, const struct output *output, struct vn_tx_buffer *buffer,
		 bool in_place);

/* Announce the addresses that the switch reaches by its other ports. */
void bond_announce(const struct vswitch *sw, struct vn_bond *bond);

#endif
