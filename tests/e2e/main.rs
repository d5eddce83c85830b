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
mod guide;
mod identity;
mod inputs;
mod leases;
mod page;
mod reference;
mod reuse;
mod run;
mod steps;
mod sys_calls;
