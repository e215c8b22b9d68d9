/* SPDX-License-Identifier: BSD-3-Clause */

/* vhost:PATH, a virtual machine's virtio NIC, by DPDK's vhost-user library. It needs no ethdev. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <rte_vhost.h>

#include "guest.h"
#include "ports/keys.h"
#include "ports/types.h"
#include "util/default_mac.h"
#include "vecring/core/access.h"

#define PREFIX "vhost:"

/* The library watches 1,024 descriptors, and a server has two. */
#define MAX_VHOST_PORTS 500
#define WORKER_QUEUES 4

/* Nothing here makes IP fragments, and a restart cannot tell where it was in a packed ring. */
#define NOT_OFFERED (1ULL << VIRTIO_NET_F_HOST_UFO | 1ULL << VIRTIO_F_RING_PACKED)

/* Each number is one more than it stands for, so that 0 is none. */
struct settings {
	bool client;
	uint32_t owner, group, mode;
};

struct vhost {
	struct vn_guest guest;
	bool registered;
	struct stat made;        /* the socket, before the keys were applied */
	struct settings applied; /* those keys */
};

static unsigned int port_count;

static const char *
path_of(const struct vn_port_spec *spec)
{
	return spec->name + strlen(PREFIX);
}

/* As a link takes them. */
static bool
parse_access(struct vn_value *value)
{
	struct vecring_config config = {.owner = -1, .group = -1, .mode = -1};
	const char *wanted = vecring_config_set(&config, value->option->name, value->text);

	*(uint32_t *)value->field = (config.owner & config.group & (uint32_t)config.mode) + 1;
	return !wanted || vn_reject(value, "use %s", wanted);
}

static const struct vn_option keys[] = {
	{"client", 0, NULL, NULL, vn_parse_bool, offsetof(struct settings, client), 0, 0},
	{"owner", 0, "USER", NULL, parse_access, offsetof(struct settings, owner), 0, 0},
	{"group", 0, "GROUP", NULL, parse_access, offsetof(struct settings, group), 0, 0},
	{"mode", 0, "MODE", NULL, parse_access, offsetof(struct settings, mode), 0, 0},
	{0},
};

static int
parse(struct vn_port_spec *spec)
{
	const struct settings *settings = spec->settings;
	const size_t len = strlen(path_of(spec)),
		     most = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1;

	if (len == 0 || len > most || path_of(spec)[len - 1] == '/')
		return vn_section_reject(
			spec->section, NULL,
			"name a socket by a path of at most %zu bytes, as in vhost:/run/vecring/vm1.sock",
			most);
	if (settings->client && (settings->owner || settings->group || settings->mode))
		return vn_section_reject(
			spec->section, NULL,
			"a client's socket is QEMU's own: drop owner=, group= and mode=");
	return 0;
}

static bool
shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	return ((const struct settings *)a->settings)->client ==
	       ((const struct settings *)b->settings)->client;
}

static int
open_port(struct vn_port *port)
{
	struct vhost *vhost;

	if (port_count == MAX_VHOST_PORTS)
		return vn_fail(VN_FULL, port->spec->section, "",
			       "%s: too many vhost-user ports: use at most %d", port->name,
			       MAX_VHOST_PORTS);
	vhost = port->device = aligned_alloc(alignof(struct vhost), sizeof(*vhost));
	if (!vhost)
		return vn_no_memory();
	port_count++;
	*vhost = (struct vhost){.guest.port = port};
	snprintf(vhost->guest.path, sizeof(vhost->guest.path), "%s", path_of(port->spec));
	vn_default_mac(port->mac.addr_bytes, "the program's end of %s", port->name);
	port->extra_mbufs = vn_port_policy.switching ? 0 : vn_port_policy.queues * VN_INTAKE_MBUFS;
	port->limits = (struct vn_port_limits){
		.rx_queues = VN_MAX_QUEUES,
		.tx_queues = VN_MAX_QUEUES,
		.worker_queues = WORKER_QUEUES,
		.mtu = UINT16_MAX - VN_FRAME_OVERHEAD,
		.host_mtu = RTE_ETHER_MTU,
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	};
	return 0;
}

static bool
is_listening(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool listening;

	/* A socket of the wrong type gets an answer, and the listener never hears of it. */
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	listening = connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 ||
		    errno != ECONNREFUSED;
	close(fd);
	return listening;
}

/* A program that was killed has left its socket behind. */
static int
clear_path(const struct vn_port *port)
{
	const char *path = path_of(port->spec), *directory = dirname(strdupa(path));
	struct stat status;

	if ((mkdir(directory, 0755) < 0 && errno != EEXIST) ||
	    faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) < 0 ||
	    (lstat(path, &status) < 0 && errno != ENOENT))
		return vn_bad_key(
			port->spec->section, "",
			"%s: cannot make a socket in %s: %m; use a directory that this program may write to",
			port->name, directory);
	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return vn_fail(VN_EXISTS, port->spec->section, "",
			       "%s: that file is not a socket: choose another path", port->name);
	if (is_listening(path))
		return vn_fail(
			VN_EXISTS, port->spec->section, "",
			"%s: another program listens there: if that is QEMU, add the key client",
			port->name);
	return unlink(path) == 0 ? 0
				 : vn_failure("%s: cannot remove the old socket: %m", port->name);
}

