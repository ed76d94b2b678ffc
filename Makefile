# `make run` and `make test` do their own set-up. Whatever they fetch goes in .tools.

GO ?= go
TOOLS := .tools
LINT := $(TOOLS)/lint/bin
PYTHON := $(CURDIR)/$(TOOLS)/python/bin
ifeq ($(shell uname),Darwin)
OPENBLAS_PACKAGE := libopenblas
OPENBLAS := $(CURDIR)/$(TOOLS)/openblas/lib/libopenblas.0.dylib
else
OPENBLAS_PACKAGE := libopenblas=*=*pthreads*
OPENBLAS := $(CURDIR)/$(TOOLS)/openblas/lib/libopenblas.so.0
endif
export PATH := $(PATH):$(CURDIR)/$(TOOLS)/prometheus/launch

.PHONY: run build openblas cuda test test-openblas test-go test-python test-e2e dist generate dashboard test-gpu sanitize gpu-tests fuzz check-kernels lint bench bench-arrays bench-decompositions bench-eigh bench-ozaki bench-out-of-core bench-accuracy bench-compute bench-algorithms bench-startup bench-go bench-cpu load goclient clean

# Flags go in ARGS, as in: make run ARGS='--listen 127.0.0.1:9000'
run: build
	@$(MAKE) --no-print-directory openblas || echo "Going on without it. A CPU then uses any OpenBLAS that is installed, or gonum."
	@if build/has-driver.sh; then $(MAKE) --no-print-directory cuda && build/cuda-libraries.sh; fi
	exec bin/linalgd $(ARGS)

# The server and the command line. With TAGS=static the server needs no C library, and cannot load OpenBLAS.
build:
	CGO_ENABLED=0 $(GO) build -trimpath -tags '$(TAGS)' -o bin/ ./cmd/linalgd ./cmd/linalg

# Fetches OpenBLAS to where bin/linalgd looks last.
openblas:
	build/conda-forge.sh $(TOOLS)/openblas '$(OPENBLAS_PACKAGE)'

cuda:
	build/with-cuda.sh $(GO) build -trimpath -tags cuda -o bin/linalgd-cuda ./cmd/linalgd-cuda

# A tarball of the programs, and the client's wheel.
dist: build cuda
	GO='$(GO)' build/dist.sh

# Rewrites what follows from the operations' declarations.
generate:
	$(GO) run ./internal/generate

dashboard:
	$(GO) run ./docker/dashboard >docker/helm/linalgd/files/dashboard.json

test: test-go test-python

# Only a machine that has no installer may go without. Any other failure to fetch stops the tests.
test-openblas:
	@if command -v micromamba || command -v mamba || command -v "$${CONDA_EXE:-conda}"; then \
		$(MAKE) --no-print-directory openblas; fi >/dev/null
	@test -e "$${LINALGD_TEST_OPENBLAS:-$(OPENBLAS)}" || \
		echo "Without micromamba or conda, OpenBLAS is tested only if LINALGD_TEST_OPENBLAS names its file."

# The race detector is ten times slower, so under it the conformance suite runs only on gonum, and keeps to small sizes. Nor does
# resident memory say anything there. Those, and the tests that are only arithmetic, run without it, with the flags of `build`, to
# share what that compiles.
WITHOUT_RACE := TestConformanceWithOpenBLAS|TestConformance/(GemmEdges|BroadcastingMemory|RecursiveLU)|TestCommands
test-go: export LINALGD_TEST_OPENBLAS ?= $(shell ls $(OPENBLAS) 2>/dev/null)
test-go: test-openblas
	@command -v promtool >/dev/null || build/debian.sh $(TOOLS)/prometheus prometheus || \
		echo "Without promtool, /metrics is checked by the linter inside it alone."
	GORACE=atexit_sleep_ms=0 $(GO) test -race -vet=off -skip '$(WITHOUT_RACE)' $$($(GO) list ./... | grep -v devicetest)
	CGO_ENABLED=0 $(GO) test -trimpath -vet=off ./internal/compute/device/...
	CGO_ENABLED=0 $(GO) test -trimpath -vet=off ./internal/server -run 'TenTimesTheLoad|TestCommands'

