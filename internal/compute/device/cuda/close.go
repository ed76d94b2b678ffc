//go:build cuda

package cuda

import (
	"runtime"

	"gorgonia.org/cu"
)

// Close waits for the card and destroys its context, which a Go program's exit does not do, since it runs no C exit handlers.
// No stream may be in use, and the device cannot be used again.
func (d *Device) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// These are never unlocked, so that the pinner makes no further call.
	for i := range d.host.slabs {
		d.host.slabs[i].changing.Lock()
	}
	if failed := d.makeCurrent(); failed != nil {
		return explain(failed)
	}
	if failed := d.check("cuCtxSynchronize", cu.Synchronize()); failed != nil {
		return explain(failed)
	}
	card, err := cu.CurrentDevice()
	if err != nil {
		return explain(d.check("cuCtxGetDevice", err))
	}
	// The libraries retain the primary context too, so releasing it would not destroy it.
	return explain(d.check("cuDevicePrimaryCtxReset", card.ResetPrimaryCtx()))
}
