//! End-to-end tests: the built binary, real Chromium, and sites on loopback. They are one binary to keep builds lean.

mod harness;

mod commands;
mod dollar;
mod engine;
mod expect;
mod faults;
mod guard;
mod leases;
mod page;
mod steps;
mod sys_calls;
