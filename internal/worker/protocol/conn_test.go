package protocol

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSendNeverBlocksAndKeepsItsOrder(t *testing.T) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	var ends [2]*Conn[ToWorker, ToWorker]
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "socket")
		socket, err := net.FileConn(file)
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		ends[i] = NewConn[ToWorker, ToWorker](socket.(*net.UnixConn))
	}
	sender, receiver := ends[0], ends[1]

	// Nobody reads yet, and this is many times what a socket holds.
	const count = 3000
	for i := range count {
		sender.Send(ToWorker{Drop: strings.Repeat("x", i)})
	}
	for i := range count {
		receiver.ExpectSoon(i%2 == 0)
		if message, err := receiver.Receive(); err != nil || len(message.Drop) != i {
			t.Fatalf("message %d has length %d, or %v", i, len(message.Drop), err)
		}
	}
	sender.Flush()
	closed := sender.Close()
	if _, err := receiver.Receive(); !errors.Is(err, io.EOF) || errors.Join(closed, receiver.Close()) != nil {
		t.Errorf("closing gave %v, and then %v", closed, err)
	}
}
