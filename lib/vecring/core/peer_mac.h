/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A master's peer-mac=, as text in DIR/DOMAIN/LINK.mac. It is a file and not part of the handshake
 * because an application reads its port's address before it starts the port.
 */
#ifndef VECRING_PEER_MAC_H
#define VECRING_PEER_MAC_H

#include "config.h"

/* Write the file, or without peer-mac= remove an earlier one. Returns 0, or -1 with errno set. */
int vecring_peer_mac_publish(int directory, const struct vecring_config *config);

/* Returns false unless the file is there and holds a unicast address. */
bool vecring_peer_mac_read(const struct vecring_config *config, uint8_t mac[6]);

#endif
