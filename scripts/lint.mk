# SPDX-License-Identifier: GPL-2.0-or-later
# The static checks' part of the Makefile.

C_FILES = $(wildcard src/*/*.[ch] src/*/*/*.[ch] tests/*/*.[ch] scripts/*.c)
SHELL_FILES = Install Remove .ci/run tests/run share/perfevent-capture \
	$(shell find bench packaging scripts share tests -name '*.sh' -o -name '*.bash' -o -name '*.bats')

# The programs pass addresses as numbers, and libbpf's macro for bit-fields misleads the analyser.
NOT_FOR_BPF = -performance-no-int-to-ptr,-clang-analyzer-core.uninitialized.Assign

strict:
	@scripts/packages.sh build bpf
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/gcc CC=gcc CFLAGS='-O2 -Werror' all
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/clang CC=clang CFLAGS='-O0 -Werror' all
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/no-bpf BPF=no CFLAGS='-O0 -Werror' all
	@$(MAKE) $(JOBS) -s BUILD=$(BUILD)/lto CC=gcc CFLAGS='-O2 -flto=auto' all

lint: strict
	@scripts/packages.sh build bpf test lint
	@scripts/layers.sh $(BUILD)/gcc
	@scripts/layers.sh $(BUILD)/no-bpf
	@$(MAKE) -s BUILD=$(BUILD)/gcc $(BUILD)/gcc/scripts/namespace
	@for file in pmns help; do $(BUILD)/gcc/scripts/namespace $$file | diff $$file - || \
		{ echo "$$file is out of date; run 'make namespace'"; exit 1; }; done
	@$(MAKE) -s lint-installed

lint-installed: $(BPF_SKELETONS)
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck -x $(SHELL_FILES)
	@perl -c perfevent-makerewrite.pl
	@perl -c packaging/switch/convert-archive.pl
	@for file in tests/lib/*.pl; do perl -c $$file || exit 1; done
	@mandoc -T lint -W warning man/*
	@clang-tidy --quiet --config-file=.clang-tidy --checks='$(NOT_FOR_BPF)' $(filter %.bpf.c,$(C_FILES)) -- \
		$(BPF_FLAGS) -fno-caret-diagnostics
	@printf '%s\n' $(filter-out %.bpf.c,$(filter %.c,$(C_FILES))) | \
		xargs -P $(shell nproc) -I {} clang-tidy --quiet --config-file=.clang-tidy {} -- \
		$(LANGUAGE) -fno-caret-diagnostics

.PHONY: strict lint lint-installed
