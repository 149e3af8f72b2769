# Builds cardmark's static library, the runtime on it, and the same runtime on a plain card table.

ROOT := $(abspath ../..)
CARGO_TARGET_DIR ?= $(ROOT)/target
OUT ?= $(CARGO_TARGET_DIR)/c
LIBRARY ?= $(CARGO_TARGET_DIR)/release/libcardmark.a
CFLAGS ?= -O3

COMMON := main.c runtime.c programs.c check.c
COMPILE = mkdir -p $(OUT) && $(CC) -std=gnu11 -Wall -Wextra -pthread $(CFLAGS) -o $(OUT)/$@ $(COMMON)

.PHONY: all runtime plain-cards $(CARGO_TARGET_DIR)/release/libcardmark.a
all: runtime plain-cards

runtime: $(LIBRARY)
	$(COMPILE) with_cardmark.c -I$(ROOT)/include $(LIBRARY) -Wl,--gc-sections -ldl -lm

plain-cards:
	$(COMPILE) with_plain_cards.c -DPLAIN_CARDS

$(CARGO_TARGET_DIR)/release/libcardmark.a:
	cargo rustc --manifest-path $(ROOT)/Cargo.toml --target-dir $(CARGO_TARGET_DIR) --package cardmark \
		--locked --release --lib --no-default-features --crate-type staticlib
