/* SPDX-License-Identifier: BSD-3-Clause */
#include "replace.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static int
write_draft(const char *path, const char *text, mode_t mode)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int ret = 0;

	if (fd < 0)
		return -errno;
	if (dprintf(fd, "%s", text) < 0 || fsync(fd) < 0)
		ret = -errno;
	close(fd);
	return ret;
}

int
vn_replace_file(const char *path, const char *suffix, const char *text, mode_t mode)
{
	char draft[PATH_MAX];
	int ret, directory;

	if (snprintf(draft, sizeof(draft), "%s.%s", path, suffix) >= (int)sizeof(draft))
		return -ENAMETOOLONG;
	unlink(draft);
	ret = write_draft(draft, text, mode);
	if (ret == 0 && rename(draft, path) < 0)
		ret = -errno;
	if (ret < 0) {
		unlink(draft);
		return ret;
	}
	/* So that the new name outlasts a loss of power too. */
	directory = open(dirname(draft), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory >= 0) {
		fsync(directory);
		close(directory);
	}
	return 0;
}
