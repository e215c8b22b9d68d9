/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The address that a master gives its client, as text in DIR/DOMAIN/LINK.mac. It is a file and not
 * part of the handshake because an application reads its port's address before it starts the port.
 * Without peer-mac= it is a default, and a second line says so. Only the master can make that one
 * unique, since containers from one image may look alike from inside.
 */
#ifndef VECRING_PEER_MAC_H
#define VECRING_PEER_MAC_H

#include "config.h"

/* Write the file. Returns 0, or -1 with errno set. */
int vecring_peer_mac_publish(int directory, const struct vecring_config *config);

/* Remove it if it is only a default, so that a master that has ended leaves nothing behind. */
void vecring_peer_mac_withdraw(int directory, const struct vecring_config *config);

enum vecring_peer_mac {
	VECRING_NO_PEER_MAC,
	VECRING_DEFAULT_PEER_MAC,
	VECRING_GIVEN_PEER_MAC,
};

enum vecring_peer_mac vecring_peer_mac_read(const struct vecring_config *config, uint8_t mac[6]);

/* This end's address: its mac=, or its master's choice, or else its own default. */
void vecring_choose_mac(const struct vecring_config *config, uint8_t mac[6]);

#endif
