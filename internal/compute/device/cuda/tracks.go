//go:build cuda

package cuda

import (
	"cmp"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// tracks are the CUDA streams of one job.
type tracks struct {
	// A CUDA stream's priority is fixed, so Main has one for each. Begin puts one of them in byTrack.
	byPriority [device.HighPriority + 1]cu.Stream
	byTrack    [device.QueueCount]cu.Stream
	// used has the helpers that have been switched to since Sync.
	used [device.QueueCount]bool
	// Products that run at once need a cuBLAS handle each, to give the same bits every time.
	mainBLAS, aheadBLAS lib.Handle
	// events are kept for the next marks. The first marked of them are in use.
	events []cu.Event
	marked int
}

func (s *stream) makeTracks() *problem.Call {
	least, greatest, err := cu.StreamPriorityRange()
	if err != nil {
		return s.check("cuCtxGetStreamPriorityRange", err)
	}
	for queue, priority := range map[*cu.Stream]int{
		&s.byPriority[device.NormalPriority]: least, &s.byPriority[device.HighPriority]: greatest,
		&s.byTrack[device.LookAheadQueue]: greatest, &s.byTrack[device.UploadQueue]: greatest, &s.byTrack[device.DownloadQueue]: greatest,
	} {
		if *queue, err = cu.MakeStreamWithPriority(priority, cu.NonBlocking); err != nil {
			return s.check("cuStreamCreateWithPriority", err, "priority", priority)
		}
	}
	for _, blas := range []*lib.Handle{&s.mainBLAS, &s.aheadBLAS} {
		if failed := lib.Check("cublasCreate", s.BLAS.Create(blas)); failed != nil {
			return failed
		}
		if failed := lib.Check("cublasSetMathMode", s.BLAS.SetMathMode(*blas, lib.FullPrecisionMath)); failed != nil {
			return failed
		}
	}
	return nil
}

func (s *stream) closeTracks() *problem.Call {
	failed := cmp.Or(lib.Check("cublasDestroy", s.BLAS.Destroy(s.mainBLAS)), lib.Check("cublasDestroy", s.BLAS.Destroy(s.aheadBLAS)))
	for i := range s.events {
		failed = cmp.Or(failed, s.check("cuEventDestroy", cu.DestroyEvent(&s.events[i])))
	}
	for _, queue := range append(s.byPriority[:], s.byTrack[device.LookAheadQueue:]...) {
		failed = cmp.Or(failed, s.check("cuStreamDestroy", queue.Destroy()))
	}
	return failed
}

func (s *stream) UseQueue(track device.Queue) {
	s.queue, s.blas, s.used[track] = s.byTrack[track], s.mainBLAS, true
	if track == device.LookAheadQueue {
		s.blas = s.aheadBLAS
	}
	s.succeeded(lib.Check("cublasSetStream", s.BLAS.SetStream(s.blas, s.handle())))
}

func (s *stream) RecordEvent() device.Event {
	if s.marked == len(s.events) {
		event, err := cu.MakeEvent(cu.DisableTiming)
		if !s.succeeded(s.check("cuEventCreate", err)) {
			return nil
		}
		s.events = append(s.events, event)
	}
	event := s.events[s.marked]
	s.marked++
	s.succeeded(s.check("cuEventRecord", event.Record(s.queue)))
	return event
}

func (s *stream) WaitEvent(mark device.Event) {
	if mark != nil {
		s.succeeded(s.check("cuStreamWaitEvent", s.queue.Wait(mark.(cu.Event), 0)))
	}
}

// waitForTracks blocks until every track that may have work is idle.
func (s *stream) waitForTracks() {
	for track, queue := range s.byTrack {
		if device.Queue(track) != device.MainQueue && !s.used[track] {
			continue
		}
		if failed := s.check("cuStreamSynchronize", queue.Synchronize()); failed != nil {
			s.fail(failed, failed)
		}
	}
}

// rejoin goes back to Main, once all tracks are idle.
func (s *stream) rejoin() {
	if s.queue != s.byTrack[device.MainQueue] {
		s.UseQueue(device.MainQueue)
	}
	s.used, s.marked = [device.QueueCount]bool{}, 0
}
