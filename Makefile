# What Debian does not package is installed here, once for all checkouts.
export SWITCHPOINT_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/switchpoint-dev

GO_TEST = go test -race -count 1
# These time real MPI programs, so nothing runs beside them.
TIMED = ./bench ./e2e
UNTIMED = $$(go list ./... | grep -vE '^switchpoint/(bench|e2e)$$')
# These repeat simulated sweeps many times, which the race detector makes four times slower.
RATES = ^Test(RateOf|DecisionsAre|AShort)
C_SOURCES = $(wildcard bench/src/*.c bench/testdata/*.c tools/figures/src/*.c internal/mpi/*/src/*.c internal/app/profiler/src/*.c internal/serve/chooser/*/*.c e2e/testdata/*.c)

PREFIX ?= /usr/local
DIST ?= dist
FUZZ_TIME ?= 10s

.PHONY: build manual install dist dist-aarch64 fuzz quickstart test test-full test-intel lint bench clean

build:
	go build -trimpath -o bin/ ./cmd/switchpoint

manual:
	rm -rf bin/man && mkdir -p bin/man
	go run -trimpath -tags manual ./cmd/switchpoint bin/man

install: build manual
	scripts/package install "$(DESTDIR)" "$(PREFIX)"

dist: build manual
	scripts/package dist "$(DIST)"

dist-aarch64: tools-aarch64 build manual
	CGO_ENABLED=1 GOARCH=arm64 CC=aarch64-linux-gnu-gcc go build -trimpath -o bin/aarch64/ ./cmd/switchpoint
	scripts/package dist "$(DIST)" aarch64

quickstart:
	@$(MAKE) -s -j 2 tools-run build
	bin/switchpoint sweep --partition local --budget 40s
	@echo; echo 'To apply it in this shell:  eval "$$(bin/switchpoint env)"'

test: tools-test
	$(GO_TEST) -skip '$(RATES)' $(UNTIMED)
	go test -count 1 -run '$(RATES)' ./tuner
	$(GO_TEST) -p 1 -timeout 18m $(TIMED)

test-full: tools-full
	SWITCHPOINT_TEST_FULL=1 $(GO_TEST) $(UNTIMED)
	SWITCHPOINT_TEST_FULL=1 $(GO_TEST) -p 1 -timeout 150m $(TIMED)

# Opt-in, because Intel MPI comes under its own licence.
test-intel: tools-intel
	SWITCHPOINT_TEST_INTEL=1 $(GO_TEST) -timeout 20m -run 'Family|StrictKnob|Chooser|WouldRefuse' ./e2e

fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) "./$${file%/*}" </dev/null || exit; done

lint: tools-lint
	go build ./...
	go vet ./...
	"$(SWITCHPOINT_TOOLS)/golangci-lint" run
	for source in $(C_SOURCES); do mpicc -std=gnu11 -O2 -fopenmp -Wall -Wextra -Werror -c -o /dev/null $$source || exit; done
	smpicc -std=gnu11 -O2 -Wall -Wextra -Werror -c -o /dev/null internal/place/simgrid/src/collective.c
	for source in $(wildcard internal/cluster/memory/src/*.c); do clang -std=gnu11 -O2 -Wall -Wextra -Werror -fopenmp -c -o /dev/null $$source || exit; done
	shellcheck .ci/run scripts/* configs/task-prolog

# PARTS picks some of the figures, as in: make bench PARTS=shm
# BENCH_DATA names the folder of other machines' measurements.
bench: tools-bench build
	$(if $(filter-out rates,$(or $(PARTS),all)),go run ./tools/figures $(filter-out rates,$(PARTS)))
	$(if $(filter rates,$(or $(PARTS),rates)),go test -count 1 -v -timeout 60m -run TestRate ./tuner -sweeps 1000 | grep -E 'simulated|FAIL')
	$(if $(PARTS),,go test -count 1 -v -run 'NoisyData|Confidence|KnownLaws' ./tuner ./internal/fit/model ./internal/sweep/compare ./internal/app/scaling | grep -E 'simulated|FAIL')
	$(if $(PARTS),,go test -count 1 -v -run KnownRaces ./e2e)

tools-%:
	@scripts/install-tools $*

clean:
	rm -rf bin dist
