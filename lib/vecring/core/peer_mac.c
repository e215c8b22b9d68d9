/* SPDX-License-Identifier: BSD-3-Clause */

/* The other end may be able to write in the directory, so nothing here follows or waits for it. */
#include "peer_mac.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define SUFFIX ".mac"

int
vecring_peer_mac_publish(int directory, const struct vecring_config *config)
{
	char name[NAME_MAX], draft[NAME_MAX];
	bool written;
	int fd;

	snprintf(name, sizeof(name), "%s" SUFFIX, config->link);
	if (!config->has_peer_mac) {
		unlinkat(directory, name, 0);
		return 0;
	}
	/* No link's name starts with a dot. Renaming shows a reader the old address or the new. */
	snprintf(draft, sizeof(draft), ".%s" SUFFIX, config->link);
	unlinkat(directory, draft, 0);
	fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	written = dprintf(fd, VN_MAC_FORMAT "\n", VN_MAC_BYTES(config->peer_mac)) > 0 &&
		  fchmod(fd, 0644) == 0;
	close(fd);
	return written ? renameat(directory, draft, directory, name) : -1;
}

bool
vecring_peer_mac_read(const struct vecring_config *config, uint8_t mac[6])
{
	char path[PATH_MAX], text[32] = "";
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "%s/%s/%s" SUFFIX, config->dir, config->domain, config->link);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return false;
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[strcspn(text, "\n")] = '\0';
	return len > 0 && vecring_parse_unicast_mac(text, mac);
}
