// SPDX-License-Identifier: BSD-3-Clause

package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const format = 1

// Paths are the same in the agent's container, in the switch's and on the node.
type Paths struct {
	State  string // lasts across a reboot
	Links  string // emptied by a reboot, and closed to all but root
	CDI    string
	Socket string
}

// Hook is where the container runtime finds the hook.
func (p Paths) Hook() string { return filepath.Join(p.State, "vecnet-k8s-hook") }

// Claim is a prepared claim's record.
func (p Paths) Claim(uid string) string { return filepath.Join(p.State, "claims", uid+".json") }

// Spec is its CDI file.
func (p Paths) Spec(uid string) string { return filepath.Join(p.CDI, Driver+"-"+uid+".json") }

// Directory holds a link's socket, and is mounted into the pod.
func (p Paths) Directory(a Attachment) string { return filepath.Join(p.Links, a.Domain()) }

// Holder is empty from the preparing of an attachment until the hook notes who has it.
func (p Paths) Holder(a Attachment) string { return p.Directory(a) + ".holder" }

// WriteJSON replaces a file in one step, since a runtime or a hook may read it at any time.
func WriteJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Remove takes a file that is gone already as removed.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Save records a claim.
func (p Paths) Save(claim Claim) error {
	claim.Format = format
	return WriteJSON(p.Claim(claim.UID), claim)
}

// Load reads one record.
func Load(path string) (Claim, error) {
	var claim Claim
	text, err := os.ReadFile(path)
	if err != nil {
		return claim, err
	}
	if json.Unmarshal(text, &claim) != nil || claim.Format != format {
		return claim, fmt.Errorf("%s is damaged, or of a later release: delete it and its pod", path)
	}
	return claim, nil
}

// LoadAll reads every record. A damaged one is an error: to pass over it would delete a pod's port.
func (p Paths) LoadAll() (map[string]Claim, error) {
	if err := os.MkdirAll(filepath.Dir(p.Claim("")), 0o700); err != nil {
		return nil, err
	}
	paths, err := filepath.Glob(p.Claim("*"))
	claims := map[string]Claim{}
	for _, path := range paths {
		claim, err := Load(path)
		if err != nil {
			return nil, err
		}
		claims[claim.UID] = claim
	}
	return claims, err
}
