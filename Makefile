# SPDX-License-Identifier: GPL-2.0-or-later

BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
PCP_CONF ?= /etc/pcp.conf
PMDAS_DIR := $(shell sed -n 's/^PCP_PMDAS_DIR=//p' $(PCP_CONF) 2>/dev/null)
LANGUAGE = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPCP_PMDAS_DIR='"$(PMDAS_DIR)"' -Isrc
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1:%=src/%/*.c)))
CORE = $(call objects,base os config host plan counter)
CORE_LIBS = -lpfm
perfalloc = $(1:%=$(BUILD)/src/perfalloc/%.o)

all: $(BUILD)/pmdaperfevent $(BUILD)/perfalloc

$(BUILD)/pmdaperfevent: $(call objects,agent) $(call perfalloc,gate lock page) $(CORE)
	$(LINK) -o $@ $^ -lpcp_pmda -lpcp -lcap $(CORE_LIBS)

$(BUILD)/perfalloc: $(call perfalloc,main command reservation lock page) $(call objects,base)
	$(LINK) -o $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

install: all
	share/install.sh install $(BUILD)

uninstall:
	share/install.sh uninstall

# The packages come first, in a step of their own, since nothing builds without them.
demo:
	@share/packages.sh build
	@$(MAKE) --no-print-directory -s all
	@share/demo.sh $(BUILD)

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(wildcard $(BUILD)/*/*/*.d)

.PHONY: all install uninstall demo clean
.SECONDARY:
