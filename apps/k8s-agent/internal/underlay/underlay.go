// SPDX-License-Identifier: BSD-3-Clause

// Package underlay gives the node a tunnel address, and follows those of the other nodes.
//
// Each node's address is a Lease of the network "underlay", which goes when its Node is deleted.
package underlay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/labels"
	coordinationlisters "k8s.io/client-go/listers/coordination/v1"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/ports"
)

// Name is that of the network, and of the holder of its lease on each node.
const Name = "underlay"

// Underlay is the network of the switch's kernel interface.
type Underlay struct {
	Leases ipam.Leases
	// All lists the underlay's leases.
	All coordinationlisters.LeaseLister
	// Range is where addresses come from. Without one, the interface's own address is used.
	Range netip.Prefix

	local atomic.Pointer[netip.Addr]
}

// Ends may be called at any time.
func (u *Underlay) Ends() ports.Ends {
	local := u.local.Load()
	if local == nil {
		return ports.Ends{}
	}
	return ports.Ends{
		Local: *local,
		Remotes: slices.DeleteFunc(u.addresses(), func(address netip.Addr) bool {
			return address == *local || address.Is4() != local.Is4()
		}),
	}
}

func (u *Underlay) addresses() []netip.Addr {
	var addresses []netip.Addr
	leases, _ := u.All.List(labels.Everything())
	for _, lease := range leases {
		if address := ipam.Address(lease); address.IsValid() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Sync is called again and again, since each start of the switch makes a new interface.
func (u *Underlay) Sync(ctx context.Context, list []control.Port) error {
	at := slices.IndexFunc(list, func(port control.Port) bool { return port.Kernel != nil })
	if at < 0 {
		return errors.New("VXLAN needs the switch's kernel interface: set kni = yes in its configuration")
	}
	link, err := netlink.LinkByName(list[at].Kernel.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", list[at].Kernel.Name, err)
	}
	present, err := addressesOf(link)
	if err != nil {
		return err
	}
	local, err := u.lease(ctx, link, present)
	if err != nil {
		return err
	}
	if err := silenceUplinks(list, link); err != nil {
		return err
	}
	if err := u.configure(link, local, present); err != nil {
		return fmt.Errorf("cannot give %s the address %s: %w", link.Attrs().Name, local, err)
	}
	u.local.Store(&local)
	return nil
}

func addressesOf(link netlink.Link) ([]netip.Addr, error) {
	var addresses []netip.Addr
	list, err := netlink.AddrList(link, netlink.FAMILY_ALL)
	for _, entry := range list {
		address, _ := netip.AddrFromSlice(entry.IP)
		if address = address.Unmap(); address.Is4() || address.IsGlobalUnicast() {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

func (u *Underlay) lease(ctx context.Context, link netlink.Link, present []netip.Addr) (netip.Addr, error) {
	pool := ipam.Pool{Network: Name, Range: u.Range}
	if !pool.Range.IsValid() {
		if len(present) == 0 {
			return netip.Addr{}, fmt.Errorf("%s has no address: give it one, or use --underlay-range", link.Attrs().Name)
		}
		pool.Range = netip.PrefixFrom(present[0], present[0].BitLen())
	}
	if local := u.local.Load(); local != nil && pool.Range.Contains(*local) && slices.Contains(u.addresses(), *local) {
		return *local, nil
	}
	return u.Leases.Acquire(ctx, pool, ipam.Holder{ID: Name, Title: u.Leases.Node.Name})
}

func (u *Underlay) configure(link netlink.Link, local netip.Addr, present []netip.Addr) error {
	if !u.Range.IsValid() {
		return nil
	}
	entry := func(address netip.Addr) *netlink.Addr {
		return &netlink.Addr{
			IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(u.Range.Bits(), address.BitLen())},
			Flags: unix.IFA_F_NODAD,
		}
	}
	// The switch's state file can bring back an address that another node has by now.
	for _, address := range present {
		if address != local && u.Range.Contains(address) {
			if err := netlink.AddrDel(link, entry(address)); err != nil {
				return err
			}
		}
	}
	if !slices.Contains(present, local) {
		if err := netlink.AddrReplace(link, entry(local)); err != nil {
			return err
		}
	}
	if link.Attrs().Flags&net.FlagUp == 0 {
		return netlink.LinkSetUp(link)
	}
	return nil
}

// The node sees its uplinks' frames too. By default it would answer ARP there for the tunnel
// address, and so draw the tunnels' frames past the switch. Another node may ask before this one
// has any tunnel.
func silenceUplinks(list []control.Port, kernelPort netlink.Link) error {
	for _, port := range list {
		// Only a kernel interface has this file.
		now, _ := os.ReadFile("/proc/sys/net/ipv4/conf/" + port.Name + "/arp_ignore")
		if port.Kernel != nil || !bytes.HasPrefix(now, []byte("0")) {
			continue
		}
		if err := setARPIgnore(port.Name); err != nil {
			return fmt.Errorf("cannot set arp_ignore on %s: %w", port.Name, err)
		}
		// The switch asks for these again, which corrects a node that got a wrong answer.
		neighbours, _ := netlink.NeighList(kernelPort.Attrs().Index, netlink.FAMILY_V4)
		for _, neighbour := range neighbours {
			if neighbour.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) == 0 {
				_ = netlink.NeighDel(&neighbour)
			}
		}
	}
	return nil
}

// By netlink, since a pod can only read /proc/sys.
func setARPIgnore(name string) error {
	const arpIgnore = 19 // IPV4_DEVCONF_ARP_IGNORE

	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(link.Attrs().Index)
	families := nl.NewRtAttr(unix.IFLA_AF_SPEC, nil)
	families.AddRtAttr(unix.AF_INET, nil).AddRtAttr(unix.IFLA_INET_CONF, nil).AddRtAttr(arpIgnore, nl.Uint32Attr(1))
	request.AddData(header)
	request.AddData(families)
	_, err = request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}
