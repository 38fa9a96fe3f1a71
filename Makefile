# The GPU side of the build; docs/cuda.md explains it. For the CPU, the go
# command is all that is needed.

CUDA_HOME ?= /usr/local/cuda
NVCC      ?= $(CUDA_HOME)/bin/nvcc
GO        ?= go
# More build tags: TAGS=mpi adds Open MPI.
TAGS      ?=
# The examples in the bundle; run.sh uses these three.
BUNDLED   ?= tagger treelstm bench

# NVIDIA's installers and conda put headers and libraries under targets/.
toolkit := $(firstword $(wildcard $(CUDA_HOME)/targets/$(shell uname -m)-linux $(CUDA_HOME)/targets/sbsa-linux) $(CUDA_HOME))
stubs   := $(firstword $(wildcard $(toolkit)/lib/stubs) $(toolkit)/lib64/stubs)
cgo     := CGO_ENABLED=1 CGO_CFLAGS="-O2 -I$(CURDIR)/cuda/include -I$(toolkit)/include" CGO_LDFLAGS="-L$(stubs)"

sources  := $(sort $(wildcard kernels/cuda/*.cu kernels/cuda/*.cuh))
programs := $(dir $(wildcard examples/*/main.go))
bundle   := build/gpu
comma    := ,
tags     := cuda$(addprefix $(comma),$(TAGS))

.PHONY: cuda cuda-env cuda-vet cuda-test cuda-test-nogpu gpu-bundle ptx ptx-check toolkit

# Builds everything with CUDA, and leaves the programs in build/bin.
cuda: toolkit
	$(cgo) $(GO) build -tags $(tags) ./...
	$(cgo) $(GO) build -tags $(tags) -o build/bin/ $(addprefix ./,$(programs))

# Prints the settings for any other go command: eval "$(make -s cuda-env)".
cuda-env: toolkit
	@echo 'export $(cgo) GOFLAGS=-tags=$(tags)'

cuda-vet: toolkit
	$(cgo) $(GO) build -tags $(tags) ./...
	$(cgo) $(GO) vet -tags $(tags) ./...

# Runs the tests on this machine's GPU, and fails if it has none.
cuda-test: toolkit
	$(cgo) $(GO) test -tags $(tags) ./cuda -gpu=require

# Checks what happens with no GPU, using the toolkit's stub as the driver.
cuda-test-nogpu: toolkit
	mkdir -p build/stub
	ln -sf $(stubs)/libcuda.so build/stub/libcuda.so.1
	$(cgo) LD_LIBRARY_PATH=$(CURDIR)/build/stub $(GO) test -tags $(tags) ./cuda -gpu=absent

# Builds a folder that tests and measures a GPU on a machine with no Go.
gpu-bundle: toolkit
	rm -rf $(bundle)
	mkdir -p $(bundle)
	$(cgo) $(GO) test -tags $(tags) -ldflags=-s -c -o $(bundle)/cuda.test ./cuda
	$(cgo) $(GO) build -tags $(tags) -ldflags=-s -o $(bundle)/ $(addprefix ./examples/,$(BUNDLED))
	cp cuda/run.sh $(bundle)/
	$(if $(filter mpi,$(TAGS)),cuda/pack-mpi.sh $(bundle)/openmpi.tar.gz)

# A driver refuses PTX newer than itself, so it comes from an old nvcc, for old architectures:
# one build for any card, and one for tensor cores. The stamp lets "go test" notice stale PTX without nvcc.
define compile-ptx
	@$(NVCC) --version | grep -q 'release 12\.4,' || { echo "the PTX needs nvcc 12.4: set CUDA_HOME or NVCC" >&2; exit 1; }
	mkdir -p build
	for arch in 50 90a; do \
		$(NVCC) -ptx -arch=compute_$$arch -std=c++17 -Werror=all-warnings -o build/nvcc.ptx kernels/cuda/steps.cu || exit; \
		{ echo "// Sources: $$(cat $(sources) | sha256sum | cut -d' ' -f1)"; cat build/nvcc.ptx; } >build/steps$$arch.ptx; \
	done
endef

ptx:
	$(GO) test ./cuda/internal/table -run TestHeaderMatchesGo -update
	$(compile-ptx)
	cp build/steps50.ptx build/steps90a.ptx kernels/cuda/

ptx-check:
	$(compile-ptx)
	cmp build/steps50.ptx kernels/cuda/steps50.ptx
	cmp build/steps90a.ptx kernels/cuda/steps90a.ptx

toolkit:
	@test -f $(toolkit)/include/cuda.h || { echo "no CUDA toolkit in $(CUDA_HOME): set CUDA_HOME" >&2; exit 1; }
