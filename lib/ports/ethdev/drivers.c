/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers.h"

#include <rte_string_fns.h>
#include <rte_vect.h>

#include <dlfcn.h>

#include <rte_version.h>

#include "port/port.h"

/* Its rules, given our rings and its own thresholds. A test holds this to the driver's log. */
static void
find_ixgbe_paths(uint16_t port, struct rte_eth_burst_mode *rx, struct rte_eth_burst_mode *tx)
{
	const bool simd = rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_128;
	struct rte_eth_rxq_info rxq = {0};
	struct rte_eth_txq_info txq = {0};

	rte_eth_rx_queue_info_get(port, 0, &rxq);
	rte_eth_tx_queue_info_get(port, 0, &txq);
	snprintf(rx->info, sizeof(rx->info), "%s%s", simd ? "vector" : "scalar",
		 rxq.scattered_rx ? " scattered" : "");
	rte_strlcpy(tx->info, simd && txq.conf.offloads == 0 ? "vector" : "scalar",
		    sizeof(tx->info));
}

static const struct vn_driver drivers[] = {
	{.name = "net_af_packet", .software = true, .step = 1},
	{.name = "net_null", .software = true, .step = 1},
	{.name = "net_pcap", .software = true, .step = 1},
	{.name = "net_ring", .software = true, .step = 1},
	{.name = "net_vecring", .software = true, .step = 1},
	{.name = "net_tap", .step = 1, .owns_interface = true},
	{.name = "net_bonding", .step = VN_LONGEST_STEP, .leads_to_nics = true},
	{.name = "net_failsafe", .step = VN_LONGEST_STEP, .leads_to_nics = true},
	{
		.name = "net_ixgbe",
		.step = 4,
		/* Its limit is the MTU and 18 bytes, and the NIC adds only one 802.1Q tag. */
		.tag_room = VN_TWO_TAGS,
		/*
		 * It gives queue N vector N + 1, yet masks vector N for it, which would silence the
		 * queue before. But a vector masks itself as it fires, so none need be switched
		 * off.
		 */
		.interrupts = VN_SELF_MASKING_INTERRUPTS,
		.counts_as_82599 = true,
		.find_paths = find_ixgbe_paths,
	},
	{
		.name = "net_ixgbe_vf",
		.step = 4,
		.tag_room = VN_TWO_TAGS,
		/* While a queue's interrupt is pending, it overlooks the host's word of a reset. */
		.interrupts = VN_NO_INTERRUPTS,
		.virtual_function = true,
		.queues_power_of_2 = true,
		.find_paths = find_ixgbe_paths,
	},
};

const struct vn_driver *
vn_driver_find(const char *name)
{
	/* The AVX2 paths of i40e, ice, iavf and bnxt work in eights, and so does virtio's. */
	static const struct vn_driver unknown = {.step = VN_LONGEST_STEP};

	for (size_t i = 0; i < RTE_DIM(drivers); i++)
		if (strcmp(drivers[i].name, name) == 0)
			return &drivers[i];
	return &unknown;
}

bool
vn_driver_paths(const struct vn_driver *driver, uint16_t port, struct rte_eth_burst_mode *rx,
		struct rte_eth_burst_mode *tx)
{
	if (driver->software)
		return false;
	if (rte_eth_rx_burst_mode_get(port, 0, rx) == 0 &&
	    rte_eth_tx_burst_mode_get(port, 0, tx) == 0)
		return true;
	if (driver->find_paths)
		driver->find_paths(port, rx, tx);
	return driver->find_paths;
}

const char *
vn_driver_package(const char *device)
{
	static const struct {
		const char *prefix, *library, *package;
	} known[] = {
		{"af_packet", "af_packet", "af-packet"},
		{"af_xdp", "af_xdp", "af-xdp"},
		{"bond", "bond", "bond"},
		{"failsafe", "failsafe", "failsafe"},
		{"memif", "memif", "memif"},
		{"null", "null", "null"},
		{"pcap", "pcap", "pcap"},
		{"ring", "ring", "ring"},
		{"tap", "tap", "tap"},
		{"vhost", "vhost", "vhost"},
		{"virtio_user", "virtio", "virtio"},
	};
	static __thread char text[64];
	const unsigned int abi = rte_version_year() + (rte_version_month() == 11);

	device += strncmp(device, "net_", 4) == 0 || strncmp(device, "eth_", 4) == 0 ? 4 : 0;
	for (size_t i = 0; i < RTE_DIM(known); i++) {
		if (strncmp(device, known[i].prefix, strlen(known[i].prefix)) != 0)
			continue;
		snprintf(text, sizeof(text), "librte_net_%s.so.%u", known[i].library, abi);
		void *library = dlopen(text, RTLD_LAZY | RTLD_NOLOAD);

		if (library)
			dlclose(library);
		snprintf(text, sizeof(text), "librte-net-%s%u", known[i].package, abi);
		return library ? NULL : text;
	}
	return NULL;
}
