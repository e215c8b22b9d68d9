/* SPDX-License-Identifier: BSD-3-Clause */

/* The other end may be able to write in the directory, so nothing here follows or waits for it. */
#include "peer_mac.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/default_mac.h"
#include "util/text.h"

#define SUFFIX ".mac"
#define DEFAULT_LINE "default\n"

/* The root of the mount that holds a path, or would hold it. Returns its inode. */
static uint64_t
find_mount(const char *whole)
{
	char path[PATH_MAX];
	struct statx found;

	snprintf(path, sizeof(path), "%s", whole);
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		if (statx(AT_FDCWD, path, 0, STATX_INO, &found) == 0 &&
		    (found.stx_attributes & STATX_ATTR_MOUNT_ROOT))
			return found.stx_ino;
	return 0;
}

/* Containers that see one path differ in what is mounted there. */
static void
make_default(const struct vecring_config *config, bool master, uint8_t mac[6])
{
	char cwd[PATH_MAX] = "", path[PATH_MAX];
	const bool relative = config->dir[0] != '/' && getcwd(cwd, sizeof(cwd));

	snprintf(path, sizeof(path), "%s%s%s/%s", cwd, relative ? "/" : "", config->dir,
		 config->domain);
	vn_default_mac(mac, "%s of %s/%s in %ju", master ? "master" : "client", path, config->link,
		       (uintmax_t)find_mount(path));
}

int
vecring_peer_mac_publish(int directory, const struct vecring_config *config)
{
	char name[NAME_MAX], draft[NAME_MAX];
	uint8_t mac[6];
	bool written;
	int fd;

	snprintf(name, sizeof(name), "%s" SUFFIX, config->link);
	if (config->has_peer_mac)
		memcpy(mac, config->peer_mac, sizeof(mac));
	else
		make_default(config, false, mac);
	/* No link's name starts with a dot. Renaming shows a reader the old address or the new. */
	snprintf(draft, sizeof(draft), ".%s" SUFFIX, config->link);
	unlinkat(directory, draft, 0);
	fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	written = dprintf(fd, VN_MAC_FORMAT "\n%s", VN_MAC_BYTES(mac),
			  config->has_peer_mac ? "" : DEFAULT_LINE) > 0 &&
		  fchmod(fd, 0644) == 0;
	close(fd);
	return written ? renameat(directory, draft, directory, name) : -1;
}

enum vecring_peer_mac
vecring_peer_mac_read(const struct vecring_config *config, uint8_t mac[6])
{
	char path[PATH_MAX], text[32] = "";
	bool is_default;
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "%s/%s/%s" SUFFIX, config->dir, config->domain, config->link);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return VECRING_NO_PEER_MAC;
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	is_default = strstr(text, DEFAULT_LINE);
	text[strcspn(text, "\n")] = '\0';
	if (len <= 0 || !vecring_parse_unicast_mac(text, mac))
		return VECRING_NO_PEER_MAC;
	return is_default ? VECRING_DEFAULT_PEER_MAC : VECRING_GIVEN_PEER_MAC;
}

void
vecring_peer_mac_withdraw(int directory, const struct vecring_config *config)
{
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "%s" SUFFIX, config->link);
	if (vecring_peer_mac_read(config, (uint8_t[6]){0}) != VECRING_GIVEN_PEER_MAC)
		unlinkat(directory, name, 0);
}

void
vecring_choose_mac(const struct vecring_config *config, uint8_t mac[6])
{
	if (config->has_mac)
		memcpy(mac, config->mac, sizeof(config->mac));
	else if (config->master || !vecring_peer_mac_read(config, mac))
		make_default(config, config->master, mac);
}
