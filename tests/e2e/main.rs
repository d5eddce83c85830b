//! End-to-end tests: the built binary, real Chromium, and sites on loopback. They are one binary to keep builds lean.

mod harness;

mod chaos;
mod commands;
mod crawl;
mod dollar;
mod durability;
mod engine;
mod expect;
mod exports;
mod faults;
mod guard;
mod identity;
mod inputs;
mod leases;
mod page;
mod run;
mod reuse;
mod steps;
mod sys_calls;
