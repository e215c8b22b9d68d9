/* SPDX-License-Identifier: BSD-3-Clause */
#include "endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "access.h"
#include "descriptors.h"
#include "peer_mac.h"

#define DIRECTORY_MODE 0755
#define SUFFIX ".sock"
#define PATH_SIZE (sizeof(struct vecring_config) + sizeof("//" SUFFIX))

struct paths {
	char directory[PATH_SIZE];
	char socket[PATH_SIZE];
	const char *name; /* the socket's last component */
};

static void
make_paths(struct paths *paths, const struct vecring_config *config)
{
	snprintf(paths->directory, PATH_SIZE, "%s/%s", config->dir, config->domain);
	snprintf(paths->socket, PATH_SIZE, "%s/%s" SUFFIX, paths->directory, config->link);
	paths->name = strrchr(paths->socket, '/') + 1;
}

/* Name the path and the owner of what is there, or of the nearest directory that can be seen. */
static int
fail_at(struct vecring_error *error, int code, const char *path, const char *problem,
	const char *fix)
{
	struct passwd entry, *user = NULL;
	char nearest[PATH_SIZE], buffer[4096];
	struct stat file;

	snprintf(nearest, sizeof(nearest), "%s", path);
	while (lstat(nearest, &file) < 0) {
		char *slash = strrchr(nearest, '/');

		if (!slash || slash == nearest)
			return vecring_fail(error, code, "%s: %s; %s", path, problem, fix);
		*slash = '\0';
	}
	getpwuid_r(file.st_uid, &entry, buffer, sizeof(buffer), &user);
	return vecring_fail(error, code, "%s: %s (%s belongs to %s, uid %u, gid %u, mode %04o); %s",
			    path, problem, strcmp(path, nearest) == 0 ? "it" : nearest,
			    user ? user->pw_name : "a user with no name", file.st_uid, file.st_gid,
			    file.st_mode & 07777, fix);
}

static int
fail_to_create(struct vecring_error *error, int code, const char *path)
{
	return fail_at(error, code, path, strerror(code),
		       "set VECRING_DIR or dir= to a directory that this user can write");
}

static struct sockaddr_un
make_address(const struct paths *paths, int directory)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const size_t size = sizeof(address.sun_path);

	/* An address holds 107 bytes. A longer path is reached through its open directory. */
	if ((size_t)snprintf(address.sun_path, size, "%s", paths->socket) >= size)
		snprintf(address.sun_path, size, "/proc/self/fd/%d/%s", directory, paths->name);
	return address;
}

