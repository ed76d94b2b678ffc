package devicetest

import "github.com/linalgd/linalgd/internal/compute/device"

// queues implements device.Queues. It holds each queue's work until Sync, and then runs it in the order that is most likely
// to expose a missing WaitEvent.
type queues struct {
	current device.Queue
	pending [device.QueueCount][]task
	// count is the number of pending tasks, and pushed that of all so far.
	count, pushed int
}

// task is deferred work. It may not start before the event that it waits for, if it has one.
type task struct {
	// number is the order in which it was queued.
	number   int
	waitsFor *event
	work     func()
}

type event struct{ happened bool }

func (q *queues) push(waitsFor *event, work func()) {
	q.count, q.pushed = q.count+1, q.pushed+1
	q.pending[q.current] = append(q.pending[q.current], task{q.pushed, waitsFor, work})
}

func (q *queues) UseQueue(queue device.Queue) { q.current = queue }

func (q *queues) RecordEvent() device.Event {
	e := &event{}
	q.push(nil, func() { e.happened = true })
	return e
}

func (q *queues) WaitEvent(e device.Event) {
	if e != nil {
		q.push(e.(*event), func() {})
	}
}

// SyncEvent does not wait, so that a kernel which uses it in place of WaitEvent goes wrong.
func (*queues) SyncEvent(device.Event) {}

// drain runs tasks until done. Of those that are free to start, it always takes the newest.
func (q *queues) drain(done func() bool) {
	for q.current = device.MainQueue; !done(); q.count-- {
		var newest *[]task
		for i, tasks := range q.pending {
			free := len(tasks) > 0 && (tasks[0].waitsFor == nil || tasks[0].waitsFor.happened)
			if free && (newest == nil || tasks[0].number > (*newest)[0].number) {
				newest = &q.pending[i]
			}
		}
		next := (*newest)[0]
		*newest = (*newest)[1:]
		next.work()
	}
}
