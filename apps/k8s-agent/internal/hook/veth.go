// SPDX-License-Identifier: BSD-3-Clause

package hook

import (
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"vecnet/k8s-agent/internal/node"
)

// plug gives the namespace its end of a veth pair, unless an earlier container of the pod has.
// The host's end stays down until the switch has shut it off from the node's own stack.
func plug(a node.Attachment, path string) error {
	namespace, err := netns.GetFromPath(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	inside, err := netlink.NewHandleAt(namespace, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer inside.Close()

	link, err := inside.LinkByName(a.Request)
	if _, missing := errors.AsType[netlink.LinkNotFoundError](err); missing {
		if err = makePair(a, namespace); err == nil {
			link, err = inside.LinkByName(a.Request)
		}
	}
	if err != nil {
		return err
	}
	if hostEnd, err := netlink.LinkByName(a.HostEnd()); err != nil || hostEnd.Attrs().Index != link.Attrs().ParentIndex {
		return fmt.Errorf("the pod has another interface named %s: rename the request", a.Request)
	}
	if a.Address.IsValid() {
		address := a.Address.Addr()
		err = inside.AddrReplace(link, &netlink.Addr{
			IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(a.Address.Bits(), address.BitLen())},
			Flags: unix.IFA_F_NODAD, // its lease has made it unique
		})
	}
	return errors.Join(err, inside.LinkSetUp(link))
}

func makePair(a node.Attachment, namespace netns.NsHandle) error {
	// The namespace of an earlier sandbox can linger, and its pair with it.
	if stale, err := netlink.LinkByName(a.HostEnd()); err == nil {
		if err := netlink.LinkDel(stale); err != nil && !errors.Is(err, unix.ENODEV) {
			return err
		}
	}
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.MTU = a.HostEnd(), a.Network.MTU
	pair := netlink.NewVeth(attributes)
	pair.PeerName, pair.PeerNamespace = a.Request, netlink.NsFd(namespace)
	mac, err := net.ParseMAC(a.MAC)
	if err != nil {
		return err
	}
	pair.PeerHardwareAddr = mac
	return netlink.LinkAdd(pair)
}
