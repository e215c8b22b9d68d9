// SPDX-License-Identifier: BSD-3-Clause

// Package ipam hands out IP addresses across the cluster.
//
// An address in use is a Lease that is named after its network and itself. The API server lets only
// one node create it. Its Node owns it, so it cannot outlast that.
package ipam

import (
	"context"
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"vecnet/k8s-agent/internal/network"
	"vecnet/k8s-agent/internal/node"
)

// The keys of a Lease's labels, and of its annotation.
const (
	NetworkLabel = node.Driver + "/network"
	nodeLabel    = node.Driver + "/node"
	holderLabel  = node.Driver + "/holder"
	addressKey   = node.Driver + "/address"
)

// Pool is where an address may come from.
type Pool struct {
	Network string
	Range   netip.Prefix
	Exclude []network.Block
}

// Holder is who needs an address.
type Holder struct {
	ID    string // unique on its node, and fit for a label
	Title string // for people; the same title gets the same address if that is free
}

// Leases are those of one node.
type Leases struct {
	Client coordinationclient.LeaseInterface
	Node   *corev1.Node
}

// Address is the one that a Lease stands for.
func Address(lease *coordinationv1.Lease) netip.Addr {
	address, _ := netip.ParseAddr(lease.Annotations[addressKey])
	return address
}

func (l Leases) list(ctx context.Context, selector labels.Set) ([]coordinationv1.Lease, error) {
	list, err := l.Client.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("cannot list addresses: %w", err)
	}
	return list.Items, nil
}

// Acquire returns the holder's address, which it first takes from the pool if there is none.
func (l Leases) Acquire(ctx context.Context, pool Pool, holder Holder) (netip.Addr, error) {
	own, err := l.list(ctx, labels.Set{nodeLabel: string(l.Node.UID), holderLabel: holder.ID})
	if err != nil {
		return netip.Addr{}, err
	}
	for _, lease := range own {
		if pool.Range.Contains(Address(&lease)) {
			return Address(&lease), nil
		}
		if err := l.delete(ctx, lease); err != nil {
			return netip.Addr{}, err
		}
	}

	var taken map[netip.Addr]bool
	for address := range pool.candidates(holder.Title) {
		if taken[address] {
			continue
		}
		_, err := l.Client.Create(ctx, l.lease(pool.Network, holder, address), metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return address, err
		}
		// The first try is usually free, so the network is listed only now.
		others, err := l.list(ctx, labels.Set{NetworkLabel: pool.Network})
		if err != nil {
			return netip.Addr{}, err
		}
		taken = map[netip.Addr]bool{}
		for _, lease := range others {
			taken[Address(&lease)] = true
		}
	}
	return netip.Addr{}, fmt.Errorf("every address of %s on %s is in use: widen the range, or delete a pod",
		pool.Range, pool.Network)
}

// Held is an address that a pod has.
type Held struct {
	Network string
	Holder  Holder
	Address netip.Addr
}

// Restore makes each missing Lease again, such as after its namespace was deleted. It returns the
// addresses that another holder has taken meanwhile.
func (l Leases) Restore(ctx context.Context, all []Held) ([]Held, error) {
	own, err := l.list(ctx, labels.Set{nodeLabel: string(l.Node.UID)})
	if err != nil {
		return nil, err
	}
	leased := map[string]bool{}
	for _, lease := range own {
		leased[lease.Labels[holderLabel]] = true
	}
	var lost []Held
	for _, held := range all {
		if leased[held.Holder.ID] {
			continue
		}
		_, err := l.Client.Create(ctx, l.lease(held.Network, held.Holder, held.Address), metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			lost = append(lost, held)
		} else if err != nil {
			return lost, err
		}
	}
	return lost, nil
}

// Release gives up each of this node's addresses whose holder is not to be kept.
func (l Leases) Release(ctx context.Context, keep func(holderID string) bool) error {
	own, err := l.list(ctx, labels.Set{nodeLabel: string(l.Node.UID)})
	for _, lease := range own {
		if err == nil && !keep(lease.Labels[holderLabel]) {
			err = l.delete(ctx, lease)
		}
	}
	return err
}

func (l Leases) delete(ctx context.Context, lease coordinationv1.Lease) error {
	// If it has gone meanwhile, another node may have the same name by now.
	err := l.Client.Delete(ctx, lease.Name, *metav1.NewPreconditionDeleteOptions(string(lease.UID)))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (l Leases) lease(network string, holder Holder, address netip.Addr) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:        network + "-" + strings.ReplaceAll(address.StringExpanded(), ":", "-"),
			Labels:      labels.Set{NetworkLabel: network, nodeLabel: string(l.Node.UID), holderLabel: holder.ID},
			Annotations: map[string]string{addressKey: address.String()},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "v1", Kind: "Node", Name: l.Node.Name, UID: l.Node.UID},
			},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder.Title},
	}
}

// A pool is searched in its first 2^20 addresses, which bounds the time for an IPv6 prefix.
const mostBits = 20

// candidates yields each usable address once, from a place that the title chooses.
func (p Pool) candidates(title string) func(yield func(netip.Addr) bool) {
	bits := min(p.Range.Addr().BitLen()-p.Range.Bits(), mostBits)
	size := uint32(1) << bits
	hash := fnv.New32a()
	hash.Write([]byte(title))

	return func(yield func(netip.Addr) bool) {
		for i := range size {
			offset := (hash.Sum32() + i) % size
			bytes := p.Range.Addr().AsSlice()
			for at := range 3 {
				bytes[len(bytes)-1-at] |= byte(offset >> (8 * at))
			}
			address, _ := netip.AddrFromSlice(bytes)
			// The first is the network's own, and the last is for broadcast (but see RFC 3021).
			reserved := size > 2 && (offset == 0 || offset == size-1)
			excluded := slices.ContainsFunc(p.Exclude, func(b network.Block) bool { return b.Contains(address) })
			if !reserved && !excluded && !yield(address) {
				return
			}
		}
	}
}
