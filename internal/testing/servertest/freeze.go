package servertest

import (
	"syscall"
	"testing"
)

// Freeze stops a child of the test process with SIGSTOP, and returns once all of its threads have stopped.
// Sending the signal is not enough: the other threads run on until one of them is scheduled and handles it.
func Freeze(t *testing.T, pid int) {
	t.Helper()
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); err != nil || status.Exited() || status.Signaled() {
		t.Fatalf("process %d did not stop: status %#x, error %v", pid, status, err)
	}
}
