package device

// Queue is one of a stream's queues. The work of one queue is done in order, and that of two queues may overlap.
type Queue int

// The queues. Only MainQueue may allocate, free, or write results such as a norm to the host.
const (
	MainQueue Queue = iota
	// LookAheadQueue is for work that everything else will wait for, such as LU's next panel. It goes first when the device is busy.
	LookAheadQueue
	// UploadQueue and DownloadQueue are for copies to and from the device.
	UploadQueue
	DownloadQueue
	QueueCount
)

// Event marks a point in a queue's work, as a CUDA event does. It is valid until Sync. A nil event has already happened.
type Event any

// Queues lets one job overlap its own work. These calls take effect even after a failure, so that MainQueue never frees
// memory that another queue is still using.
type Queues interface {
	// UseQueue sends the primitives that follow to a queue. Begin and Sync go back to MainQueue, and Sync waits for all queues.
	UseQueue(Queue)
	// RecordEvent returns an event that happens once the current queue has done the work that it has so far.
	RecordEvent() Event
	// WaitEvent holds the current queue's later work back until the event. The caller does not wait.
	WaitEvent(Event)
	// SyncEvent makes the caller wait for the event. Results in host memory are still undefined until Sync.
	SyncEvent(Event)
	// SyncMainQueue is Sync for MainQueue alone, which must be in use. The other queues go on, and events stay valid. It delivers the
	// results of searches, such as MinInt32's, but not those of a copy or a factorization.
	SyncMainQueue() error
}
