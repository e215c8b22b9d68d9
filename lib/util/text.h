/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_TEXT_H
#define VN_TEXT_H

#include <ctype.h>
#include <string.h>

#define VN_MAC_FORMAT "%02x:%02x:%02x:%02x:%02x:%02x"
#define VN_MAC_BYTES(mac) (mac)[0], (mac)[1], (mac)[2], (mac)[3], (mac)[4], (mac)[5]

/*
 * Put '?' for each control character that is not in "kept", so that a user's text can neither drive
 * a terminal nor start a line. That includes the C1 controls, as UTF-8 has them.
 */
static inline void
vn_make_printable(char *text, const char *kept)
{
	for (unsigned char *at = (unsigned char *)text; *at != '\0'; at++) {
		if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
			at[0] = at[1] = '?';
		else if ((*at < ' ' || *at == 0x7f) && !strchr(kept, *at))
			*at = '?';
	}
}

/* A key may be written in any case, and with underscores or spaces for its dashes. */
static inline void
vn_normalise_key(char *key)
{
	for (; *key != '\0'; key++)
		*key = (char)(*key == '_' || *key == ' ' ? '-' : tolower((unsigned char)*key));
}

#endif
