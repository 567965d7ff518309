# SPDX-License-Identifier: GPL-2.0-or-later
# The benchmark's and the soak's part of the Makefile.

bench:
	@scripts/packages.sh build bpf bench
	@$(MAKE) $(JOBS) -s all tools
	@BUILD=$(abspath $(BUILD)) BASE='$(BASE)' bash bench/bench.bash $(PARTS)

soak:
	@scripts/packages.sh build bpf
	@$(MAKE) $(JOBS) -s all tools
	@BUILD=$(abspath $(BUILD)) bash bench/soak.bash

.PHONY: bench soak
