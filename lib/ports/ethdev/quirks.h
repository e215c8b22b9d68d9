/* SPDX-License-Identifier: BSD-3-Clause */

/* What the program must know of some ethdev types before it has a port of theirs. */
#ifndef VN_QUIRKS_H
#define VN_QUIRKS_H

#include <stdbool.h>
#include <stdint.h>

/* bonding.c: whether a device of this name and these arguments will take the ethdev as a member. */
bool vn_bonding_has_member(const char *name, const char *arguments, uint16_t id);

/* pci.c: where sysfs lists PCI devices. DPDK lets SYSFS_PCI_DEVICES name another place. */
const char *vn_pci_directory(void);

/* Raise the error for a device that DPDK could not take, with advice that suits its driver. */
int vn_pci_refuse(const char *device);

/* pcap.c: note the files in a device's arguments, so that no output can be the same one. */
int vn_pcap_claim_files(const char *arguments);

#endif
