//! End-to-end tests: the built binary, real Chromium, and sites on loopback. They are one binary to keep builds lean.

mod harness;

mod commands;
mod engine;
mod faults;
mod leases;
mod sys_calls;
