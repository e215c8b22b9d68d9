// SPDX-License-Identifier: BSD-3-Clause

// Package ports makes the switch's ports match the node's claims.
package ports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/node"
)

const longestLabel = 64

// Switch is the part of control.Client that is used here.
type Switch interface {
	Ports(ctx context.Context) ([]control.Port, error)
	Do(ctx context.Context, command string, arguments ...string) error
}

// Ends are the addresses of the cluster's tunnel ends. Local is not valid until this node has one.
type Ends struct {
	Local   netip.Addr
	Remotes []netip.Addr
}

// Syncer keeps no state, so a restart of either side needs no special case.
type Syncer struct {
	Switch Switch
	Paths  node.Paths
	// Overlay is the VLANs that tunnels use inside the switch.
	Overlay VLANs
}

// Sync deletes the ports that no claim needs, and adds those that are missing. It returns what went
// wrong for each claim, by UID. An error means that the switch's ports are unknown.
func (s Syncer) Sync(ctx context.Context, claims map[string]node.Claim, ends Ends) (map[string]error, error) {
	list, err := s.Switch.Ports(ctx)
	if err != nil {
		return nil, err
	}
	have := map[string]control.Port{}
	for _, port := range list {
		have[port.Name] = port
	}
	// A tunnel goes after its tenants, who would be on the uplink's VLAN without it.
	wanted := wantedPorts(claims)
	for _, isOurs := range []func(control.Port) bool{isAttachment, isTunnel} {
		for _, port := range list {
			if isOurs(port) && !wanted[port.Name] {
				klog.InfoS("Deleting a port", "port", port.Name, "label", port.Label)
				if err := s.Switch.Do(ctx, "port del", port.Name); err != nil {
					return nil, err
				}
				delete(have, port.Name)
			}
		}
	}

	problems := map[string]error{}
	for _, uid := range slices.Sorted(maps.Keys(claims)) {
		for _, attachment := range claims[uid].Attachments {
			if err := s.attach(ctx, have, claims[uid], attachment, ends); err != nil {
				problems[uid] = fmt.Errorf("%s: %w", attachment.Request, err)
			}
		}
	}
	return problems, s.removeStaleFiles(claims)
}

func isAttachment(port control.Port) bool { return node.IsAttachmentPort(port.Name) }

func wantedPorts(claims map[string]node.Claim) map[string]bool {
	wanted := map[string]bool{}
	for _, claim := range claims {
		for _, attachment := range claim.Attachments {
			wanted[attachment.Port()] = true
			wanted[tunnelName(attachment.Network.VNI)] = true
		}
	}
	return wanted
}

func (s Syncer) attach(ctx context.Context, have map[string]control.Port, claim node.Claim, a node.Attachment, ends Ends) error {
	vlan := a.Network.VLAN
	if a.Network.VNI != 0 {
		tunnel, err := s.tunnel(ctx, have, a.Network.VNI, ends)
		if err != nil {
			return err
		}
		vlan = tunnel.VLAN
	}
	if port, exists := have[a.Port()]; exists {
		if port.VLAN != vlan {
			return s.Switch.Do(ctx, "port set", port.Name, fmt.Sprint("vlan=", vlan))
		}
		return nil
	}
	err := s.Switch.Do(ctx, "port add", s.portText(claim, a, vlan))
	if refusal, ok := errors.AsType[*control.Refusal](err); ok {
		if refusal.Code == "full" {
			return fmt.Errorf("the node's switch is full: %w", err)
		}
		return fmt.Errorf("the switch refuses its port: %w", err)
	}
	if err == nil {
		klog.InfoS("Added a port", "port", a.Port(), "pod", klog.KRef(claim.Namespace, claim.Pod), "request", a.Request)
	}
	return err
}

// portText holds a pod to its VLAN, its MAC and its address, whatever its class says.
func (s Syncer) portText(claim node.Claim, a node.Attachment, vlan int) string {
	label := claim.Namespace + "/" + claim.Pod + "/" + a.Request
	words := []string{
		a.Port(), "label=" + label[max(0, len(label)-longestLabel):],
		fmt.Sprint("vlan=", vlan), "static=" + a.MAC, "check-source", "bpdu-guard",
	}
	add := func(wanted bool, word string) {
		if wanted {
			words = append(words, word)
		}
	}
	add(!a.IsKernel(), "master,dir="+s.Paths.Links+",private,mode=0666,max-peer-queues=8,max-peer-memory=32m")
	add(a.Address.IsValid(), "ip="+a.Address.Addr().String())
	add(a.Network.Rate != "", "rate="+a.Network.Rate)
	add(a.Network.FloodRate != "", "flood-rate="+a.Network.FloodRate)
	add(a.Network.Isolated, "isolated")
	return strings.Join(words, ",")
}

// This comes after the ports have gone, since a master would make its directory again.
func (s Syncer) removeStaleFiles(claims map[string]node.Claim) error {
	wanted := map[string]bool{}
	for _, claim := range claims {
		for _, attachment := range claim.Attachments {
			wanted[s.Paths.Directory(attachment)] = true
			wanted[s.Paths.Holder(attachment)] = true
		}
	}
	paths, err := filepath.Glob(s.Paths.Directory(node.Attachment{ID: "*"}))
	for _, path := range paths {
		if !wanted[path] {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
