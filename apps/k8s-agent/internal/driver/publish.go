// SPDX-License-Identifier: BSD-3-Clause

package driver

// What the driver tells others: the scheduler, the container runtime, and readers of a claim.

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourceapply "k8s.io/client-go/applyconfigurations/resource/v1"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/dynamic-resource-allocation/resourceslice"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"vecnet/k8s-agent/internal/node"
)

const (
	cdiKind    = node.Driver + "/port"
	cdiVersion = "0.5.0"
	linksInPod = "/run/vecring"
)

// Resources offers the scheduler a device for each port that pods may have on a node.
func Resources(nodeName string, count int) resourceslice.DriverResources {
	devices := make([]resourcev1.Device, count)
	for i := range devices {
		devices[i].Name = fmt.Sprint("port-", i)
	}
	var pool resourceslice.Pool
	for part := range slices.Chunk(devices, resourcev1.ResourceSliceMaxDevices) {
		pool.Slices = append(pool.Slices, resourceslice.Slice{Devices: part})
	}
	return resourceslice.DriverResources{Pools: map[string]resourceslice.Pool{nodeName: pool}}
}

func (d *Driver) writeSpec(claim node.Claim) ([]kubeletplugin.Device, error) {
	spec := cdi.Spec{Version: cdiVersion, Kind: cdiKind}
	var devices []kubeletplugin.Device
	for _, a := range claim.Attachments {
		holder, err := os.OpenFile(d.Paths.Holder(a), os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return nil, err
		}
		holder.Close()
		spec.Devices = append(spec.Devices, cdi.Device{Name: a.ID, ContainerEdits: d.edits(claim, a)})
		devices = append(devices, kubeletplugin.Device{
			Requests:     []string{a.Request},
			PoolName:     d.Node.Name,
			DeviceName:   a.Device,
			CDIDeviceIDs: []string{cdiKind + "=" + a.ID},
		})
	}
	return devices, node.WriteJSON(d.Paths.Spec(claim.UID), spec)
}

func (d *Driver) edits(claim node.Claim, a node.Attachment) cdi.ContainerEdits {
	variable := "VECNET_" + strings.ToUpper(strings.ReplaceAll(a.Request, "-", "_"))
	edits := cdi.ContainerEdits{
		Env: []string{
			variable + "=" + a.Inside(),
			variable + "_MAC=" + a.MAC,
			fmt.Sprint(variable, "_MTU=", a.Network.MTU),
		},
		// CDI's netDevices would fail at a container's restart, when the interface is there already.
		Hooks: []*cdi.Hook{{
			HookName: "createRuntime",
			Path:     d.Paths.Hook(),
			Args:     []string{path.Base(d.Paths.Hook()), d.Paths.Socket, d.Paths.Claim(claim.UID), a.Request, d.Paths.Holder(a)},
		}},
	}
	if a.Address.IsValid() {
		edits.Env = append(edits.Env, variable+"_ADDRESS="+a.Address.String())
	}
	if !a.IsKernel() {
		edits.Mounts = []*cdi.Mount{{
			HostPath:      d.Paths.Directory(a),
			ContainerPath: path.Join(linksInPod, a.Request),
			Options:       []string{"bind", "ro", "nosuid", "nodev", "noexec"},
		}}
	}
	return edits
}

func (d *Driver) writeStatus(ctx context.Context, claim node.Claim) error {
	status := resourceapply.ResourceClaimStatus()
	for _, a := range claim.Attachments {
		data := resourceapply.NetworkDeviceData().WithInterfaceName(a.Inside()).WithHardwareAddress(a.MAC)
		if a.Address.IsValid() {
			data.WithIPs(a.Address.String())
		}
		status.WithDevices(resourceapply.AllocatedDeviceStatus().
			WithDriver(node.Driver).WithPool(d.Node.Name).WithDevice(a.Device).WithNetworkData(data))
	}
	_, err := d.Client.ResourceV1().ResourceClaims(claim.Namespace).ApplyStatus(ctx,
		resourceapply.ResourceClaim(claim.Name, claim.Namespace).WithUID(types.UID(claim.UID)).WithStatus(status),
		metav1.ApplyOptions{FieldManager: node.Driver, Force: true})
	if err != nil {
		return fmt.Errorf("cannot write the claim's status: %w", err)
	}
	return nil
}
