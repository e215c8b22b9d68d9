/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * "container attach": the hook that a runtime calls as a container starts, to give it its kernel
 * interface. This makes a veth pair, and the switch's waiting port then takes the host's end.
 */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "container.h"

#define POLL_US 10000
#define MOST_POLLS 1000

#define IP(options, ...) run_ip(options, (const char *[]){"ip", __VA_ARGS__, NULL})

static enum status
run_ip(const struct options *options, const char **words)
{
	int status = 0;
	pid_t child;
	const int error = posix_spawnp(&child, "ip", NULL, NULL, (char **)(void *)words, environ);

	if (error)
		return fail(options, FAILED, "cannot run ip: %s; install iproute2",
			    strerror(error));
	if (waitpid(child, &status, 0) < 0 || status != 0)
		return fail(options, FAILED, "'ip %s %s %s' failed", words[1], words[2], words[3]);
	return DONE;
}

/* LXC names the container's first process in the environment, and an OCI runtime on stdin. */
static long long
container_pid(void)
{
	const char *of_lxc = getenv("LXC_PID");
	json_t *state;
	long long pid;

	if (of_lxc)
		return strtoll(of_lxc, NULL, 10);
	state = isatty(STDIN_FILENO) ? NULL : json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
	pid = number_at(state, "pid");
	json_decref(state);
	return pid;
}

/* 0 if the process has gone. */
static long long
namespace_of(long long pid)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%lld/ns/net", pid);
	return stat(path, &status) == 0 ? (long long)status.st_ino : 0;
}

void
delete_veth(const struct options *options, const json_t *record)
{
	struct options quiet = *options;

	/* It may go by itself meanwhile, so a failure is none. */
	quiet.json = false;
	if (if_nametoindex(text_at(record, "host_end")) != 0)
		IP(&quiet, "link", "delete", "dev", text_at(record, "host_end"));
}

/* A namespace can outlast its container by minutes, for its sockets' sake, and its veth with it. */
static enum status
free_the_pair(const struct options *options, const json_t *record, const json_t *holder)
{
	const long long pid = number_at(holder, "pid");

	if (pid > 0 && if_nametoindex(text_at(record, "host_end")) != 0 &&
	    namespace_of(pid) == number_at(holder, "namespace"))
		return fail(options, FAILED,
			    "the container of process %lld has %s already: stop it, or add another",
			    pid, text_at(record, "name"));
	delete_veth(options, record);
	return DONE;
}

static enum status
make_pair(const struct options *options, const json_t *record, long long pid)
{
	char path[PATH_MAX], target[24], mtu[24], holding[96];
	const char *mac = text_at(record, "mac");
	json_t *holder;
	enum status status;
	int error;

	snprintf(path, sizeof(path), HOLDER_PREFIX "%s", text_at(record, "name"));
	snprintf(target, sizeof(target), "%lld", pid);
	snprintf(mtu, sizeof(mtu), "%lld", number_at(record, "mtu"));
	snprintf(holding, sizeof(holding), "{\"pid\": %lld, \"namespace\": %lld}\n", pid,
		 namespace_of(pid));
	holder = json_load_file(path, 0, NULL);
	status = free_the_pair(options, record, holder)
			 ?: IP(options, "link", "add", "name", text_at(record, "host_end"), "mtu",
			       mtu, "type", "veth", "peer", "name", text_at(record, "inside"),
			       "mtu", mtu, "netns", target, *mac ? "address" : NULL, mac);
	json_decref(holder);
	error = status == DONE ? replace_file(path, holding) : 0;
	return error ? fail(options, FAILED, "cannot write %s: %s", path, strerror(error)) : status;
}

static enum status
configure_inside(const struct options *options, const json_t *record, long long pid)
{
	const char *name = text_at(record, "inside");
	enum status status;
	const json_t *each;
	char path[64];
	size_t i;
	int fd;

	snprintf(path, sizeof(path), "/proc/%lld/ns/net", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	status = fd < 0 || setns(fd, CLONE_NEWNET) < 0
			 ? fail(options, FAILED, "cannot enter %s: %m", path)
			 : IP(options, "link", "set", "dev", name, "up");
	if (fd >= 0)
		close(fd);
	/* Duplicate address detection would keep an IPv6 address from the program for a second. */
	json_array_foreach (json_object_get(record, "addresses"), i, each)
		status = status
				 ?: IP(options, "address", "add", json_string_value(each), "dev",
				       name, strchr(json_string_value(each), ':') ? "nodad" : NULL);
	json_array_foreach (json_object_get(record, "gateways"), i, each)
		status = status
				 ?: IP(options, "route", "replace", "default", "via",
				       json_string_value(each), "dev", name);
	return status;
}

/* So that the container's first frame is not lost. */
static enum status
wait_for_port(const struct options *options, const json_t *record)
{
	for (int polls = 0;; polls++, usleep(POLL_US)) {
		json_t *port;
		enum status status = find_port(options, record, &port);
		const bool ready =
			strcmp(link_of(port), "up") == 0 || strcmp(link_of(port), "disabled") == 0;

		if (status == DONE && !port)
			status = fail(
				options, FAILED,
				"the switch has lost the port of %s: repeat its 'vecnet-ctl container add'",
				text_at(record, "name"));
		else if (status == DONE && !ready && polls == MOST_POLLS)
			status = fail(options, FAILED, "the switch has not taken %s: %s",
				      text_at(record, "host_end"),
				      *text_at(port, "waits_for") ? text_at(port, "waits_for")
								  : "see its log");
		json_decref(port);
		if (status != DONE || ready)
			return status;
	}
}

static enum status
attach(const struct options *options, const json_t *record, long long pid)
{
	struct options its_switch = *options;

	if (!is_kernel(record))
		return fail(
			options, BAD_INPUT,
			"'%.100s' is no container with a kernel interface: see 'vecnet-ctl container list'",
			options->words[0]);
	if (namespace_of(pid) == 0)
		return fail(options, BAD_INPUT,
			    "this is a hook for a container's runtime, which must call it as root");
	if (namespace_of(pid) == namespace_of(getpid()))
		return fail(options, FAILED,
			    "the container shares the host's network: give it its own");
	/* A hook gets next to no environment. */
	setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
	setenv("VECNET_CONTROL_DIR", text_at(record, "sockets"), 1);
	its_switch.instance = json_string_value(json_object_get(record, "instance"));
	its_switch.socket = json_string_value(json_object_get(record, "socket"));
	return make_pair(options, record, pid) ?: configure_inside(options, record, pid) ?: wait_for_port(&its_switch, record);
}

/* Podman and LXC do not show what a hook says, so "container list" does. */
static enum status
attach_on_record(const struct options *options, const json_t *record, long long pid)
{
	char path[PATH_MAX], said[4096];
	enum status status;
	int log, screen;

	snprintf(path, sizeof(path), FAILURE_PREFIX "%s", options->words[0]);
	log = record && pid > 0 ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : -1;
	if (log < 0)
		return attach(options, record, pid);
	screen = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(log, STDERR_FILENO);
	status = attach(options, record, pid);
	dup2(screen, STDERR_FILENO);
	fwrite(said, 1, MAX(pread(log, said, sizeof(said), 0), 0), stderr);
	close(screen);
	close(log);
	if (status == DONE)
		unlink(path);
	return status;
}

enum status
run_container_attach(const struct options *options)
{
	enum status status = check_container_name(options, options->words[0]);
	json_t *record = status == DONE ? load_record(options->words[0]) : NULL;

	status = status ?: attach_on_record(options, record, container_pid());
	json_decref(record);
	return status;
}
