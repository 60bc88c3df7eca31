# make build   bin/penstock
# make test    all tests; TESTFLAGS go to go test
# make demo    the retail example, on a private server
# make bench   the benchmark; BENCHFLAGS go to cmd/bench
# make lint    golangci-lint, on code and tests

GO ?= go
LINT_VERSION := v2.15.0
LINT := .tools/$(LINT_VERSION)/golangci-lint

# pg_query brings its own strchrnul, which clashes with that of macOS 15.4 and later.
ifeq ($(shell uname),Darwin)
ifeq ($(shell echo 'void *p = strchrnul;' | $(CC) -include string.h -fsyntax-only -x c - 2>/dev/null && echo declared),declared)
export CGO_CFLAGS := $(shell $(GO) env CGO_CFLAGS) -DHAVE_STRCHRNUL
endif
endif

.PHONY: build test demo bench lint postgres clean

build:
	$(GO) build -o bin/penstock ./cmd/penstock

test: postgres
	@.ci/install-test-tools $(CURDIR)/.tools/conda
	PATH="$$PATH:$(CURDIR)/.tools/conda/bin" $(GO) test -timeout 15m $(TESTFLAGS) ./...

demo: build postgres
	PATH="$(CURDIR)/bin:$$PATH" examples/retail/demo.sh

bench: build postgres
	$(GO) run ./cmd/bench $(BENCHFLAGS)

lint: $(LINT)
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

postgres:
	@$(GO) build -o .tools/findpg ./runtime/localpg/findpg
	@.ci/install-postgres .tools/findpg

clean:
	rm -rf bin .tools
