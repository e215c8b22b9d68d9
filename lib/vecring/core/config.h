/* SPDX-License-Identifier: BSD-3-Clause */

/* A link's settings, and the text form that device arguments and port names share. */
#ifndef VECRING_CONFIG_H
#define VECRING_CONFIG_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "error.h"
#include "isa.h"

#define VECRING_PREFIX "vecring:"
#define VECRING_ARGUMENTS_MAX 2048
#define VECRING_NAME_MAX 63
#define VECRING_DEFAULT_DIR "/run/vecring"
#define VECRING_DEFAULT_LINES 32768

enum vecring_store {
	VECRING_STORE_AUTO,
	VECRING_STORE_STREAM,
	VECRING_STORE_CACHED,
	VECRING_STORE_COUNT,
};

extern const char *const vecring_store_names[VECRING_STORE_COUNT];

struct vecring_config {
	char dir[1024];
	char domain[VECRING_NAME_MAX + 1];
	char link[VECRING_NAME_MAX + 1];
	bool master;
	bool private_dir; /* closed to other users */
	bool has_mac, has_peer_mac;
	uint8_t mac[6], peer_mac[6];
	uint32_t lines;
	uint32_t max_peer_rings, max_peer_lines; /* the lines are those of all its rings */
	uint32_t speed;                          /* in Mbit/s, or 0 */
	enum vecring_isa isa;
	enum vecring_store store;
	/* Each of these is -1 unless given. */
	int node;
	uid_t owner;
	gid_t group;
	int mode;
};

/* Copy those settings that a running link can change: its caps on a peer, and peer-mac=. */
void vecring_config_copy_terms(struct vecring_config *to, const struct vecring_config *from);

/* Whether all the others are the same. */
bool vecring_config_same_link(const struct vecring_config *a, const struct vecring_config *b);

/* $VECRING_DIR, unless that is unset or empty. */
const char *vecring_default_dir(void);

/* Parse "domain=D,link=L[,key[=value]]...". Touches no file. Returns 0 or -EINVAL. */
int vecring_config_parse(struct vecring_config *config, const char *arguments,
			 struct vecring_error *error);

/* Set one of the keys. Returns NULL, or what its value should have been. */
const char *vecring_config_set(struct vecring_config *config, const char *key, const char *value);

/* Whether two keys, in lower case and with dashes, set the same thing. */
bool vecring_config_keys_match(const char *a, const char *b);

/* Turn "vecring:DOMAIN/LINK[,key[=value]]..." into the form above. Returns 0 or -EINVAL. */
int vecring_config_expand(char *arguments, size_t size, const char *name,
			  struct vecring_error *error);

/* true/false, yes/no, on/off or 1/0, in any case. */
bool vecring_parse_bool(const char *text, bool *result);

/* Six pairs of hexadecimal digits, with ':' or '-' between them. */
bool vecring_parse_mac(const char *text, uint8_t mac[6]);

/* The same, for an address that a host can have. */
bool vecring_parse_unicast_mac(const char *text, uint8_t mac[6]);

#endif