static int
new_socket(int type)
{
	return vecring_fd_track(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static int
connect_to(const struct sockaddr_un *address, int type)
{
	int fd = new_socket(type);

	if (fd < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0) {
		int ret = -errno;

		vecring_fd_close(fd);
		return ret;
	}
	return fd;
}

int
vecring_connect(const struct vecring_config *config, struct vecring_error *error)
{
	struct paths paths;

	make_paths(&paths, config);

	int directory = open(paths.directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = -errno;

	if (directory >= 0) {
		struct sockaddr_un address = make_address(&paths, directory);

		fd = connect_to(&address, SOCK_SEQPACKET);
		close(directory);
	}
	if (fd == -ENOENT || fd == -ECONNREFUSED || fd == -EAGAIN)
		return vecring_fail(error, EAGAIN, "waiting for a master at %s", paths.socket);
	if (fd < 0)
		return fail_at(
			error, -fd, paths.socket, strerror(-fd),
			fd == -EACCES
				? "give the master an owner=, group= or mode= that admits this user"
				: "check dir= and VECRING_DIR");
	return fd;
}

bool
vecring_socket_is_forbidden(const struct vecring_config *config)
{
	struct paths paths;

	make_paths(&paths, config);
	return eaccess(paths.socket, W_OK) < 0 && errno == EACCES;
}

/* Like mkdir -p. */
static int
make_directories(char *path)
{
	for (char *end = path; *end != '\0';) {
		end = strchrnul(end + 1, '/');

		char saved = *end;

		*end = '\0';
		/* The umask must not shut a peer out of a directory above its own. */
		int ret = mkdir(path, DIRECTORY_MODE) == 0 ? chmod(path, DIRECTORY_MODE) : -1;

		*end = saved;
		if (ret < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

/* Other users may share DIR, and must not be able to point a master at another directory. */
static int
open_domain(const char *path)
{
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
	struct stat link;

	if (fd >= 0 || lstat(path, &link) < 0 || !S_ISLNK(link.st_mode))
		return fd;
	errno = EACCES;
	if (link.st_uid != 0 && link.st_uid != geteuid())
		return -1;
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Close dir= to other users before anything is in it. Only a mount then leads to a domain. */
static int
make_private(const struct vecring_config *config, struct vecring_error *error)
{
	char path[sizeof(config->dir)];
	struct stat status;
	int fd, ret = 0;

	if (strcmp(config->dir, vecring_default_dir()) == 0)
		return vecring_fail(
			error, EINVAL,
			"private would shut every other link's peer out of %s: give this one a dir= of its own",
			config->dir);
	memcpy(path, config->dir, sizeof(path));
	fd = make_directories(path) == 0 ? open_domain(path) : -1;
	if (fd < 0)
		return fail_to_create(error, errno, path);
	if (fstat(fd, &status) < 0 || status.st_uid != geteuid() || (status.st_mode & S_ISVTX) ||
	    fchmod(fd, S_IRWXU) < 0)
		ret = fail_at(error, EPERM, path, "cannot make it private",
			      "give dir= a directory that is this user's alone");
	close(fd);
	return ret;
}

/*
 * Keep two masters that start together from each taking the other's socket for a dead one. A peer
 * can hold this lock too, so the wait is bounded.
 */
static void
lock_directory(int directory)
{
	for (int tries = 0; tries < 200 && flock(directory, LOCK_EX | LOCK_NB) < 0; tries++)
		usleep(1000);
}

static int
remove_dead_socket(const struct paths *paths, int directory, const struct sockaddr_un *address,
		   struct vecring_error *error)
{
	struct stat file;

	if (fstatat(directory, paths->name, &file, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return fail_at(error, EEXIST, paths->socket, "this is not a socket",
			       "move it away, or use another link name");

	/* A live socket fails this by its type, so whoever has it can send us nothing. */
	int probe = connect_to(address, SOCK_DGRAM);

	if (probe >= 0)
		vecring_fd_close(probe);
	if (probe != -ECONNREFUSED)
		return fail_at(error, EADDRINUSE, paths->socket,
			       probe == -EACCES ? "another user's master may be listening"
						: "another master is listening",
			       "stop it, use another link name, or drop 'master' to be its client");
	if (unlinkat(directory, paths->name, 0) < 0)
		return fail_to_create(error, errno, paths->socket);
	return 0;
}

static int
claim(struct vecring_listener *listener, const struct paths *paths,
      const struct vecring_config *config, struct vecring_error *error)
{
	struct sockaddr_un address = make_address(paths, listener->directory);
	int ret = remove_dead_socket(paths, listener->directory, &address, error);
	struct stat file;

	if (ret < 0)
		return ret;
	listener->fd = new_socket(SOCK_SEQPACKET);
	if (listener->fd < 0 ||
	    bind(listener->fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    fstatat(listener->directory, paths->name, &file, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_to_create(error, errno, paths->socket);
	listener->inode = file.st_ino;

	/* Nobody can connect before listen(), so the permissions have no gap. */
	if (vecring_access_set(listener->directory, paths->name, config) < 0)
		return fail_at(error, EPERM, paths->directory, "cannot set owner=, group= or mode=",
			       "use a directory of this user's, run as root, or leave them out");
	if (vecring_peer_mac_publish(listener->directory, config) < 0 && config->has_peer_mac)
		return fail_at(error, EIO, paths->directory, "cannot write the file for peer-mac=",
			       "make room there, and move away any directory named LINK.mac");
	if (listen(listener->fd, 8) < 0)
		return fail_to_create(error, errno, paths->socket);
	return 0;
}

int
vecring_listener_open(struct vecring_listener *listener, const struct vecring_config *config,
		      struct vecring_error *error)
{
	struct paths paths;
	int ret;

	make_paths(&paths, config);
	*listener = VECRING_NO_LISTENER;
	ret = config->private_dir ? make_private(config, error) : 0;
	if (ret < 0)
		return ret;
	if (make_directories(paths.directory) == 0)
		listener->directory = vecring_fd_track(open_domain(paths.directory));
	if (listener->directory < 0)
		return fail_to_create(error, errno, paths.directory);

	lock_directory(listener->directory);
	ret = claim(listener, &paths, config, error);
	flock(listener->directory, LOCK_UN);
	if (ret < 0)
		vecring_listener_close(listener, config);
	return ret;
}

bool
vecring_listener_is_gone(const struct vecring_listener *listener,
			 const struct vecring_config *config)
{
	struct paths paths;
	struct stat file;

	make_paths(&paths, config);
	/* A program that has given up root may be unable to look. */
	if (lstat(paths.socket, &file) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return file.st_ino != listener->inode;
}

bool
vecring_listener_same_directory(const struct vecring_listener *a, const struct vecring_listener *b)
{
	struct stat first, second;

	return fstat(a->directory, &first) == 0 && fstat(b->directory, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void
vecring_listener_unlink(const struct vecring_listener *listener,
			const struct vecring_config *config)
{
	struct paths paths;
	struct stat file;

	make_paths(&paths, config);
	if (listener->fd >= 0 &&
	    fstatat(listener->directory, paths.name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
	    file.st_ino == listener->inode) {
		vecring_peer_mac_withdraw(listener->directory, config);
		unlinkat(listener->directory, paths.name, 0);
	}
}

void
vecring_listener_close(struct vecring_listener *listener, const struct vecring_config *config)
{
	vecring_listener_unlink(listener, config);
	vecring_fd_close(listener->directory);
	vecring_fd_discard(listener->fd);
	*listener = VECRING_NO_LISTENER;
}

void
vecring_each_master(void (*visit)(const char *name, void *context), void *context)
{
	const char *directory = vecring_default_dir();
	char pattern[PATH_SIZE];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*/*" SUFFIX, directory);
	if (strpbrk(directory, "*?[") || glob(pattern, GLOB_NOESCAPE, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		*strrchr(found.gl_pathv[i], '.') = '\0';
		visit(found.gl_pathv[i] + strlen(directory) + 1, context);
	}
	globfree(&found);
}
