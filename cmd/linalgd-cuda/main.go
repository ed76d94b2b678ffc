//go:build cuda

// Command linalgd-cuda is the GPU worker, the only program that links the CUDA driver. linalgd starts one for each card.
package main

/*
#include <cuda.h>
#include <stdio.h>
#include <unistd.h>

// gorgonia.org/cu ends the process, with no status to act on, if cuInit fails. A constructor is the only code that runs
// before it does, so the failure is sent from here, as package protocol would send it.
__attribute__((constructor)) static void report_failed_init(void) {
	CUresult status = cuInit(0);
	if (status == CUDA_SUCCESS) return;
	const char *name, *meaning;
	if (cuGetErrorName(status, &name) != CUDA_SUCCESS) name = "CUDA_ERROR_UNKNOWN";
	if (cuGetErrorString(status, &meaning) != CUDA_SUCCESS) meaning = "the driver gives no reason";
	fprintf(stderr, "cuInit returned %s: %s\n", name, meaning);
	dprintf(3,
		"{\"failure\":{\"status\":503,\"code\":\"no_device\",\"title\":\"No device can take the job\",\"retryable\":true,"
		"\"detail\":\"cuInit returned %s\","
		"\"hint\":\"Check that nvidia-smi works here, that the driver matches its kernel module, and CUDA_VISIBLE_DEVICES.\","
		"\"cuda\":{\"library\":\"cuda\",\"call\":\"cuInit\",\"status\":\"%s\",\"status_code\":%d}}}\n",
		name, name, (int)status);
	_exit(1);
}
*/
import "C"

import (
	"os"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda"
	"github.com/linalgd/linalgd/internal/worker"
)

func main() {
	os.Exit(worker.Main(worker.Backend{
		Count: cuda.Count,
		Open: func(ordinal int, shared []byte, report func(error)) (device.Device, error) {
			return cuda.Open(ordinal, shared, report)
		},
	}))
}
