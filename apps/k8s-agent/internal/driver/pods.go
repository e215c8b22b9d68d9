// SPDX-License-Identifier: BSD-3-Clause

package driver

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podOf finds the pod that a claim is for. Of several, the hook admits one at a time.
func (d *Driver) podOf(ctx context.Context, claim *resourcev1.ResourceClaim) (*corev1.Pod, error) {
	for _, user := range claim.Status.ReservedFor {
		if user.APIGroup != "" || user.Resource != "pods" {
			continue
		}
		if pod, err := d.Pods.Pods(claim.Namespace).Get(user.Name); err == nil && pod.UID == user.UID {
			return pod, nil
		}
		// The kubelet may have heard of it first.
		return d.Client.CoreV1().Pods(claim.Namespace).Get(ctx, user.Name, metav1.GetOptions{})
	}
	return nil, errors.New("the claim is reserved for no pod")
}

// entryOf returns the name that a pod has for a claim, or "".
func entryOf(pod *corev1.Pod, claim string) string {
	for _, entry := range pod.Spec.ResourceClaims {
		if entry.ResourceClaimName != nil && *entry.ResourceClaimName == claim {
			return entry.Name
		}
	}
	for _, entry := range pod.Status.ResourceClaimStatuses {
		if entry.ResourceClaimName != nil && *entry.ResourceClaimName == claim {
			return entry.Name
		}
	}
	return ""
}

// usersOf names the containers that get one request of a claim.
func usersOf(pod *corev1.Pod, claim, request string) []string {
	entry := entryOf(pod, claim)
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if slices.ContainsFunc(container.Resources.Claims, func(c corev1.ResourceClaim) bool {
			return c.Name == entry && (c.Request == "" || c.Request == request)
		}) {
			names = append(names, container.Name)
		}
	}
	return names
}
