/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_SCRIPTS_H
#define VN_SCRIPTS_H

#include <string.h>
#include <unistd.h>

/* The directory to name in advice: the installed one, if this program is installed. */
static inline const char *
vn_scripts(void)
{
	char start[sizeof(VECNET_BIN_DIR "/")] = "";

	if (readlink("/proc/self/exe", start, sizeof(start) - 1) > 0 &&
	    strcmp(start, VECNET_BIN_DIR "/") == 0)
		return VECNET_DATA_DIR "/scripts";
	return "scripts";
}

#endif
