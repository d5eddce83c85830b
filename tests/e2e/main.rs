//! End-to-end tests: the built binary, real Chromium, and sites on loopback. They are one binary to keep builds lean.

mod harness;

mod access;
mod audit;
mod chaos;
mod cluster;
mod commands;
mod crawl;
mod dashboard;
mod dollar;
mod durability;
mod engine;
mod examples;
mod expect;
mod exports;
mod faults;
mod guard;
mod guide;
mod identity;
mod inputs;
mod leases;
mod mcp;
mod model;
mod page;
mod reference;
mod reuse;
mod run;
mod serve;
mod specs;
mod steps;
mod sys_calls;
mod telemetry;
