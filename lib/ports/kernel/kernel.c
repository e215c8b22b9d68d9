/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A kernel interface that is there already, through packet sockets. The port follows its MTU and
 * carrier, and changes nothing about it. DPDK's AF_PACKET driver would join fragments, lose the
 * 802.1ad type and offloads, and stop for good at a frame that the kernel refuses.
 *
 * veth:IFNAME is the same for the host's end of a container's veth pair, which the port takes over.
 */
#include <fcntl.h>
#include <jansson.h>
#include <net/if_arp.h>
#include <unistd.h>

#include "packet/savefile.h"
#include "ports/types.h"
#include "ports/view.h"
#include "ring.h"
#include "sched/worker.h"
#include "transmit.h"
#include "util/interface_name.h"
#include "veth.h"

#define VETH_PREFIX "veth:"
#define MAX_MTU (UINT16_MAX - VN_FRAME_OVERHEAD)
#define LONGEST_CAPTURED (UINT16_MAX + 64)
#define ARP_WARNING                                                                                \
	"the host answers ARP there for all its addresses, which takes its traffic past this program: run 'ip link set %s arp off'"

struct kernel {
	struct vn_ring rings[VN_MAX_QUEUES];
	struct vn_transmitter transmitters[VN_MAX_QUEUES];
	struct vn_interface interface; /* as last read */
	struct vn_view view;
	_Atomic uint64_t missed;
	bool warned_of_arp;
};

static const char *
name_of(const struct vn_port_spec *spec)
{
	return spec->name + (spec->type->prefix ? strlen(spec->type->prefix) : 0);
}

static bool
claims(const char *name)
{
	return strlen(name) < IF_NAMESIZE && if_nametoindex(name) != 0;
}

static int
parse(struct vn_port_spec *spec)
{
	if (spec->arguments[0] == '\0')
		return 0;
	return vn_section_reject(spec->section, NULL,
				 "a kernel interface takes no arguments: drop them, or use "
				 "net_af_packet0,iface=%s,%s",
				 spec->name, spec->arguments);
}

static int
validate(const struct vn_port_spec *spec, bool late __rte_unused)
{
	return vn_spec_may_wait(spec) || claims(name_of(spec))
		       ? 0
		       : vn_section_reject(spec->section, NULL, VN_NO_SUCH_PORT);
}

static const char *
absence(const struct vn_port_spec *spec)
{
	return vn_interface_absence(spec->name);
}

/* As libpcap chooses. */
static uint16_t
link_type_of(const struct vn_interface *interface)
{
	switch (interface->type) {
	case ARPHRD_ETHER:
	case ARPHRD_LOOPBACK:
		return LINKTYPE_ETHERNET;
	case ARPHRD_NONE:
	case ARPHRD_TUNNEL:
	case ARPHRD_SIT:
	case ARPHRD_RAWIP:
		return LINKTYPE_RAW;
	case ARPHRD_IEEE80211_RADIOTAP:
		return LINKTYPE_RADIOTAP;
	default:
		return LINKTYPE_LINUX_SLL;
	}
}

static int
read_interface(struct vn_port *port, struct vn_interface *interface)
{
	const char *name = name_of(port->spec);
	const int ret = vn_interface_read(NULL, name, interface);

	if (ret < 0)
		return vn_failure("%s: cannot read its settings: %s", name, strerror(-ret));
	if (!(interface->flags & IFF_UP))
		return vn_bad_input("%s is down: run 'ip link set %s up'", name, name);
	if (link_type_of(interface) != LINKTYPE_ETHERNET && !vn_port_policy.receive_only)
		return vn_bad_key(
			port->spec->section, "",
			"%s does not carry Ethernet frames, so only vecnet-capture can use it: name another interface",
			name);
	/* A switch's --mtu is the most for any port, and a tenant's is often less. */
	if (vn_port_policy.mtu > interface->mtu && !vn_port_policy.switching)
		return vn_bad_key(
			port->spec->section, "mtu",
			"--mtu %u: %s takes %u; raise its own with 'ip link set %s mtu N'",
			vn_port_policy.mtu, name, interface->mtu, name);
	return 0;
}

