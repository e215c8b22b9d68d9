/* SPDX-License-Identifier: BSD-3-Clause */

/* The names that a new kernel interface may have. */
#ifndef VN_INTERFACE_NAME_H
#define VN_INTERFACE_NAME_H

#include <net/if.h>
#include <stdbool.h>
#include <string.h>

/* A format. */
#define VN_INTERFACE_NAME_ADVICE "use 1 to 15 ASCII characters, with no space, '/', ':' or '%%'"

/* The kernel would take "%d" as a pattern, and ifconfig takes ":" as an alias. */
static inline bool
vn_is_interface_name(const char *name)
{
	bool valid = name[0] != '\0' && strlen(name) < IF_NAMESIZE && strcmp(name, ".") != 0 &&
		     strcmp(name, "..") != 0;

	for (; valid && *name != '\0'; name++)
		valid = *name > ' ' && *name < 127 && !strchr("/:%", *name);
	return valid;
}

#endif
