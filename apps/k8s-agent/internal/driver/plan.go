// SPDX-License-Identifier: BSD-3-Clause

package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/network"
	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
)

const (
	longestInterfaceName = 15
	usualMTU             = 1500
)

// resultsOf lists the ports of this node that the scheduler has given to a claim.
func (d *Driver) resultsOf(claim *resourcev1.ResourceClaim) []resourcev1.DeviceRequestAllocationResult {
	if claim.Status.Allocation == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(claim.Status.Allocation.Devices.Results),
		func(r resourcev1.DeviceRequestAllocationResult) bool {
			return r.Driver != node.Driver || r.Pool != d.Node.Name
		})
}

// plan decides all about a claim's attachments, and takes their addresses.
func (d *Driver) plan(ctx context.Context, claim *resourcev1.ResourceClaim, pod *corev1.Pod) (node.Claim, error) {
	prepared := node.Claim{UID: string(claim.UID), Namespace: claim.Namespace, Name: claim.Name, Pod: pod.Name}
	// A template's claim has a random name, so its pod's is the one that comes again.
	owner := "claim " + claim.Name
	if _, generated := claim.Annotations[resourcev1.PodResourceClaimAnnotation]; generated {
		owner = "pod " + pod.Name
	}
	list, err := d.Syncer.Switch.Ports(ctx)
	if err != nil {
		return prepared, err
	}
	for _, result := range d.resultsOf(claim) {
		request, _, _ := strings.Cut(result.Request, "/")
		a := node.Attachment{
			ID:      node.NewID(prepared.UID, request),
			Request: request,
			Device:  result.Device,
			MAC:     node.NewMAC(d.Cluster, claim.Namespace, owner, request),
		}
		if a.Network, err = d.networkOf(claim, result, list); err == nil {
			err = d.checkUse(prepared, a, pod)
		}
		if err != nil {
			return prepared, fmt.Errorf("%s: %w", request, err)
		}
		prepared.Attachments = append(prepared.Attachments, a)
	}

	for i, a := range prepared.Attachments {
		if !a.Network.Range.IsValid() {
			continue
		}
		address, err := d.Leases.Acquire(ctx,
			ipam.Pool{Network: a.Network.Name(), Range: a.Network.Range, Exclude: a.Network.Exclude},
			holderOf(prepared, a))
		if err != nil {
			// Two pods that each kept a part of what they need could wait for each other.
			return prepared, errors.Join(fmt.Errorf("%s: %w", a.Request, err), d.releaseAddresses(ctx))
		}
		prepared.Attachments[i].Address = netip.PrefixFrom(address, a.Network.Range.Bits())
	}
	return prepared, nil
}

// networkOf reads the parameters of a request's class, as they were when the claim was allocated.
func (d *Driver) networkOf(claim *resourcev1.ResourceClaim, result resourcev1.DeviceRequestAllocationResult, list []control.Port) (network.Network, error) {
	if result.AdminAccess != nil && *result.AdminAccess {
		return network.Network{}, errors.New("a port cannot be shared: take adminAccess out of the claim")
	}
	parent, _, _ := strings.Cut(result.Request, "/")
	var parameters [][]byte
	for _, config := range claim.Status.Allocation.Devices.Config {
		applies := len(config.Requests) == 0 || slices.Contains(config.Requests, result.Request) || slices.Contains(config.Requests, parent)
		if !applies || config.Opaque == nil || config.Opaque.Driver != node.Driver {
			continue
		}
		if config.Source != resourcev1.AllocationConfigSourceClass {
			return network.Network{}, errors.New("only a DeviceClass may set a network's parameters: take config out of the claim")
		}
		parameters = append(parameters, config.Opaque.Parameters.Raw)
	}

	n, err := network.Parse(parameters...)
	largest := ports.LargestMTU(list, n.VNI != 0, d.Ends())
	switch {
	case len(parameters) == 0:
		err = errors.New("it has no opaque parameters for the driver " + node.Driver)
	case err != nil:
	case d.Syncer.Overlay.Contains(n.VLAN):
		err = fmt.Errorf("vlan %d: the VLANs %s are kept for tunnels, by --overlay-vlans", n.VLAN, d.Syncer.Overlay)
	case n.MTU > largest:
		err = fmt.Errorf("mtu %d: this node's switch and uplink leave %d; lower it, or raise theirs", n.MTU, largest)
	}
	if err != nil {
		return n, fmt.Errorf("bad DeviceClass %s: %w; correct it, and create the pod again", classOf(claim, result.Request), err)
	}
	n.MTU = cmp.Or(n.MTU, min(usualMTU, largest))
	return n, nil
}

func classOf(claim *resourcev1.ResourceClaim, name string) string {
	for _, request := range claim.Spec.Devices.Requests {
		if request.Name == name && request.Exactly != nil {
			return request.Exactly.DeviceClassName
		}
		for _, choice := range request.FirstAvailable {
			if request.Name+"/"+choice.Name == name {
				return choice.DeviceClassName
			}
		}
	}
	return ""
}

// checkUse refuses an attachment that the pod could not find under its name.
func (d *Driver) checkUse(prepared node.Claim, a node.Attachment, pod *corev1.Pod) error {
	named := func(other node.Attachment) bool { return other.Request == a.Request }
	switch {
	case slices.ContainsFunc(prepared.Attachments, named):
		return errors.New("a request gets one port: for several, make several requests")
	case len(usersOf(pod, prepared.Name, a.Request)) == 0:
		return errors.New("no container would get it: list its claim under a container's resources.claims")
	case a.IsKernel() && pod.Spec.HostNetwork:
		return errors.New("a kernel interface needs a network namespace: take hostNetwork out of the pod")
	case a.IsKernel() && (len(a.Request) > longestInterfaceName || a.Request == "eth0" || a.Request == "lo"):
		return fmt.Errorf("this is to be an interface's name: use up to %d characters, and not eth0 or lo", longestInterfaceName)
	}
	for _, other := range d.claims {
		if other.Namespace == pod.Namespace && entryOf(pod, other.Name) != "" && slices.ContainsFunc(other.Attachments, named) {
			return fmt.Errorf("the pod's claim %s has a request of this name too: rename one", other.Name)
		}
	}
	return nil
}
