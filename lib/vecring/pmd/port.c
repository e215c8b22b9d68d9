/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port needs whether or not it is an ethdev. A switch's links are not. */
#include "port.h"

RTE_LOG_REGISTER(vecring_logtype, pmd.net.vecring, NOTICE);

const struct vecring_bursts vecring_bursts[VECRING_ISA_COUNT] = {
	[VECRING_ISA_SSE] = {vecring_rx_sse, vecring_tx_sse, vecring_mirror_sse,
			     &vecring_in_place_sse},
	[VECRING_ISA_AVX2] = {vecring_rx_avx2, vecring_tx_avx2, vecring_mirror_avx2,
			      &vecring_in_place_avx2},
	[VECRING_ISA_AVX512] = {vecring_rx_avx512, vecring_tx_avx512, vecring_mirror_avx512,
				&vecring_in_place_avx512},
};

void
vecring_warn_if_remote(struct vecring_port *port)
{
	int memory = port->config.node, lcore = (int)rte_socket_id();

	if (memory < 0 || lcore == SOCKET_ID_ANY || lcore == memory ||
	    atomic_exchange(&port->node_warned, true))
		return;
	rte_log(RTE_LOG_WARNING, vecring_logtype,
		"vecring:%s/%s: socket= asks for NUMA node %d but lcore %u is on node %d, which is "
		"slower: use socket=%d, or an lcore of node %d\n",
		port->config.domain, port->config.link, memory, rte_lcore_id(), lcore, lcore,
		memory);
}

void
vecring_port_set_label(struct vecring_port *port, const char *label)
{
	pthread_mutex_lock(&port->label_lock);
	snprintf(port->label, sizeof(port->label), label ? "[%.64s] " : "%s", label ?: "");
	pthread_mutex_unlock(&port->label_lock);
}

void
vecring_log(struct vecring_link_owner *owner, enum vecring_log_level level, const char *text)
{
	struct vecring_port *port = container_of(owner, struct vecring_port, owner);
	const struct vecring_config *config = owner->config;
	char label[sizeof(port->label)];

	pthread_mutex_lock(&port->label_lock);
	memcpy(label, port->label, sizeof(label));
	pthread_mutex_unlock(&port->label_lock);
	rte_log(level == VECRING_LOG_WARNING ? RTE_LOG_WARNING : RTE_LOG_INFO, vecring_logtype,
		"%svecring:%s/%s: %s\n", label, config->domain, config->link, text);
}

void
vecring_port_status(const struct vecring_port *port, struct rte_pmd_vecring_status *status)
{
	struct vecring_link_status link = {.state = "off"};

	if (port->link)
		vecring_link_describe(port->link, &link);
	*status = (struct rte_pmd_vecring_status){.domain = port->config.domain,
						  .link = port->config.link,
						  .state = link.state,
						  .master = port->config.master,
						  .peer_pid = link.peer_pid,
						  .peer_queues = link.peer_rings,
						  .rx_fill = link.rx_fill,
						  .tx_fill = link.tx_fill};
}
