// SPDX-License-Identifier: BSD-3-Clause

package driver

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
)

// Sweep mends what can change behind the agent's back, and warns the pods of what it cannot mend.
func (d *Driver) Sweep(ctx context.Context) error {
	d.lock.Lock()
	defer d.lock.Unlock()

	return errors.Join(d.forgetLostClaims(ctx), d.releaseAddresses(ctx), d.restoreAddresses(ctx), d.warnOfSwitch(ctx))
}

// forgetLostClaims undoes what the kubelet will never unprepare, such as after it has lost its own records.
func (d *Driver) forgetLostClaims(ctx context.Context) error {
	for uid, claim := range d.claims {
		if _, err := d.Pods.Pods(claim.Namespace).Get(claim.Pod); err == nil {
			continue
		}
		now, err := d.Client.ResourceV1().ResourceClaims(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err != nil || string(now.UID) != uid || len(d.resultsOf(now)) == 0 {
			klog.InfoS("Forgetting a claim that has gone", "claim", klog.KRef(claim.Namespace, claim.Name))
			if err := d.forget(uid); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) warn(claim node.Claim, reason, format string, arguments ...any) {
	if pod, err := d.Pods.Pods(claim.Namespace).Get(claim.Pod); err == nil {
		d.Events.Eventf(pod, corev1.EventTypeWarning, reason, format, arguments...)
	}
}

func holderOf(claim node.Claim, a node.Attachment) ipam.Holder {
	return ipam.Holder{ID: a.ID, Title: claim.Namespace + "/" + claim.Pod + "/" + a.Request}
}

func (d *Driver) restoreAddresses(ctx context.Context) error {
	var all []ipam.Held
	claims := map[string]node.Claim{}
	for _, claim := range d.claims {
		for _, a := range claim.Attachments {
			if a.Address.IsValid() {
				all = append(all, ipam.Held{Network: a.Network.Name(), Holder: holderOf(claim, a), Address: a.Address.Addr()})
				claims[a.ID] = claim
			}
		}
	}
	lost, err := d.Leases.Restore(ctx, all)
	for _, held := range lost {
		d.warn(claims[held.Holder.ID], "DuplicateAddress",
			"the Lease of %s was deleted, and another pod has that address now: create this pod again", held.Address)
	}
	return err
}

// warnOfSwitch tells running pods why some of their frames cannot leave the node.
func (d *Driver) warnOfSwitch(ctx context.Context) error {
	list, err := d.Syncer.Switch.Ports(ctx)
	if err != nil {
		return err
	}
	for _, claim := range d.claims {
		for _, port := range list {
			if port.State == "waiting" && (port.Keys["uplink"] != "" || port.Keys["bond"] != "") {
				d.warn(claim, "NoUplink", "the node's switch waits for its uplink: %s; see switch.conf", port.WaitsFor)
			}
		}
		for _, a := range claim.Attachments {
			if largest := ports.LargestMTU(list, a.Network.VNI != 0, d.Ends()); a.Network.MTU > largest {
				d.warn(claim, "MTUTooLarge", "%s has the MTU %d, and the node's switch and uplink now leave %d: create this pod again",
					a.Request, a.Network.MTU, largest)
			}
		}
	}
	return nil
}
