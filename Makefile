# SPDX-License-Identifier: GPL-2.0-or-later

BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
LANGUAGE = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Isrc
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1:%=src/%/*.c) $(1:%=src/%/*/*.c)))
CORE = $(call objects,base os formula config host resolve ids plan engine follow) $(BPF_LOADERS)
CORE_LIBS = -ldl -lm
perfalloc = $(1:%=$(BUILD)/src/perfalloc/%.o)

all: $(BUILD)/pmdaperfevent $(BUILD)/perfalloc $(BUILD)/pcp-perfevent

# BPF is built if its tools are here. BPF=no leaves it out, and BPF=yes insists.
CLANG ?= clang
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin command -v bpftool)
BPF_FLAGS = -target bpf -ffreestanding -O2 -g -Wall -Wextra -Wno-missing-field-initializers \
	-idirafter /usr/include/$(shell cc -print-multiarch 2>/dev/null)
ifndef BPF
BPF := $(shell scripts/has-bpf.sh '$(CLANG) $(BPF_FLAGS)' '$(BPFTOOL)' \
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) >/dev/null 2>&1 && echo yes || echo no)
endif

ifeq ($(BPF),yes)
BPF_SKELETONS = $(BUILD)/bpf/read.skel.h $(BUILD)/bpf/cgroup.skel.h
BPF_LOADERS = $(BUILD)/src/bpf/read.o $(BUILD)/src/bpf/cgroup.o $(BUILD)/src/bpf/complaint.o
LANGUAGE += -isystem $(BUILD)/bpf
CORE_LIBS += -lbpf
else
BPF_LOADERS = $(BUILD)/src/bpf/none.o
endif

$(BUILD)/bpf/%.o: src/bpf/%.bpf.c $(wildcard src/bpf/*.h) src/base/gap.h src/base/words.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -c -o $@ $<

$(BUILD)/bpf/read.skel.h: $(BUILD)/bpf/read.o
$(BUILD)/bpf/cgroup.skel.h: $(BUILD)/bpf/cgroup_count.o $(BUILD)/bpf/cgroup_watch.o

# Linking drops the DWARF, which is most of the object.
$(BUILD)/bpf/%.skel.h:
	$(BPFTOOL) gen object $(@D)/$*.linked.o $^
	(echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $(@D)/$*.linked.o name $*_skeleton && \
		echo '// NOLINTEND') >$@

$(BPF_LOADERS): $(BPF_SKELETONS)

$(BUILD)/src/plan/builtin.o: src/plan/builtin.conf
$(BUILD)/src/findings/rules.o: share/rules.conf
$(BUILD)/src/pages/html.o: $(wildcard src/pages/*.html src/pages/*.css)
$(BUILD)/src/history/store.o: src/history/schema.sql

# Installing the BPF tools changes the flags, and everything must then be built again.
$(BUILD)/with-bpf-$(BPF):
	@mkdir -p $(@D) && rm -f $(BUILD)/with-bpf-* && touch $@
	@[ $(BPF) = yes ] || echo "Building without BPF, which takes clang, bpftool and libbpf 0.7."

AGENT = $(filter-out %/main.o,$(call objects,agent)) $(call perfalloc,server grant lock status_page)
AGENT_LIBS = -lpcp_pmda -lpcp -lcap $(CORE_LIBS)

$(BUILD)/pmdaperfevent $(BUILD)/scripts/namespace: $(AGENT) $(CORE)
	$(LINK) -o $@ $^ $(AGENT_LIBS)
$(BUILD)/pmdaperfevent: $(BUILD)/src/agent/main.o
$(BUILD)/scripts/namespace: $(BUILD)/scripts/namespace.o

# These two are kept in git, since PCP's tools and its users look for them. Lint checks them.
namespace: $(BUILD)/scripts/namespace
	$< pmns >pmns
	$< help >help

# What a program needs to ask for a pause.
PERFALLOC_CLIENT = $(call perfalloc,client lock status_page) $(call objects,base) \
	$(BUILD)/src/os/caller.o $(BUILD)/src/os/sysroot.o

$(BUILD)/perfalloc: $(call perfalloc,main) $(PERFALLOC_CLIENT)
	$(LINK) -o $@ $^ -lpcp

# The libraries for reports are the command line's alone, so that the agent stays lean.
COMMANDS = $(call objects,render client jobs findings history views pages tools) $(call perfalloc,client lock status_page)
COMMAND_LIBS = -lpcp -ljansson -lsmartcols -lcrypto -lsqlite3 -lzstd $(CORE_LIBS)

$(BUILD)/pcp-perfevent: $(call objects,cli) $(COMMANDS) $(CORE)
	$(LINK) -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/%.o: %.c $(BUILD)/with-bpf-$(BPF)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

install: all
	packaging/install.sh install $(BUILD)

uninstall:
	packaging/install.sh uninstall

# The packages come first, in a step of their own, since nothing builds without them.
demo:
	@scripts/packages.sh build bpf
	@$(MAKE) --no-print-directory -s all
	@scripts/demo.sh $(BUILD)

# In a copy, since dpkg-buildpackage wants debian/ at the top, and writes in and beside the source.
deb:
	@scripts/packages.sh build bpf deb
	rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/source
	cp -r $(filter-out build $(BUILD),$(wildcard *)) $(BUILD)/deb/source
	mv $(BUILD)/deb/source/packaging/debian $(BUILD)/deb/source
	cd $(BUILD)/deb/source && env -u MAKEFLAGS -u BUILD dpkg-buildpackage -b -us -uc
	lintian --fail-on error,warning $(BUILD)/deb/*.changes

rpm:
	@scripts/packages.sh build bpf rpm
	packaging/rpm/build.sh $(BUILD) $(RPMFLAGS)

clean:
	rm -rf $(BUILD)

JOBS = -j$(shell nproc)
include tests/tests.mk bench/bench.mk bench/large.mk scripts/lint.mk
-include $(wildcard $(BUILD)/src/*/*.d $(BUILD)/src/*/*/*.d $(BUILD)/tests/*/*.d $(BUILD)/scripts/*.d)

.PHONY: all namespace install uninstall demo deb rpm clean
.DELETE_ON_ERROR:
