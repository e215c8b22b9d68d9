/* SPDX-License-Identifier: BSD-3-Clause */
#include "tunnel.h"

const char *
vn_tunnel_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	return IN6_IS_ADDR_V4MAPPED(address)
		       ? inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN)
		       : inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

int
vn_tunnel_address_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct in6_addr));
}

const struct vn_remote *
vn_remote_find(const struct vn_tunnel *tunnel, const struct in6_addr *address)
{
	return bsearch(address, tunnel->remotes, tunnel->count, sizeof(*tunnel->remotes),
		       vn_tunnel_address_compare);
}

const char *
vn_remote_state(const struct vn_remote *remote)
{
	static const char *const names[] = {"reachable", "no route", "routed by another interface",
					    "no neighbour"};

	return names[remote->hop.reach];
}

static uint16_t
choose_serial(const struct vn_tunnel *old, const struct vn_tunnel *next,
	      const struct in6_addr *address)
{
	const struct vn_remote *known = old ? vn_remote_find(old, address) : NULL;
	static uint16_t last;

	while (!known &&
	       (next->places[last = (last + 1) % VN_REMOTE_SERIALS] || (old && old->places[last])))
		;
	return known ? known->serial : last;
}

static void
add_remote(struct vn_tunnel *tunnel, const struct vn_tunnel *old, const struct in6_addr *address)
{
	const struct vn_next_hop hop = vn_underlay_resolve(&tunnel->local, address);
	struct vn_vxlan_path path = {.source = tunnel->local,
				     .destination = *address,
				     .port = tunnel->udp_port,
				     .vni = tunnel->vni};
	struct vn_remote *remote = &tunnel->remotes[tunnel->count++];

	memcpy(path.source_mac, &tunnel->mac, sizeof(path.source_mac));
	memcpy(path.destination_mac, &hop.mac, sizeof(path.destination_mac));
	vn_vxlan_prepare(&remote->template, &path);
	remote->address = *address;
	remote->hop.reach = hop.reach;
	remote->hop.mtu = hop.mtu;
	remote->hop.mac = hop.mac;
	remote->max_frame = hop.mtu + RTE_ETHER_HDR_LEN - RTE_MIN(hop.mtu, remote->template.len);
	remote->serial = choose_serial(old, tunnel, address);
	tunnel->places[remote->serial] = tunnel->count;
}

static size_t
size_for(unsigned int remotes)
{
	return sizeof(struct vn_tunnel) + remotes * sizeof(struct vn_remote);
}

struct vn_tunnel *
vn_tunnel_new(const struct vn_tunnel_ends *ends, const struct vn_tunnel *old)
{
	/* Its padding is zeros, so that two can be compared. */
	struct vn_tunnel *tunnel = calloc(1, size_for(ends->remotes.count));

	if (!tunnel)
		return NULL;
	tunnel->vni = ends->vni;
	tunnel->udp_port = ends->udp_port;
	tunnel->mac = vn_underlay_mac();
	tunnel->local = ends->local;
	for (unsigned int i = 0; i < ends->remotes.count; i++)
		add_remote(tunnel, old, &ends->remotes.address[i]);
	return tunnel;
}

bool
vn_tunnel_equal(const struct vn_tunnel *a, const struct vn_tunnel *b)
{
	return a->count == b->count && memcmp(a, b, size_for(a->count)) == 0;
}
