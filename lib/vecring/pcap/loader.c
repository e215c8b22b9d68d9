/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program that loads libpcap by dlopen(), as scapy does, looks its functions up there and would
 * miss ours. So it is given this library, in which dlsym() finds ours and then libpcap's.
 */
#include <string.h>

#include "handle.h"

#define LIBPCAP "libpcap.so"

static __attribute__((noinline)) const char *
substitute(const char *file)
{
	Dl_info self;

	if (file && strncmp(basename(file), LIBPCAP, strlen(LIBPCAP)) == 0 &&
	    dladdr(handle_find, &self))
		return self.dli_fname;
	return file;
}

/* This must end in a jump, not a call: dlopen() searches the RUNPATH of whoever called it. */
__attribute__((visibility("default"))) void *
dlopen(const char *file, int mode)
{
	return REAL(dlopen)(substitute(file), mode);
}
