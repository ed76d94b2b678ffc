// Package nvml binds the few functions of the NVIDIA Management Library that monitoring needs. It loads the library at run
// time, so building it needs neither nvml.h nor cgo.
package nvml

import (
	"bytes"
	"fmt"
	"time"
	"unsafe"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/sharedlib"
)

type (
	status int32
	handle uintptr
)

// Constants from nvml.h.
const (
	success  status = 0
	timedOut status = 10

	coreSensor, slowdownThreshold = 0, 1
	corrected, uncorrected        = 0, 1
	sinceDriverLoaded             = 0
	xidEvents                     = 0x8
	noInstance                    = 0xFFFFFFFF
)

// memoryV2 is nvmlMemory_v2_t. The blank fields are its `reserved` and `free`.
type memoryV2 struct {
	version           uint32
	total, _, _, used uint64
}

// event is nvmlEventData_t. The blank fields are eventType and computeInstanceId.
type event struct {
	card           handle
	_, data        uint64
	gpuInstance, _ uint32
}

// calls are the library's functions. Open has their C names.
type calls struct {
	init        func() status
	errorString func(status) string
	count       func(*uint32) status
	byIndex     func(uint32, *handle) status
	getUUID     func(handle, *byte, uint32) status

	maxInstances    func(handle, *uint32) status
	instanceByIndex func(handle, uint32, *handle) status
	gpuInstanceID   func(handle, *uint32) status

	utilization            func(handle, *[2]uint32) status
	memory                 func(handle, *memoryV2) status
	temperature, threshold func(handle, int32, *uint32) status
	power, powerLimit      func(handle, *uint32) status
	eccErrors              func(handle, int32, int32, *uint64) status

	newEventSet func(*handle) status
	register    func(handle, uint64, handle) status
	wait        func(handle, *event, uint32) status
}

// Library is NVML, with every card that it shows.
type Library struct {
	calls
	cards  map[handle]*card
	events handle
}

type card struct {
	uuid        string
	reportsXids bool
	// instances has its MIG instances, by UUID.
	instances map[string]instance
}

type instance struct {
	handle      handle
	gpuInstance uint32
}

// Xid is a fault that the driver has reported.
type Xid struct {
	Number int    `json:"number"`
	Card   string `json:"card"`
	// Instances has the UUIDs of the MIG instances that it concerns: all of the card's, unless the driver says which.
	Instances []string `json:"instances,omitempty"`
}

// Open loads the library and finds the cards. One that does not answer is left out.
func Open() (*Library, error) {
	l := &Library{cards: map[handle]*card{}}
	if err := sharedlib.Bind("libnvidia-ml.so.1", map[string]any{
		"nvmlInit_v2": &l.init, "nvmlErrorString": &l.errorString, "nvmlDeviceGetCount_v2": &l.count,
		"nvmlDeviceGetHandleByIndex_v2": &l.byIndex, "nvmlDeviceGetUUID": &l.getUUID,
		"nvmlDeviceGetMaxMigDeviceCount": &l.maxInstances, "nvmlDeviceGetMigDeviceHandleByIndex": &l.instanceByIndex,
		"nvmlDeviceGetGpuInstanceId":    &l.gpuInstanceID,
		"nvmlDeviceGetUtilizationRates": &l.utilization, "nvmlDeviceGetMemoryInfo_v2": &l.memory,
		"nvmlDeviceGetTemperature": &l.temperature, "nvmlDeviceGetTemperatureThreshold": &l.threshold,
		"nvmlDeviceGetPowerUsage": &l.power, "nvmlDeviceGetEnforcedPowerLimit": &l.powerLimit, "nvmlDeviceGetTotalEccErrors": &l.eccErrors,
		"nvmlEventSetCreate": &l.newEventSet, "nvmlDeviceRegisterEvents": &l.register, "nvmlEventSetWait_v2": &l.wait,
	}); err != nil {
		return nil, err
	}
	if s := l.init(); s != success {
		return nil, l.failure("nvmlInit_v2", s)
	}
	var count uint32
	if s := l.count(&count); s != success {
		return nil, l.failure("nvmlDeviceGetCount_v2", s)
	}
	hasEvents := l.newEventSet(&l.events) == success
	for i := range count {
		var h handle
		if l.byIndex(i, &h) != success {
			continue
		}
		if uuid, ok := l.uuid(h); ok {
			l.cards[h] = &card{uuid, hasEvents && l.register(h, xidEvents, l.events) == success, map[string]instance{}}
		}
	}
	return l, nil
}

