# SPDX-License-Identifier: GPL-2.0-or-later
# The tests' part of the Makefile.

SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-U_FORTIFY_SOURCE
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS = $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
TOOLS = $(addprefix $(BUILD)/tests/tools/,workload archive replay threads switches fetch ask flood race orphan confirm jobs visits chaos mix hotspots fake_pmu.so miscount.so given.so)
GUEST_TOOLS = $(addprefix $(BUILD)/tests/guest/,spin bursts occupy churn instructions) \
	$(addprefix $(BUILD)/tests/tools/,chaos mix hotspots fetch)

# The tests run a second build, under the sanitizers.
test test-slow:
	@scripts/packages.sh build bpf test clients deb
	@$(MAKE) $(JOBS) -s all tools
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/sanitized SANITIZE='$(SANITIZERS)' all unit-tests
	@tests/run $(if $(filter test-slow,$@),--slow) $(BUILD) $(TESTS)

GUESTS = pmu pair hotplug slurm account selinux lockdown linux-5.10 linux-6.12

test-guest:
	@scripts/packages.sh build bpf guest
	@tests/run $(BUILD) $(GUESTS:%=guest/%)

SETS = tune measure

test-planted:
	@scripts/packages.sh build bpf test guest
	@$(MAKE) $(JOBS) -s all
	@status=0; for set in $(SETS); do \
		tests/planted/run.sh $(BUILD) $$set && tests/planted/score.sh $(BUILD) $(BUILD)/planted/$$set || status=1; \
	done; exit $$status

# These guests have large roots of their own. The kubelet comes from conda-forge, by micromamba.
test-schedulers:
	@scripts/packages.sh build bpf guest x86-guest
	@tests/run $(BUILD) guest/cluster guest/containers

test-vendor:
	@scripts/packages.sh build bpf test vendor
	@$(MAKE) $(JOBS) -s all tools
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/sanitized SANITIZE='$(SANITIZERS)' all
	@tests/vendor/fetch.sh $(BUILD)/vendor
	@tests/run $(BUILD) vendor/perf

# Debian 11 stands in for RHEL 8, and 13 for RHEL 9 and 10. sid has the newest PCP and compilers.
SUITES = bullseye trixie sid

test-debian:
	@scripts/packages.sh chroot
	@failed=; for suite in $(SUITES); do echo "# Debian $$suite"; \
		tests/debian.sh $(BUILD) $$suite make strict test test-slow TESTS='$(TESTS)' || failed="$$failed $$suite"; \
	done; [ -z "$$failed" ] || { echo "Failed on:$$failed"; exit 1; }

FUZZ_SECONDS = 600
FUZZ = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS = $(FUZZ:%=$(BUILD)/tests/fuzz/fuzz_%)

# The depth of the stack varies with its address, so as coverage it would make seeded runs differ.
FUZZ_COVERAGE = -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth

fuzz:
	@scripts/packages.sh build bpf fuzz
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/fuzz CC=clang SANITIZE='$(SANITIZERS) $(FUZZ_COVERAGE)' fuzzers
	@tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) '$(FUZZ_RUNS)' $(FUZZ)

# Tracing each comparison of the spelling search would take most of the time.
$(BUILD)/src/base/spell.o: override SANITIZE := $(filter-out $(FUZZ_COVERAGE),$(SANITIZE))

fuzzers: $(FUZZERS)
$(FUZZERS): %: %.o $(CORE)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(CORE_LIBS)

$(addprefix $(BUILD)/tests/fuzz/fuzz_,profile rules): CORE_LIBS := $(COMMAND_LIBS)
$(addprefix $(BUILD)/tests/fuzz/fuzz_,profile rules): $(COMMANDS)

unit-tests: $(UNIT_TESTS)
tools: $(TOOLS)

# A unit test gets the real code, but for the kernel's perf calls.
$(UNIT_TESTS): %: %.o $(UNIT_HELPERS) $(AGENT) $(filter-out %/os/perf.o,$(CORE))
	$(LINK) -o $@ $^ -lcmocka $(AGENT_LIBS)

$(BUILD)/tests/tools/ask $(GUEST_TOOLS): $(BUILD)/tests/tools/client.o
$(BUILD)/tests/guest/instructions: $(BUILD)/src/os/perf.o
$(addprefix $(BUILD)/tests/tools/,jobs chaos mix): $(BUILD)/tests/tools/job.o
$(sort $(filter-out %.so,$(TOOLS)) $(GUEST_TOOLS)): %: %.o $(PERFALLOC_CLIENT)
	$(LINK) -o $@ $^ -pthread -Wl,--as-needed $(TOOL_LIBS) -lpcp
$(BUILD)/tests/tools/archive: TOOL_LIBS = -lpcp_import

# Each of its functions must stay one, with a frame.
$(BUILD)/tests/tools/hotspots.o: override CFLAGS += -O0 -U_FORTIFY_SOURCE -fno-omit-frame-pointer

$(BUILD)/tests/tools/%.so: tests/tools/%.c
	@mkdir -p $(@D)
	$(COMPILE) -shared -fPIC -o $@ $< -ldl

.PHONY: test test-slow test-guest test-planted test-schedulers test-vendor test-debian fuzz fuzzers unit-tests tools
