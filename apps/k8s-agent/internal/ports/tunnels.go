// SPDX-License-Identifier: BSD-3-Clause

package ports

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/klog/v2"

	"vecnet/k8s-agent/internal/control"
)

const (
	tunnelLabel = "k8s-vni-"
	mostRemotes = 255
)

// VLANs is a range such as "3840-4094", or a single VLAN. It is a flag.Value.
type VLANs struct {
	First, Last int
}

func (v VLANs) String() string { return fmt.Sprintf("%d-%d", v.First, v.Last) }

// Set parses the range.
func (v *VLANs) Set(text string) error {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	v.First, _ = strconv.Atoi(first)
	v.Last, _ = strconv.Atoi(last)
	if v.First < 1 || v.Last < v.First || v.Last > 4094 {
		return errors.New("use VLANs from 1 to 4094, such as 3840-4094")
	}
	return nil
}

// Contains reports whether the VLAN is in the range.
func (v VLANs) Contains(vlan int) bool { return v.First <= vlan && vlan <= v.Last }

func tunnelName(vni int) string { return fmt.Sprint("vxlan:", vni) }

func isTunnel(port control.Port) bool { return strings.HasPrefix(port.Label, tunnelLabel) }

// tunnel makes the port of a VNI lead to every other node.
func (s Syncer) tunnel(ctx context.Context, have map[string]control.Port, vni int, ends Ends) (control.Port, error) {
	port, exists := have[tunnelName(vni)]
	switch {
	case exists && !isTunnel(port):
		return port, fmt.Errorf("the switch's own configuration has vni %d: give the class another", vni)
	case !ends.Local.IsValid() && exists:
		return port, nil
	case !ends.Local.IsValid():
		return port, errors.New("this node has no tunnel address yet: see the log of its pod vecnet-agent")
	case len(ends.Remotes) > mostRemotes:
		return port, fmt.Errorf("a VXLAN can span %d nodes: run vecnet on fewer", mostRemotes+1)
	}

	want := map[string]string{"local": ends.Local.String(), "remote": join(ends.Remotes)}
	keys := "local=" + want["local"]
	if len(ends.Remotes) > 0 {
		keys += ",remote=" + want["remote"]
	} else if exists {
		keys += ",no-remote"
	}
	var err error
	switch {
	case !exists:
		port = control.Port{Name: tunnelName(vni), Label: fmt.Sprint(tunnelLabel, vni)}
		if port.VLAN, err = s.freeVLAN(have); err == nil {
			err = s.Switch.Do(ctx, "port add", fmt.Sprintf("%s,label=%s,vlan=%d,%s", port.Name, port.Label, port.VLAN, keys))
		}
	case port.Keys["local"] != want["local"] || port.Keys["remote"] != want["remote"]:
		err = s.Switch.Do(ctx, "port set", port.Name, keys)
	default:
		return port, nil
	}
	if err != nil {
		return port, fmt.Errorf("cannot set up %s: %w", port.Name, err)
	}
	klog.InfoS("Set a tunnel's ends", "port", port.Name, "local", ends.Local, "remotes", len(ends.Remotes))
	port.Keys = want
	have[port.Name] = port
	return port, nil
}

func join(addresses []netip.Addr) string {
	var words []string
	for _, address := range slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare) {
		words = append(words, address.String())
	}
	return strings.Join(words, ",")
}

// freeVLAN finds one that no port names. An uplink that named it would carry the tunnel's tenants.
func (s Syncer) freeVLAN(have map[string]control.Port) (int, error) {
	var used []VLANs
	for _, port := range have {
		used = append(used, VLANs{port.VLAN, port.VLAN})
		for text := range strings.SplitSeq(port.Trunk, ",") {
			if trunk := (VLANs{}); port.Keys["trunk"] != "" && trunk.Set(text) == nil {
				used = append(used, trunk)
			}
		}
	}
	for vlan := s.Overlay.Last; vlan >= s.Overlay.First; vlan-- {
		if !slices.ContainsFunc(used, func(v VLANs) bool { return v.Contains(vlan) }) {
			return vlan, nil
		}
	}
	return 0, fmt.Errorf("none of the VLANs %s is free for it: take them out of the uplink's trunk, or widen --overlay-vlans", s.Overlay)
}

// LargestMTU is the most that a network can have: the switch's smallest way out, less any tunnel's headers.
func LargestMTU(list []control.Port, tunnelled bool, ends Ends) int {
	mtu := 0
	for _, port := range list {
		// A port is an underlay only while there is a tunnel.
		if (port.Uplink || port.Underlay || port.Kernel != nil) && port.MTU > 0 && (mtu == 0 || port.MTU < mtu) {
			mtu = port.MTU
		}
	}
	if mtu == 0 {
		mtu = 1500
	}
	switch {
	case !tunnelled:
		return mtu
	case ends.Local.Is6():
		return mtu - 70
	default:
		return mtu - 50
	}
}