static int
open_port(struct vn_port *port)
{
	struct kernel *kernel = port->device =
		aligned_alloc(alignof(struct kernel), sizeof(*kernel));
	int ret = 0;

	if (!kernel)
		return vn_no_memory();
	*kernel = (struct kernel){
		.interface = {.type = ARPHRD_ETHER, .mtu = vn_port_policy.mtu ?: RTE_ETHER_MTU}};
	if (!vn_port_policy.dry_run)
		ret = read_interface(port, &kernel->interface);
	if (ret < 0)
		return ret;
	port->mac = kernel->interface.mac;
	port->link_type = link_type_of(&kernel->interface);
	port->takes_unfinished = true;
	port->extra_mbufs = vn_port_policy.switching ? 0 : vn_port_policy.queues * VN_INTAKE_MBUFS;
	port->limits = (struct vn_port_limits){
		.rx_queues = VN_MAX_QUEUES,
		.tx_queues = VN_MAX_QUEUES,
		.mtu = MAX_MTU,
		.host_mtu = kernel->interface.mtu,
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
		.one_tag = true,
	};
	vn_view_open(&kernel->view, port, "net_af_packet", NULL, NULL);
	return 0;
}

static bool
records_all(void)
{
	return vn_port_policy.receive_only && vn_port_policy.mtu == 0;
}

static int
start(struct vn_port *port)
{
	struct kernel *kernel = port->device;
	struct vn_ring_socket sockets[VN_MAX_QUEUES];
	int ret = vn_rings_open(sockets, port, &kernel->interface);

	for (unsigned int i = 0; i < port->rx_queues; i++) {
		struct vn_queue *rxq = &port->rxq[i];

		kernel->rings[i] = (struct vn_ring){{.read = vn_ring_read, .rxq = rxq}, sockets[i]};
		rxq->burst = vn_intake_burst;
		rxq->context = &kernel->rings[i].intake;
		rxq->waker.fd = sockets[i].fd;
		if (records_all())
			rxq->max_frame = rxq->max_untagged = LONGEST_CAPTURED;
	}
	for (unsigned int i = 0; i < port->tx_queues; i++) {
		kernel->transmitters[i].fd = -1;
		ret = ret
			      ?: vn_transmitter_open(&kernel->transmitters[i], &port->txq[i],
						     kernel->interface.index);
	}
	if (ret < 0)
		return vn_fail(ret == -EMFILE ? VN_FULL : VN_FAILED, NULL, "",
			       "%s: cannot open a packet socket: %s%s", port->name, strerror(-ret),
			       ret == -EPERM ? "; run as root, or with CAP_NET_RAW" : "");
	if (vn_port_policy.switching && port->mtu > kernel->interface.mtu)
		vn_port_follow_mtu(port, kernel->interface.mtu);
	vn_view_start(&kernel->view);
	return 0;
}

static void
close_ring(struct kernel *kernel, struct vn_ring *ring)
{
	kernel->missed += vn_ring_missed(&ring->socket);
	vn_count_drops(ring->intake.rxq, vn_rx_abandoned, vn_ring_close(&ring->socket));
}

static void
stop(struct vn_port *port)
{
	struct kernel *kernel = port->device;

	for (unsigned int i = 0; i < port->rx_queues; i++) {
		vn_intake_stop(&kernel->rings[i].intake);
		close_ring(kernel, &kernel->rings[i]);
	}
	for (unsigned int i = 0; i < port->tx_queues; i++)
		vn_transmitter_close(&kernel->transmitters[i]);
}

static void
close_port(struct vn_port *port)
{
	struct kernel *kernel = port->device;

	if (kernel)
		vn_view_close(&kernel->view);
	free(kernel);
}

struct replacement {
	struct kernel *kernel;
	struct vn_ring *ring;
	struct vn_ring_socket socket;
};

static void
replace_socket(void *context, unsigned int worker __rte_unused)
{
	const struct replacement *replacement = context;
	struct vn_ring *ring = replacement->ring;

	close_ring(replacement->kernel, ring);
	ring->socket = replacement->socket;
	ring->intake.rxq->waker.fd = ring->socket.fd;
}

/* For a program whose ports cannot come and go: take up a new interface of the same name. */
static void
reattach(struct vn_port *port, const struct vn_interface *interface)
{
	struct vn_ring_socket sockets[VN_MAX_QUEUES];
	struct kernel *kernel = port->device;

	if (!(interface->flags & IFF_UP) || link_type_of(interface) != port->link_type ||
	    vn_workers_probe() >= 0 || vn_rings_open(sockets, port, interface) < 0)
		return;
	for (unsigned int i = 0; i < port->rx_queues; i++) {
		struct vn_task *task = port->rxq[i].waker.task;

		if (task)
			vn_task_watch_input(task, false);
		vn_worker_call(task ? task->worker : 0, replace_socket,
			       &(struct replacement){kernel, &kernel->rings[i], sockets[i]});
		if (task)
			vn_task_watch_input(task, true);
	}
	for (unsigned int i = 0; i < port->tx_queues; i++)
		kernel->transmitters[i].index = interface->index;
	vn_log("%s is back", port->title);
}

