/* SPDX-License-Identifier: BSD-3-Clause */
#include "output.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "error.h"

/* A file by its inode, or one to be made by its directory's inode and its name. */
struct claim {
	const char *option;
	dev_t device;
	ino_t inode;
	char name[NAME_MAX + 1];
	bool writes;
};

static struct claim *claims;
static unsigned int claim_count;
static int real_stdout = -1;
static const char *stdout_option;
static bool has_used_a_pipe;

void
vn_output_init(void)
{
	real_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	/* A closed standard descriptor would be handed out again, and our log written into it. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool
vn_output_restore(void)
{
	return !has_used_a_pipe && (real_stdout < 0 || dup2(real_stdout, STDOUT_FILENO) >= 0);
}

static int
claim(const char *option, const char *path, const struct stat *file, const char *name, bool writes)
{
	if (S_ISCHR(file->st_mode))
		return 0;
	for (unsigned int i = 0; i < claim_count; i++)
		if (claims[i].device == file->st_dev && claims[i].inode == file->st_ino &&
		    strcmp(claims[i].name, name) == 0 && (writes || claims[i].writes))
			return vn_bad_input("%s and %s both name '%s': give each its own file",
					    claims[i].option, option, path);
	struct claim *more = reallocarray(claims, claim_count + 1, sizeof(*claims));

	if (!more)
		return vn_no_memory();
	claims = more;
	claims[claim_count] = (struct claim){option, file->st_dev, file->st_ino, "", writes};
	snprintf(claims[claim_count++].name, NAME_MAX + 1, "%s", name);
	return 0;
}

int
vn_output_protect(const char *option, const char *path)
{
	struct stat file;

	if (stat(path, &file) < 0)
		return 0;
	has_used_a_pipe |= !S_ISREG(file.st_mode) || strcmp(path, "/dev/stdin") == 0;
	return claim(option, path, &file, "", false);
}

static bool
is_stdout(const char *path)
{
	/* Descriptor 1 is no longer the real one, so its other names need the same care. */
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
	       strcmp(path, "/dev/fd/1") == 0 || strcmp(path, "/proc/self/fd/1") == 0;
}

static bool
is_stderr(const char *path)
{
	return strcmp(path, "/dev/stderr") == 0 || strcmp(path, "/dev/fd/2") == 0;
}

bool
vn_output_is_inherited(const char *path)
{
	return is_stdout(path) || is_stderr(path);
}

bool
vn_output_is_claimed(const char *path, const char *option)
{
	struct stat file;

	if (stat(path, &file) < 0)
		return false;
	for (unsigned int i = 0; i < claim_count; i++) {
		if (claims[i].device != file.st_dev || claims[i].inode != file.st_ino ||
		    strcmp(claims[i].option, option) == 0)
			continue;
		vn_log("%s has come to '%s', which is the file of %s: give it another name", option,
		       path, claims[i].option);
		return true;
	}
	return false;
}

static int
check_new_file(const char *option, const char *path)
{
	const char *slash = strrchr(path, '/'), *directory;
	char copy[PATH_MAX];
	struct stat file;

	snprintf(copy, sizeof(copy), "%s", path);
	directory = dirname(copy);
	if (slash && slash[1] == '\0')
		return vn_bad_input("%s '%s': name a file, not a directory", option, path);
	if (access(directory, W_OK | X_OK) < 0 || stat(directory, &file) < 0)
		return vn_bad_input("%s '%s': cannot create a file in %s: %m; "
				    "name a directory that exists and is writable",
				    option, path, directory);
	return claim(option, path, &file, slash ? slash + 1 : path, true);
}

int
vn_output_reserve(const char *option, const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 ? claim(option, path, &file, "", true)
				      : check_new_file(option, path);
}

int
vn_output_check(struct vn_output *output, const char *option, const char *path)
{
	struct stat file;

	*output = (struct vn_output){.path = path, .fd = -1};
	if (is_stdout(path)) {
		if (stdout_option)
			return vn_bad_input("%s and %s both write to stdout: give one a file",
					    stdout_option, option);
		stdout_option = option;
		if (real_stdout < 0)
			return vn_bad_input("%s '%s': stdout is closed; name a file", option, path);
		output->fd = real_stdout;
	} else if (is_stderr(path)) {
		output->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	} else {
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	}
	if (output->fd < 0 && errno == ENOENT)
		return check_new_file(option, path);
	if (output->fd < 0 || fstat(output->fd, &file) < 0)
		return vn_bad_input("%s '%s': %m; name a file that can be written", option, path);
	has_used_a_pipe |= S_ISFIFO(file.st_mode) && !vn_output_is_inherited(path);
	return claim(option, path, &file, "", true);
}

int
vn_output_open(struct vn_output *output)
{
	/* The shell has settled whether its own files are emptied. EINVAL is a pipe or a device. */
	if (output->fd >= 0 && (vn_output_is_inherited(output->path) ||
				ftruncate(output->fd, 0) == 0 || errno == EINVAL))
		return 0;
	if (output->fd < 0) {
		output->fd = open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (output->fd >= 0)
			return 0;
	}
	return vn_failure("cannot write %s: %m", output->path);
}

size_t
vn_output_write(const struct vn_output *output, const void *data, size_t len)
{
	size_t done = 0;

	while (done < len) {
		ssize_t written = write(output->fd, (const char *)data + done, len - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN) /* an inherited stdout may be non-blocking */
			poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			break;
	}
	return done;
}

int
vn_output_close(struct vn_output *output)
{
	int fd = output->fd;

	output->fd = -1;
	/* Network file systems report a full disk only here. */
	return close(fd) == 0 ? 0 : vn_failure("cannot write %s: %m", output->path);
}