# The image, Compose, the chart, the dashboard, the alerts, replicas, the pages, the installs and the recipes, each with the real program.
test-e2e: export PATH := $(CURDIR)/$(TOOLS)/cluster/bin:$(PATH):$(CURDIR)/$(TOOLS)/debian/launch:$(CURDIR)/$(TOOLS)/languages/bin
test-e2e: dist
	command -v prometheus || build/debian.sh $(TOOLS)/prometheus prometheus
	command -v haproxy && command -v dnsmasq && command -v chromium && command -v debootstrap || \
		build/debian.sh $(TOOLS)/debian haproxy dnsmasq-base chromium fonts-dejavu-core debootstrap
	build/conda-forge.sh $(TOOLS)/cluster 'kubernetes-server=1.34' 'kubernetes-client=1.34' 'kubernetes-helm=4' etcd docker-compose buildah netavark
	build/conda-forge.sh $(TOOLS)/languages r-base r-curl r-jsonlite julia octave
	build/python-env.sh $(TOOLS)/python
	CGO_ENABLED=0 $(GO) test -trimpath -vet=off -count=1 -timeout 45m -tags e2e ./e2e $(ARGS)

# Runs each fuzz target in turn. `make test` runs only their seeds.
FUZZTIME ?= 1m
fuzz:
	grep -rEo --include='*_test.go' '^func Fuzz\w+' * | while IFS=': ' read -r file _ target; do \
		$(GO) test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit; done

test-python: build test-openblas
	build/python-env.sh $(TOOLS)/python
	$(PYTHON)/ruff check .
	$(PYTHON)/ruff format --check .
	$(PYTHON)/mypy
	cd python && $(PYTHON)/python -m pytest -q

# These need a GPU. gpu-tests only builds them, for a machine that has a card but no Go.
test-gpu: gpu-tests
	bin/device.test
	bin/worker.test

# The conformance suite under compute-sanitizer's memcheck, racecheck and initcheck.
sanitize: gpu-tests
	build/sanitize.sh bin/device.test

gpu-tests:
	build/with-cuda.sh $(GO) test -c -tags cuda -ldflags=-s -o bin/device.test ./internal/compute/device/cuda
	build/with-cuda.sh $(GO) test -c -tags cuda,faults -ldflags=-s -o bin/worker.test ./cmd/linalgd-cuda

# Compiles the device code, which needs no card.
check-kernels:
	build/conda-forge.sh $(TOOLS)/nvrtc 'cuda-nvrtc=12.*'
	LINALGD_TEST_NVRTC="$(CURDIR)/$(TOOLS)/nvrtc/lib/libnvrtc.so.12" $(GO) test ./internal/compute/device/cuda

# golangci-lint caches findings with absolute paths, so a cache shared between checkouts reports on another one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/$(TOOLS)/lint-cache
lint:
	build/conda-forge.sh $(TOOLS)/lint 'golangci-lint>=2.12'
	$(GO) mod tidy -diff
	$(GO) vet ./...
	$(GO) vet -tags static ./internal/compute/device/cpu/openblas ./internal/platform/gpumonitor/nvml
	build/with-cuda.sh $(GO) vet -tags cuda,faults,e2e ./...
	build/with-cuda.sh $(LINT)/golangci-lint run --build-tags cuda,faults,e2e

# These need a GPU, and python3 with NumPy, CuPy, PyTorch and matplotlib.
bench: build cuda load
	PYTHONPATH=python/src python3 bench/client.py $(ARGS)

bench-arrays: build cuda
	PYTHONPATH=python/src python3 bench/arrays.py $(ARGS)

bench-decompositions: build cuda
	PYTHONPATH=python/src python3 bench/decompositions.py $(ARGS)

bench-eigh: build cuda
	PYTHONPATH=python/src python3 bench/eigh.py $(ARGS)

bench-ozaki: build cuda
	PYTHONPATH=python/src python3 bench/ozaki.py $(ARGS)

bench-out-of-core: build cuda
	python3 bench/out_of_core.py $(ARGS)

bench-accuracy: build cuda openblas
	python3 bench/accuracy.py $(ARGS)

bench-compute: build cuda
	python3 bench/compute.py $(ARGS)

bench-algorithms: build cuda openblas
	PYTHONPATH=python/src python3 bench/algorithms.py $(ARGS)

bench-startup: build cuda
	PYTHONPATH=python/src python3 bench/startup.py $(ARGS)

# This needs only NumPy, and with ARGS='--device cpu --size 2048' no GPU.
bench-go: build goclient
	@if build/has-driver.sh; then $(MAKE) --no-print-directory cuda; fi
	PYTHONPATH=python/src python3 bench/go_client.py $(ARGS)

# This needs no GPU.
bench-cpu: build openblas
	build/python-env.sh $(TOOLS)/python
	PYTHONPATH=python/src $(PYTHON)/python bench/cpu.py $(ARGS)

load:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags=-s -o bin/linalgd-load ./bench/load

goclient:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags=-s -o bin/linalgd-goclient ./bench/goclient

clean:
	rm -rf bin dist .tools