/* With 1, 2 or 8 it answers only for the interface's own addresses, if at all. */
static bool
ignores_arp(const char *interface)
{
	char path[64 + IF_NAMESIZE], value = '0';
	int fd;

	snprintf(path, sizeof(path), "/proc/sys/net/ipv4/conf/%s/arp_ignore", interface);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;

	const bool ignores = read(fd, &value, 1) == 1 && strchr("128", value);

	close(fd);
	return ignores;
}

/* A packet socket gets a copy of each frame, and the host's own stack gets the frame too. */
static void
warn_of_arp(const struct vn_port *port, struct kernel *kernel)
{
	const bool answers = !(kernel->interface.flags & (IFF_NOARP | IFF_LOOPBACK)) &&
			     vn_port_policy.makes_interfaces && !ignores_arp(name_of(port->spec)) &&
			     !ignores_arp("all");

	if (answers && !kernel->warned_of_arp)
		vn_log("%s: " ARP_WARNING, port->title, name_of(port->spec));
	kernel->warned_of_arp = answers;
}

static void
describe(const struct vn_port *port, json_t *object)
{
	if (((const struct kernel *)port->device)->warned_of_arp)
		json_object_set_new(object, "warning",
				    json_sprintf(ARP_WARNING, name_of(port->spec)));
}

static void
poll_carrier(struct vn_port *port)
{
	struct kernel *kernel = port->device;
	struct vn_interface now;
	const bool exists = vn_interface_read(NULL, name_of(port->spec), &now) == 0;

	if (exists && !vn_port_policy.switching && vn_ring_is_orphan(&kernel->rings->socket))
		reattach(port, &now);
	port->lost = vn_ring_is_orphan(&kernel->rings->socket);
	port->carrier = exists && !port->lost && now.carrier && (now.flags & IFF_RUNNING);
	if (!exists || port->lost)
		return;
	if (now.mtu != kernel->interface.mtu && !records_all())
		vn_port_follow_mtu(port, now.mtu);
	kernel->interface = now;
}

static void
poll_port(struct vn_port *port)
{
	struct kernel *kernel = port->device;

	poll_carrier(port);
	warn_of_arp(port, kernel);
	for (unsigned int i = 0; i < port->rx_queues; i++)
		kernel->missed += vn_ring_missed(&kernel->rings[i].socket);
}

static uint64_t
read_counter(const struct vn_port *port, vn_counter_t counter)
{
	const struct kernel *kernel = port->device;

	return kernel && counter == vn_rx_missed ? kernel->missed : 0;
}

static int
set_mtu(struct vn_port *port, uint32_t mtu)
{
	return mtu > ((const struct kernel *)port->device)->interface.mtu ? -ERANGE : 0;
}

const struct vn_port_type vn_kernel_type = {
	.traits = {.on_a_wire = true, .gives_unfinished = true},
	.claims = claims,
	.parse = parse,
	.validate = validate,
	.absence = absence,
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = close_port,
	.poll = poll_port,
	.poll_carrier = poll_carrier,
	.counter = read_counter,
	.set_mtu = set_mtu,
	.describe = describe,
};

static int
parse_veth(struct vn_port_spec *spec)
{
	return vn_is_interface_name(name_of(spec))
		       ? 0
		       : vn_section_reject(spec->section, NULL, VN_INTERFACE_NAME_ADVICE);
}

/* It need not be up, since the port sets it up. */
static const char *
veth_absence(const struct vn_port_spec *spec)
{
	return claims(name_of(spec)) ? NULL : vn_interface_absence(name_of(spec));
}

static int
open_veth(struct vn_port *port)
{
	return (vn_port_policy.dry_run ? 0 : vn_veth_take(port->name, name_of(port->spec)))
		       ?: open_port(port);
}

const struct vn_port_type vn_veth_type = {
	.traits = {.keeps_hosts = true, .gives_unfinished = true, .always_waits = true},
	.prefix = VETH_PREFIX,
	.keys = (const struct vn_option[]){{0}},
	.settings_size = 1,
	.parse = parse_veth,
	.validate = validate,
	.absence = veth_absence,
	.open = open_veth,
	.start = start,
	.stop = stop,
	.close = close_port,
	.poll = poll_port,
	.poll_carrier = poll_carrier,
	.counter = read_counter,
	.set_mtu = set_mtu,
};
