/* SPDX-License-Identifier: BSD-3-Clause */
#include "socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

void
vn_socket_directory(char *path, size_t size)
{
	const char *chosen = getenv("VECNET_CONTROL_DIR"), *root = getenv("RUNTIME_DIRECTORY");

	if (!root && getuid() != 0)
		root = getenv("XDG_RUNTIME_DIR");
	if (chosen)
		snprintf(path, size, "%s", chosen);
	else if (root)
		snprintf(path, size, "%s/vecnet", root);
	else if (getuid() == 0)
		snprintf(path, size, VN_SOCKET_ROOT_DIRECTORY);
	else
		snprintf(path, size, "/tmp/vecnet-%u", getuid());
}

/* Takes over "fd". A long path is reached through a descriptor of its directory. */
static int
with_address(int fd, const char *path, int (*use)(int fd, const struct sockaddr_un *address))
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const size_t size = sizeof(address.sun_path);
	const char *name = strrchr(path, '/');
	int directory = -1, ret = fd;

	if ((size_t)snprintf(address.sun_path, size, "%s", path) >= size && name) {
		char parent[PATH_MAX];

		snprintf(parent, sizeof(parent), "%.*s", (int)(name - path), path);
		directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		snprintf(address.sun_path, size, "/proc/self/fd/%d%s", directory, name);
	}
	if (use(fd, &address) < 0) {
		ret = -errno;
		close(fd);
	}
	if (directory >= 0)
		close(directory);
	return ret;
}

static int
bind_to(int fd, const struct sockaddr_un *address)
{
	return bind(fd, (const struct sockaddr *)address, sizeof(*address));
}

static int
connect_to(int fd, const struct sockaddr_un *address)
{
	return connect(fd, (const struct sockaddr *)address, sizeof(*address));
}

int
vn_socket_bind(const char *path)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : with_address(fd, path, bind_to);
}

static void
set_timeout(int fd, int milliseconds)
{
	const struct timeval time = {milliseconds / 1000, milliseconds % 1000 * 1000L};

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof(time));
}

int
vn_socket_connect(const char *path, int timeout_ms)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	set_timeout(fd, timeout_ms);
	return with_address(fd, path, connect_to);
}

bool
vn_socket_send(int fd, const char *text, size_t len)
{
	for (size_t done = 0; done < len;) {
		const ssize_t sent = send(fd, text + done, len - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		done += sent > 0 ? sent : 0;
	}
	return true;
}