func (l *Library) uuid(h handle) (string, bool) {
	var text [96]byte
	s := l.getUUID(h, &text[0], uint32(len(text)))
	uuid, _, _ := bytes.Cut(text[:], []byte{0})
	return string(uuid), s == success
}

// findInstances adds a card's MIG instances. It never removes one that stops answering, since an Xid for it may be on its way.
func (l *Library) findInstances(h handle, c *card) {
	var count uint32
	if l.maxInstances(h, &count) != success {
		return
	}
	for i := range count {
		var found instance
		if l.instanceByIndex(h, i, &found.handle) != success || l.gpuInstanceID(found.handle, &found.gpuInstance) != success {
			continue
		}
		if uuid, ok := l.uuid(found.handle); ok {
			c.instances[uuid] = found
		}
	}
}

func (l *Library) failure(call string, s status) error {
	return fmt.Errorf("%s returned %d: %s", call, s, l.errorString(s))
}

// Read returns the readings of each card and MIG instance, by UUID. An instance has its own memory, and its card's other readings.
func (l *Library) Read() map[string]api.Card {
	read := map[string]api.Card{}
	for h, known := range l.cards {
		c := api.Card{ReportsXids: known.reportsXids}
		var percent [2]uint32
		if l.utilization(h, &percent) == success {
			c.Utilization = new(float64(percent[0]) / 100)
		}
		c.MemoryUsed, c.MemoryTotal = l.readMemory(h)
		c.Temperature = readValue(1, func(v *uint32) status { return l.temperature(h, coreSensor, v) })
		c.SlowdownTemperature = readValue(1, func(v *uint32) status { return l.threshold(h, slowdownThreshold, v) })
		c.Power = readValue(1000, func(v *uint32) status { return l.power(h, v) })
		c.PowerLimit = readValue(1000, func(v *uint32) status { return l.powerLimit(h, v) })
		c.ECCCorrected = readValue(1, func(v *uint64) status { return l.eccErrors(h, corrected, sinceDriverLoaded, v) })
		c.ECCUncorrected = readValue(1, func(v *uint64) status { return l.eccErrors(h, uncorrected, sinceDriverLoaded, v) })
		read[known.uuid] = c
		l.findInstances(h, known)
		for uuid, part := range known.instances {
			c.MemoryUsed, c.MemoryTotal = l.readMemory(part.handle)
			read[uuid] = c
		}
	}
	return read
}

func (l *Library) readMemory(h handle) (used, total *float64) {
	// This version leaves what the driver reserves out of used, as nvidia-smi does.
	m := memoryV2{version: uint32(unsafe.Sizeof(memoryV2{})) | 2<<24}
	if l.memory(h, &m) != success {
		return nil, nil
	}
	return new(float64(m.used)), new(float64(m.total))
}

// readValue divides a reading by perUnit, as from milliwatts to watts. It returns nil if the card does not report it.
func readValue[T uint32 | uint64](perUnit float64, read func(*T) status) *float64 {
	var value T
	if read(&value) != success {
		return nil
	}
	return new(float64(value) / perUnit)
}

// AwaitXid waits for the driver to report an Xid, and gives nil if the time ran out.
func (l *Library) AwaitXid(limit time.Duration) *Xid {
	var e event
	s := l.wait(l.events, &e, uint32(max(1, limit.Milliseconds())))
	if known := l.cards[e.card]; s == success && known != nil {
		xid := &Xid{Number: int(e.data), Card: known.uuid}
		for uuid, part := range known.instances {
			if e.gpuInstance == noInstance || e.gpuInstance == part.gpuInstance {
				xid.Instances = append(xid.Instances, uuid)
			}
		}
		return xid
	}
	// The wait fails at once if there are no cards or one is lost. Sleep, so that the caller does not spin.
	if s != timedOut {
		time.Sleep(limit)
	}
	return nil
}
