package cpu

// A long call of LAPACK runs in a child process, which a cancellation kills. That frees its cores and its memory at once, and
// disturbs no other job.
//
// The child's standard input carries the lapackCall and then a. Its reply, on file descriptor 3, is a lapackReply and then every
// view. Each side gives up the pages that it has sent, so that no matrix is held twice.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// replyFD is not standard output, since LAPACK prints there.
const replyFD = 3

// lapackReply is how a call ended. Code is empty for success.
type lapackReply struct {
	Info         int
	Code         problem.Code
	Detail, Hint string
}

// callInProcess starts command, which must run ServeLAPACK, and has it make the call.
func callInProcess(ctx context.Context, command []string, c lapackCall) (info int, err error) {
	replies, childsEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = replies.Close() }()
	var printed bytes.Buffer
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.ExtraFiles, child.Stderr = []*os.File{childsEnd}, &printed
	requests, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err = errors.Join(err, childsEnd.Close()); err != nil {
		return 0, cmp.Or(context.Cause(ctx), processFailed(c, err, ""))
	}
	reply, err := exchange(c, requests, bufio.NewReader(replies))
	err = errors.Join(err, requests.Close(), child.Wait())
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case err != nil:
		return 0, processFailed(c, err, printed.String())
	case reply.Code != "":
		return 0, problem.New(reply.Code, "%s", reply.Detail).WithHint("%s", reply.Hint)
	}
	return reply.Info, nil
}

func processFailed(c lapackCall, cause error, printed string) error {
	return problem.New(problem.DeviceError, "the process for LAPACK's %s failed: %v %.300s", c.Routine, cause, printed).
		WithHint("If it was killed, the node is probably out of memory: look for the OOM killer in its kernel log.")
}

func exchange(c lapackCall, requests io.Writer, replies *bufio.Reader) (reply lapackReply, err error) {
	header := c
	header.Views = slices.Clone(c.Views)
	for i, v := range c.Views {
		header.Views[i].Buffer = nil
		if i > 0 {
			discard(contents(v).Data)
		}
	}
	if err := gob.NewEncoder(requests).Encode(header); err != nil {
		return reply, err
	}
	if err := send(requests, c.Views[0]); err != nil {
		return reply, err
	}
	if err := gob.NewDecoder(replies).Decode(&reply); err != nil {
		return reply, err
	}
	return reply, receive(replies, c.Views...)
}

// ServeLAPACK is the child's side. It makes one call, and returns the exit status.
func (d Device) ServeLAPACK() int {
	if err := d.serveLAPACK(bufio.NewReader(os.Stdin), os.NewFile(replyFD, "replies")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (d Device) serveLAPACK(requests *bufio.Reader, replies io.Writer) error {
	var c lapackCall
	if err := gob.NewDecoder(requests).Decode(&c); err != nil {
		return err
	}
	s := newStream(context.Background(), d.OpenBLAS, &mappingPool{})
	for i, v := range c.Views {
		c.Views[i] = device.NewView(s.Alloc(array.Bytes(v.DType, v.Rows, v.Cols)), v.DType, v.Rows, v.Cols)
	}
	library := s.lapackFor(c.Views[0].DType)
	if s.err != nil {
		return s.err
	}
	if err := receive(requests, c.Views[0]); err != nil {
		return err
	}
	go func() {
		// The input ends when the worker has its reply, or has died.
		_, _ = requests.ReadByte()
		os.Exit(0)
	}()
	info, err := c.run(library)
	reply := lapackReply{Info: info}
	if err != nil {
		why := problem.From(err)
		reply.Code, reply.Detail, reply.Hint = why.Code, why.Detail, why.Hint
	}
	debug.FreeOSMemory()
	if err := gob.NewEncoder(replies).Encode(reply); err != nil {
		return err
	}
	return send(replies, c.Views...)
}

// send writes views, whose entries are undefined afterwards.
func send(to io.Writer, views ...device.View) error {
	const pieceBytes = 16 << 20
	for _, v := range views {
		for piece := range slices.Chunk(contents(v).Data, pieceBytes) {
			if _, err := to.Write(piece); err != nil {
				return err
			}
			discard(piece)
		}
	}
	return nil
}

func receive(from io.Reader, views ...device.View) error {
	for _, v := range views {
		if _, err := io.ReadFull(from, contents(v).Data); err != nil {
			return err
		}
	}
	return nil
}

// discard gives the whole pages of some memory back to the system. Failing to do so only keeps them in use.
func discard(data []byte) {
	page := os.Getpagesize()
	if skipped := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(page)); len(data) >= skipped+page {
		_ = unix.Madvise(data[skipped:][:(len(data)-skipped)/page*page], unix.MADV_DONTNEED)
	}
}
