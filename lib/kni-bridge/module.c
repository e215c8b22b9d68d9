/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kni back end: DPDK 22.11's own librte_kni and rte_kni.ko. No distribution has them, so the
 * library is loaded when asked for. Its symbols are taken by version, which keeps them apart from
 * those of libvecnet-kni-compat; that library's header describes both.
 *
 * The kernel holds its network lock while it waits for the answer to a change. So a thread of its
 * own says yes at once, and the change is then followed or put back as on a TAP.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_eal.h>

#include "compat/rte_kni.h"
#include "packet/packet.h"
#include "staging.h"

#define LIBRARY "librte_kni.so.23"
#define DEVICE "/dev/kni"
#define MBUFS (4 * 1024 + 64) /* for its four queues */
#define OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN)
#define MAX_MTU 9216
#define FRAME_POLL_NS 1000000 /* the module signals nothing */
#define REQUEST_POLL_US 10000

static struct {
	__typeof__(rte_kni_init) *init;
	__typeof__(rte_kni_alloc) *alloc;
	__typeof__(rte_kni_release) *release;
	__typeof__(rte_kni_handle_request) *handle_request;
	__typeof__(rte_kni_rx_burst) *rx_burst;
	__typeof__(rte_kni_tx_burst) *tx_burst;
} real;

struct module {
	struct rte_kni *kni;
	struct rte_mempool *pool;
	unsigned int index;
	pthread_t thread;
	bool answering, stalled;
	_Atomic bool up, closing;
};

/* Callbacks have no context. */
static __thread struct module *answered_for;

