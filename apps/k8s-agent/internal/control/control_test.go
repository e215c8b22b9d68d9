// SPDX-License-Identifier: BSD-3-Clause

package control

import (
	"errors"
	"io"
	"net"
	"path/filepath"
	"testing"
)

// answering serves one request, and returns its text afterwards.
func answering(t *testing.T, answer string) (Client, <-chan string) {
	client := Client{Socket: filepath.Join(t.TempDir(), "s")}
	listener, err := net.Listen("unix", client.Socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	asked := make(chan string, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			request, _ := io.ReadAll(conn)
			asked <- string(request)
			conn.Write([]byte(answer))
			conn.Close()
		}
	}()
	return client, asked
}

func TestAListOnSeveralLines(t *testing.T) {
	client, asked := answering(t, "{\"ports\": [\n{\"name\": \"a\", \"vlan\": null},\n{\"name\": \"b\", \"vlan\": 7}\n]}")
	list, err := client.Ports(t.Context())
	if err != nil || len(list) != 2 || list[1].VLAN != 7 {
		t.Errorf("got %v, %v", list, err)
	}
	if request := <-asked; request != `{"arguments":[],"command":"port list"}`+"\n" {
		t.Errorf("asked %s", request)
	}
}

func TestARefusalKeepsItsCode(t *testing.T) {
	client, _ := answering(t, `{"error": "no room", "status": 2, "code": "full"}`)
	err := client.Do(t.Context(), "port add", "x")
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code != "full" || errors.Is(err, ErrDown) {
		t.Errorf("got %v", err)
	}
}

func TestNoAnswerOrHalfOfOneMeansDown(t *testing.T) {
	cut, _ := answering(t, `{"ports": [`)
	for _, client := range []Client{cut, {Socket: filepath.Join(t.TempDir(), "absent")}} {
		if _, err := client.Ports(t.Context()); !errors.Is(err, ErrDown) {
			t.Errorf("got %v", err)
		}
	}
}
