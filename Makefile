# Each target installs what it lacks, and says so first.
export PATH := $(HOME)/.cargo/bin:$(PATH)

# What runs in a guest as a user's script does.
SCRIPTS := $(wildcard examples/*.js jobs/js/*.js qa/js/probe.js qa/js/visit.js server/js/*.js src/*.js)

.PHONY: demo test lint bench dist

demo:
	@scripts/install-missing run
	cargo run --release --locked -- demo

test:
	@scripts/install-missing test
	cargo test --workspace --locked

lint:
	@scripts/install-missing lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	npx --no-install eslint --max-warnings 0 .
	node scripts/check-script-types.mjs $(SCRIPTS)
	@projects=$$(git ls-files --error-unmatch '*tsconfig.json') && for project in $$projects; do \
		echo "tsc -p $$project"; npx --no-install tsc -p $$project || exit 1; \
	done

# A tarball and a Debian package, in target/dist.
dist:
	@scripts/install-missing dist
	cargo build --release --locked
	rm -rf target/dist
	scripts/dist target/release/tabwarden

# `make bench BENCH=locator` runs another of those in benches/, and ARGS are its arguments.
BENCH ?= speed
bench:
	@scripts/install-missing bench
	cargo build --release --locked
	PATH="$$PATH:/usr/sbin" node benches/$(BENCH)/run.mjs $(ARGS)
