/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of an interface. */
#include "interface.h"
#include "util/interface_name.h"

#include <stdlib.h>

RTE_LOG_REGISTER(vn_kni_logtype, kni - bridge, INFO);

int
vn_kni_check_name(const char *name, struct vn_kni_error *error)
{
	return vn_is_interface_name(name) ? 0
					  : vn_kni_fail(error, -EINVAL, VN_INTERFACE_NAME_ADVICE);
}

static const struct vn_kni_backend *
find_backend(const char *name, struct vn_kni_error *error)
{
	static const struct vn_kni_backend *const backends[] = {&vn_kni_tap, &vn_kni_vhost,
								&vn_kni_module};

	for (size_t i = 0; i < RTE_DIM(backends); i++)
		if (!name || strcasecmp(name, backends[i]->name) == 0)
			return backends[i]->check && backends[i]->check(error) < 0 ? NULL
										   : backends[i];
	return vn_kni_fail(error, NULL, "unknown back end: use tap, the default, or vhost or kni");
}

bool
vn_kni_backend_has_offloads(const char *backend)
{
	struct vn_kni_error ignored;
	const struct vn_kni_backend *found = find_backend(backend, &ignored);

	return found && found->offloads;
}

int
vn_kni_check_backend(const char *backend, struct vn_kni_error *error)
{
	return find_backend(backend, error) ? 0 : -EINVAL;
}

int
vn_kni_open(struct vn_kni **result, const struct vn_kni_config *config, struct vn_kni_error *error)
{
	const struct vn_kni_backend *backend = find_backend(config->backend, error);
	const size_t size = sizeof(struct vn_kni) + config->queues * sizeof(struct vn_kni_outbound);
	struct vn_kni *kni;
	int ret;

	if (!backend || vn_kni_check_name(config->name, error) < 0)
		return -EINVAL;
	if (config->queues == 0 || config->queues > VN_KNI_MAX_QUEUES)
		return vn_kni_fail(error, -EINVAL, "use 1 to %d queues", VN_KNI_MAX_QUEUES);
	kni = aligned_alloc(alignof(struct vn_kni), size);
	if (!kni)
		return vn_kni_fail(error, -ENOMEM, "out of memory");
	memset(kni, 0, size);
	kni->backend = backend;
	kni->config = *config;

	ret = vn_netlink_open(&kni->netlink);
	if (ret < 0)
		ret = vn_kni_fail(error, ret, "cannot open a netlink socket: %s", strerror(-ret));
	if (ret == 0)
		ret = backend->open(&kni->device, config, error);
	if (ret == 0)
		ret = vn_kni_sync_start(kni, error);
	if (ret < 0)
		vn_kni_close(kni);
	else
		*result = kni;
	return ret;
}

void
vn_kni_close(struct vn_kni *kni)
{
	if (!kni)
		return;
	if (kni->backend == &vn_kni_module && kni->state.up)
		vn_kni_sync_end(kni);
	kni->backend->close(&kni->device);
	vn_netlink_close(&kni->netlink);
	free(kni);
}

bool
vn_kni_is_up(const struct vn_kni *kni)
{
	return kni->device.up;
}

void
vn_kni_stats(const struct vn_kni *kni, struct vn_kni_stats *stats)
{
	*stats = (struct vn_kni_stats){.overflow = kni->overflow};
	for (unsigned int i = 0; i < kni->config.queues; i++) {
		stats->to_kernel += kni->inbound[i].frames;
		stats->coalesced += kni->inbound[i].coalesced;
		stats->down += kni->inbound[i].down;
		stats->errors += kni->inbound[i].errors + kni->outbound[i].errors;
		stats->from_kernel += kni->outbound[i].frames;
		stats->segmented += kni->outbound[i].segmented;
	}
}
