/* SPDX-License-Identifier: BSD-3-Clause */
#include "default_mac.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* FNV-1a. The zero at the end keeps "ab", "c" apart from "a", "bc". */
static uint64_t
hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	while (*text++ != '\0');
	return hash;
}

/* Clones of one image share the first of these, and hosts that nobody has named the second. */
static uint64_t
hash_host(void)
{
	const int fd = open("/etc/machine-id", O_RDONLY | O_CLOEXEC);
	char id[33] = "", name[HOST_NAME_MAX + 1] = "";

	if (fd >= 0 && read(fd, id, sizeof(id) - 1) < 0)
		id[0] = '\0';
	if (fd >= 0)
		close(fd);
	gethostname(name, sizeof(name) - 1);
	return hash_text(hash_text(0xcbf29ce484222325, id), name);
}

void
vn_default_mac(uint8_t mac[6], const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;
	uint64_t hash;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	hash = hash_text(hash_host(), text);
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
	hash ^= hash >> 32;
	memcpy(mac, &hash, 6);
	mac[0] = (mac[0] & ~1) | 2; /* one host's, and locally administered */
}

/* Process 1 may be out of sight. The kernel shows that setting in its first namespace alone. */
static bool
is_hosts_own(const struct stat *namespace)
{
	struct stat first;

	if (stat("/proc/1/ns/net", &first) == 0)
		return first.st_ino == namespace->st_ino;
	return access("/proc/sys/net/core/netdev_max_backlog", F_OK) == 0;
}

void
vn_default_interface_mac(uint8_t mac[6], const char *name, const char *owner)
{
	struct stat own;

	/* Each namespace may have this name. The host's own may get another number at each boot. */
	if (owner || stat("/proc/thread-self/ns/net", &own) < 0 || is_hosts_own(&own))
		own.st_ino = 0;
	vn_default_mac(mac, "interface %s of %s in %ju", name, owner ?: "", (uintmax_t)own.st_ino);
}
