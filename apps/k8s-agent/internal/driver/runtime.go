// SPDX-License-Identifier: BSD-3-Clause

package driver

// A runtime that ignores CDI starts a pod without its link, and says nothing.

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"vecnet/k8s-agent/internal/node"
)

const cdiAdvice = "use containerd 2, containerd 1.7 with enable_cdi, or CRI-O"

var firstWithCDI = map[string]*version.Version{
	"containerd": version.MajorMinor(1, 7),
	"cri-o":      version.MajorMinor(1, 23),
}

// tooOld judges a text such as "containerd://1.6.20".
func tooOld(runtime string) bool {
	name, number, _ := strings.Cut(runtime, "://")
	parsed, err := version.ParseGeneric(number)
	return err == nil && firstWithCDI[name] != nil && parsed.LessThan(firstWithCDI[name])
}

// checkRuntime holds pods back if the runtime is too old, or has been seen to ignore CDI.
func (d *Driver) checkRuntime(ctx context.Context) error {
	victims := d.podsWithoutTheirLink()
	runtime := d.Node.Status.NodeInfo.ContainerRuntimeVersion
	if !tooOld(runtime) && len(victims) == 0 {
		return nil
	}
	// It may have been upgraded since the agent started.
	now, err := d.Client.CoreV1().Nodes().Get(ctx, d.Node.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	runtime = now.Status.NodeInfo.ContainerRuntimeVersion
	if tooOld(runtime) {
		return fmt.Errorf("the container runtime %s ignores CDI: %s", runtime, cdiAdvice)
	}
	if len(victims) > 0 {
		return fmt.Errorf("the container runtime %s ignores CDI, since the pod %s/%s runs without its link: %s; then delete that pod",
			runtime, victims[0].Namespace, victims[0].Name, cdiAdvice)
	}
	return nil
}

// WarnOfRuntime tells each pod that runs without its link.
func (d *Driver) WarnOfRuntime(ctx context.Context) error {
	victims := d.podsWithoutTheirLink()
	if len(victims) == 0 {
		return nil
	}
	err := d.checkRuntime(ctx)
	for _, pod := range victims {
		d.Events.Eventf(pod, corev1.EventTypeWarning, "RuntimeIgnoresCDI", "%v", err)
	}
	return err
}

// podsWithoutTheirLink finds containers that have started with no call of the hook.
func (d *Driver) podsWithoutTheirLink() []*corev1.Pod {
	d.lock.Lock()
	defer d.lock.Unlock()

	var victims []*corev1.Pod
	for _, claim := range d.claims {
		pod, err := d.Pods.Pods(claim.Namespace).Get(claim.Pod)
		if err == nil && slices.ContainsFunc(claim.Attachments, func(a node.Attachment) bool {
			holder, err := os.Stat(d.Paths.Holder(a))
			return err == nil && holder.Size() == 0 &&
				startedSince(pod, usersOf(pod, claim.Name, a.Request), holder.ModTime())
		}) {
			victims = append(victims, pod)
		}
	}
	return victims
}

// After a reboot, a pod's status still shows the containers that ran before it.
func startedSince(pod *corev1.Pod, containers []string, since time.Time) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(status corev1.ContainerStatus) bool {
			running := status.State.Running
			return slices.Contains(containers, status.Name) && running != nil &&
				!running.StartedAt.Time.Before(since.Truncate(time.Second))
		})
}
