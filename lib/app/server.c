/* SPDX-License-Identifier: BSD-3-Clause */
#include "server.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/socket.h"
#include "server_clients.h"

#define PROBE_MS 100

static struct {
	pthread_t thread;
	int fd;
	bool running;
	char path[PATH_MAX];
} server;

static void *
run(void *context)
{
	vn_serve_clients(context, server.fd);
	return NULL;
}

/* Others must be able to reach the socket, and must not be able to replace it. */
static int
make_directory(const char *path)
{
	struct stat found;

	if (mkdir(path, 0755) == 0)
		chmod(path, 0755);
	else if (errno != EEXIST)
		return -errno;
	if (stat(path, &found) < 0)
		return -errno;
	return found.st_uid == geteuid() || found.st_uid == 0 ? 0 : -EPERM;
}

static int
bind_or_reclaim(const char *path)
{
	int fd = vn_socket_bind(path), probe;
	struct stat found;

	if (fd != -EADDRINUSE || lstat(path, &found) < 0 || !S_ISSOCK(found.st_mode))
		return fd;
	probe = vn_socket_connect(path, PROBE_MS);
	if (probe >= 0)
		close(probe);
	return probe == -ECONNREFUSED && unlink(path) == 0 ? vn_socket_bind(path) : fd;
}

static int
listen_in(const char *directory, struct vn_runtime *rt)
{
	int ret = make_directory(directory);

	if (ret < 0)
		return ret;
	snprintf(server.path, sizeof(server.path), "%s/%s" VN_SOCKET_SUFFIX, directory,
		 rt->instance.name);
	server.fd = bind_or_reclaim(server.path);
	/* The EAL lets programs that share no memory have one prefix. */
	if (server.fd == -EADDRINUSE && !rt->settings.instance) {
		snprintf(server.path, sizeof(server.path), "%s/%s-%d" VN_SOCKET_SUFFIX, directory,
			 rt->instance.name, getpid());
		server.fd = bind_or_reclaim(server.path);
	}
	if (server.fd < 0)
		return server.fd;
	/* Nobody can connect before listen(), whatever the umask has left. */
	if (chmod(server.path, 0660) == 0 &&
	    chown(server.path, -1, rt->settings.control_group) == 0 &&
	    listen(server.fd, SOMAXCONN) == 0)
		return 0;
	ret = -errno;
	unlink(server.path);
	close(server.fd);
	return ret;
}

int
vn_server_start(struct vn_runtime *rt)
{
	char directory[PATH_MAX];
	int ret;

	vn_socket_directory(directory, sizeof(directory));
	ret = listen_in(directory, rt);
	if (ret < 0 && rt->settings.control_group != (gid_t)-1)
		return vn_failure("--control-group: cannot give it a socket in %s: %s; be in that "
				  "group, and set VECNET_CONTROL_DIR to a directory of your own",
				  directory, strerror(-ret));
	if (ret < 0) {
		vn_log("no vecnet-ctl: cannot listen in %s: %s; set VECNET_CONTROL_DIR to a "
		       "directory of your own",
		       directory, strerror(-ret));
		return 0;
	}
	ret = vn_thread_start(&server.thread, "vecnet-server", run, rt);
	server.running = ret == 0;
	return ret;
}

void
vn_server_stop(void)
{
	if (!server.running)
		return;
	server.running = false;
	unlink(server.path);
	shutdown(server.fd, SHUT_RDWR);
	pthread_join(server.thread, NULL);
	close(server.fd);
}
