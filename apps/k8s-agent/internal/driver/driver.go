// SPDX-License-Identifier: BSD-3-Clause

// Package driver is the DRA plug-in: it prepares and unprepares claims for the kubelet.
package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/klog/v2"

	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
	"vecnet/k8s-agent/internal/underlay"
)

// Config is what a Driver works with.
type Config struct {
	Client kubernetes.Interface
	Pods   corelisters.PodLister // of this node
	Events record.EventRecorder
	Node   *corev1.Node
	// Cluster keeps the MACs of two clusters apart.
	Cluster string
	Paths   node.Paths
	Syncer  ports.Syncer
	Leases  ipam.Leases
	Ends    func() ports.Ends
	// Fail ends the agent.
	Fail func(error)
}

// Driver implements kubeletplugin.DRAPlugin.
type Driver struct {
	Config

	// The lock is held from the taking of an address until its claim is in the map.
	lock   sync.Mutex
	claims map[string]node.Claim
}

// New takes up the claims that an earlier agent has prepared.
func New(config Config) (*Driver, error) {
	claims, err := config.Paths.LoadAll()
	return &Driver{Config: config, claims: claims}, err
}

// PrepareResourceClaims returns an error for a claim until its ports exist. The kubelet then holds
// the pod back, shows the error as an event, and tries again.
func (d *Driver) PrepareResourceClaims(ctx context.Context, claims []*resourcev1.ResourceClaim) (map[types.UID]kubeletplugin.PrepareResult, error) {
	results := map[types.UID]kubeletplugin.PrepareResult{}
	for _, claim := range claims {
		start := time.Now()
		devices, err := d.prepare(ctx, claim)
		observePrepare(start, err)
		if err != nil {
			klog.ErrorS(err, "Cannot prepare a claim", "claim", klog.KObj(claim))
		}
		results[claim.UID] = kubeletplugin.PrepareResult{Devices: devices, Err: err}
	}
	return results, nil
}

func (d *Driver) prepare(ctx context.Context, claim *resourcev1.ResourceClaim) ([]kubeletplugin.Device, error) {
	pod, err := d.podOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if err := d.checkRuntime(ctx); err != nil {
		return nil, err
	}
	prepared, err := d.makePorts(ctx, claim, pod)
	if err != nil {
		return nil, err
	}
	// A reboot empties the CDI directory, and the kubelet then prepares each claim again.
	devices, err := d.writeSpec(prepared)
	if err != nil {
		return nil, err
	}
	return devices, d.writeStatus(ctx, prepared)
}

func (d *Driver) makePorts(ctx context.Context, claim *resourcev1.ResourceClaim, pod *corev1.Pod) (node.Claim, error) {
	d.lock.Lock()
	defer d.lock.Unlock()

	prepared, known := d.claims[string(claim.UID)]
	if !known {
		var err error
		if prepared, err = d.plan(ctx, claim, pod); err != nil {
			return prepared, err
		}
		if err := d.Paths.Save(prepared); err != nil {
			return prepared, err
		}
		d.claims[prepared.UID] = prepared
	}
	problems, err := d.sync(ctx)
	return prepared, errors.Join(err, problems[prepared.UID])
}

func (d *Driver) sync(ctx context.Context) (map[string]error, error) {
	problems, err := d.Syncer.Sync(ctx, d.claims, d.Ends())
	observeSync(d.claims, problems, err)
	return problems, err
}

// UnprepareResourceClaims lets a pod go even while the switch is down. Sync deletes its ports later.
func (d *Driver) UnprepareResourceClaims(ctx context.Context, claims []kubeletplugin.NamespacedObject) (map[types.UID]error, error) {
	d.lock.Lock()
	defer d.lock.Unlock()

	results := map[types.UID]error{}
	for _, claim := range claims {
		results[claim.UID] = d.forget(string(claim.UID))
	}
	if _, err := d.sync(ctx); err != nil {
		klog.ErrorS(err, "The ports of a pod that has gone will be deleted later")
	}
	return results, d.releaseAddresses(ctx)
}

func (d *Driver) forget(uid string) error {
	err := errors.Join(node.Remove(d.Paths.Spec(uid)), node.Remove(d.Paths.Claim(uid)))
	if err == nil {
		delete(d.claims, uid)
	}
	return err
}

// releaseAddresses gives up those that no claim has, however they came to be left.
func (d *Driver) releaseAddresses(ctx context.Context) error {
	held := map[string]bool{underlay.Name: true}
	for _, claim := range d.claims {
		for _, attachment := range claim.Attachments {
			held[attachment.ID] = true
		}
	}
	return d.Leases.Release(ctx, func(holder string) bool { return held[holder] })
}

// Sync repairs the switch's ports, such as after its restart, and returns all that is still wrong.
func (d *Driver) Sync(ctx context.Context) error {
	d.lock.Lock()
	defer d.lock.Unlock()

	problems, err := d.sync(ctx)
	var all []error
	for uid, problem := range problems {
		all = append(all, fmt.Errorf("pod %s/%s: %w", d.claims[uid].Namespace, d.claims[uid].Pod, problem))
	}
	slices.SortFunc(all, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(err, errors.Join(all...))
}

// HandleError takes the helper's errors, such as those of publishing the node's ports.
func (d *Driver) HandleError(_ context.Context, err error, message string) {
	klog.ErrorS(err, message)
	if !errors.Is(err, kubeletplugin.ErrRecoverable) {
		d.Fail(fmt.Errorf("%s: %w", message, err))
	}
}

// WatchHealthStatus is part of the interface. A port's health is in the switch's metrics.
func (d *Driver) WatchHealthStatus(context.Context, chan<- kubeletplugin.DeviceHealthReport) error {
	return kubeletplugin.ErrHealthNotSupported
}