static int
set_access(const struct vn_port *port)
{
	const struct settings *settings = port->spec->settings;
	const struct vecring_config config = {.owner = settings->owner - 1,
					      .group = settings->group - 1,
					      .mode = (int)settings->mode - 1};
	const char *path = path_of(port->spec);
	const int directory = open(dirname(strdupa(path)), O_PATH | O_DIRECTORY | O_CLOEXEC);
	const int ret =
		directory < 0 || vecring_access_set_socket(directory, basename(strdupa(path)),
							   &config) < 0
			? vn_failure("%s: cannot set the socket's owner and mode: %m", port->name)
			: 0;

	if (directory >= 0)
		close(directory);
	((struct vhost *)port->device)->applied = *settings;
	return ret;
}

static void
reconfigure(struct vn_port *port)
{
	const struct settings *settings = port->spec->settings;
	const struct vhost *vhost = port->device;
	const char *path = vhost->guest.path;

	if (!port->started || settings->client)
		return;
	/* Whoever a key no longer names must lose the socket. */
	if ((vhost->applied.owner && !settings->owner) ||
	    (vhost->applied.group && !settings->group)) {
		lremovexattr(path, "system.posix_acl_access");
		if (lchown(path, vhost->made.st_uid, vhost->made.st_gid) < 0)
			vn_log("%s: cannot take the socket back: %m", port->name);
	}
	if (set_access(port) < 0)
		vn_log("%s", vn_last_error()->text);
}

static int
start(struct vn_port *port)
{
	const bool client = ((const struct settings *)port->spec->settings)->client;
	const uint64_t flags =
		RTE_VHOST_USER_NET_COMPLIANT_OL_FLAGS | (client ? RTE_VHOST_USER_CLIENT : 0);
	struct vhost *vhost = port->device;
	const char *path = vhost->guest.path;
	int ret = client ? 0 : clear_path(port);

	if (ret < 0)
		return ret;
	if (vn_guest_start(&vhost->guest) < 0)
		return vn_fail(
			VN_FULL, port->spec->section, "",
			"%s: out of file descriptors: raise ulimit -n, or the service's LimitNOFILE=",
			port->name);
	vhost->registered = rte_vhost_driver_register(path, flags) == 0;
	if (!vhost->registered || rte_vhost_driver_disable_features(path, NOT_OFFERED) < 0 ||
	    rte_vhost_driver_callback_register(path, &vn_guest_events) < 0 ||
	    rte_vhost_driver_start(path) < 0 || (!client && lstat(path, &vhost->made) < 0))
		return vn_failure(
			"%s: cannot open the socket, as DPDK says above: check its path and permissions",
			port->name);
	return client ? 0 : set_access(port);
}

static void
stop(struct vn_port *port)
{
	struct vhost *vhost = port->device;

	if (vhost->registered)
		rte_vhost_driver_unregister(vhost->guest.path);
	vn_guest_stop(&vhost->guest);
}

static void
close_port(struct vn_port *port)
{
	port_count -= port->device != NULL;
	free(port->device);
}

/* The library's thread sets this at once. It is put right here after the port has been disabled. */
static void
poll_port(struct vn_port *port)
{
	const struct vn_guest *guest = &((const struct vhost *)port->device)->guest;

	port->carrier = guest->id >= 0 && !guest->disabled;
}

/* The guest keeps its carrier: vhost-user has no message for that. */
static int
set_up(struct vn_port *port, bool up)
{
	((struct vhost *)port->device)->guest.disabled = !up;
	return 0;
}

static void
describe(const struct vn_port *port, json_t *object)
{
	const struct vn_guest *guest = &((const struct vhost *)port->device)->guest;
	const bool running = guest->id >= 0;
	unsigned int queues = 0;

	for (unsigned int ring = 0; running && ring < VN_GUEST_RINGS; ring += 2)
		queues += guest->enabled[ring];
	json_object_set_new(object, "vhost",
			    json_pack("{s:b, s:b, s:i, s:b}", "client",
				      ((const struct settings *)port->spec->settings)->client,
				      "connected", running, "guest_queues", queues, "offloads",
				      running && port->takes_unfinished));
}

const struct vn_port_type vn_vhost_type = {
	.traits = {.keeps_hosts = true, .gives_unfinished = true, .logs_carrier = true},
	.prefix = PREFIX,
	.keys = keys,
	.settings_size = sizeof(struct settings),
	.parse = parse,
	.live_arguments = (const char *const[]){"client", "owner", "group", "mode", NULL},
	.shares_device = shares_device,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = close_port,
	.poll = poll_port,
	.describe = describe,
	.set_up = set_up,
};