static bool
load_library(void)
{
	void *library = real.tx_burst ? NULL : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define LOAD(name) (real.name = dlvsym(library, "rte_kni_" #name, "DPDK_23"))
	return real.tx_burst || (library && LOAD(init) && LOAD(alloc) && LOAD(release) &&
				 LOAD(handle_request) && LOAD(rx_burst) && LOAD(tx_burst));
#undef LOAD
}

static int
check_module(struct vn_kni_error *error)
{
	if (!load_library())
		return vn_kni_fail(
			error, -EINVAL,
			"cannot load " LIBRARY ": build it with a checkout's "
			"scripts/build-kni.sh, for DPDK 22.11 only, or use tap, the default");
	if (access(DEVICE, R_OK | W_OK) < 0)
		return vn_kni_fail(error, -EINVAL,
				   "cannot use " DEVICE ": %m; as root, load "
				   "rte_kni.ko, or use tap, the default");
	return 0;
}

static int
note_up(uint16_t port __rte_unused, uint8_t up)
{
	answered_for->up = up;
	return 0;
}

static void *
answer(void *context)
{
	answered_for = context;
	while (!answered_for->closing) {
		real.handle_request(answered_for->kni);
		usleep(REQUEST_POLL_US);
	}
	return NULL;
}

static int
start_answering(struct module *module, const cpu_set_t *cpus)
{
	const int error = pthread_create(&module->thread, NULL, answer, module);

	if (error == 0 && cpus)
		pthread_setaffinity_np(module->thread, sizeof(*cpus), cpus);
	return error;
}

static void
close_module(struct vn_kni_device *device)
{
	struct module *module = device->state;

	if (!module)
		return;
	module->closing = true;
	if (module->answering)
		pthread_join(module->thread, NULL);
	if (!module->kni || real.release(module->kni) == 0)
		rte_mempool_free(module->pool);
	if (device->queues > 0)
		close(device->fd[0]);
	free(module);
	device->state = NULL;
}

static int
check_config(const struct vn_kni_config *config, struct vn_kni_error *error)
{
	if (config->queues > 1 || config->mtu > MAX_MTU)
		return vn_kni_fail(error, -EINVAL,
				   "rte_kni.ko has one queue, and here an MTU of up to "
				   "%d: ask for less, or use tap, the default",
				   MAX_MTU);
	/* The module takes each of its queues to be in one piece of physical memory. */
	if (!rte_eal_has_hugepages())
		return vn_kni_fail(error, -ENOMEM,
				   "rte_kni.ko needs hugepages: reserve some, or use "
				   "tap, the default");
	/* With virtual ones it follows a null pointer when the program is killed. */
	if (rte_eal_iova_mode() != RTE_IOVA_PA)
		return vn_kni_fail(error, -EINVAL,
				   "rte_kni.ko is safe only with physical addresses: give "
				   "the EAL --iova-mode=pa, or use tap, the default");
	if (if_nametoindex(config->name) != 0)
		return vn_kni_fail(error, -EEXIST, VN_NAME_TAKEN);
	if (real.init(0) < 0)
		return vn_kni_fail(
			error, -EBUSY,
			"cannot open " DEVICE ", which serves one program "
			"in each network namespace: stop the other, or use tap, the default");
	return 0;
}

static int
open_module(struct vn_kni_device *device, const struct vn_kni_config *config,
	    struct vn_kni_error *error)
{
	/* The module puts each of the kernel's frames in one mbuf. */
	const uint16_t room = RTE_MAX(config->mtu + OVERHEAD, (uint32_t)RTE_MBUF_DEFAULT_DATAROOM);
	const struct itimerspec period = {{0, FRAME_POLL_NS}, {0, FRAME_POLL_NS}};
	struct rte_kni_conf conf = {
		.mbuf_size = room, .mtu = config->mtu, .max_mtu = room - OVERHEAD};
	struct rte_kni_ops ops = {.port_id = UINT16_MAX, .config_network_if = note_up};
	const int ret = check_config(config, error);
	struct module *module;

	if (ret < 0)
		return ret;
	module = device->state = calloc(1, sizeof(*module));
	if (!module)
		return vn_kni_fail(error, -ENOMEM, "out of memory");
	module->pool = vn_staging_pool(MBUFS, room, error);
	if (!module->pool)
		return -ENOMEM;
	snprintf(conf.name, sizeof(conf.name), "%s", config->name);
	module->kni = real.alloc(module->pool, &conf, &ops);
	if (!module->kni)
		return vn_kni_fail(error, -EPERM, "rte_kni.ko cannot create it: see dmesg");
	module->index = if_nametoindex(config->name);

	device->fd[0] = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	device->queues = device->fd[0] >= 0;
	module->answering = device->queues > 0 &&
			    timerfd_settime(device->fd[0], 0, &period, NULL) == 0 &&
			    start_answering(module, config->thread_cpus) == 0;
	return module->answering ? 0 : vn_kni_fail(error, -ENOMEM, "out of descriptors or threads");
}

static ssize_t
read_module(const struct vn_kni_device *device, unsigned int queue, void *buffer, size_t size)
{
	const struct module *module = device->state;
	struct rte_mbuf *mbuf;
	uint64_t ticks;

	if (real.rx_burst(module->kni, &mbuf, 1) == 1)
		return vn_staging_flatten(&(struct virtio_net_hdr){0}, mbuf, buffer, size);
	return read(device->fd[queue], &ticks, sizeof(ticks)) < 0 ? -errno : -EAGAIN;
}

static bool
send_one(void *kni, struct rte_mbuf *mbuf)
{
	return real.tx_burst(kni, &mbuf, 1) == 1;
}

static int
write_module(const struct vn_kni_device *device, unsigned int queue __rte_unused,
	     const struct iovec *parts, int count)
{
	const struct virtio_net_hdr *header = parts[0].iov_base;
	struct module *module = device->state;
	struct rte_mbuf *mbuf;

	if (!module->up)
		return -ENETDOWN;
	mbuf = vn_staging_gather(module->pool, parts, count);
	if (!mbuf || mbuf->nb_segs > 1) {
		rte_pktmbuf_free(mbuf);
		return -EMSGSIZE;
	}
	if (header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM)
		vn_checksum_finish(rte_pktmbuf_mtod_offset(mbuf, uint8_t *, header->csum_start),
				   mbuf->pkt_len - header->csum_start, header->csum_offset);
	return vn_staging_send(send_one, module->kni, mbuf, &module->stalled);
}

/* It cannot be deleted, and nothing tells where it has been moved to. */
static int
locate(const struct vn_kni_device *device, char name[IFNAMSIZ])
{
	const struct module *module = device->state;
	int namespace;

	if (!if_indextoname(module->index, name))
		return -EXDEV;
	namespace = open(VN_OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	return namespace < 0 ? -errno : namespace;
}

const struct vn_kni_backend vn_kni_module = {
	.name = "kni",
	.check = check_module,
	.open = open_module,
	.close = close_module,
	.read = read_module,
	.write = write_module,
	.locate = locate,
};
