//! The `tabwarden` command. It parses, wires the crates together and picks the exit status.

mod app;
mod author;
mod cli;
mod command_line;
mod crawl;
mod demo;
mod diff;
mod doctor;
mod fix;
mod keys;
mod login;
mod manage;
mod manual;
mod notify;
mod process;
mod qa;
mod run;
mod run_driver;
mod serve;
mod terminal;
mod test;
mod types;
mod worker;

use std::process::ExitCode;

use clap::Parser;
use tabwarden_sandbox::{GUEST_ARGUMENT, guest_main};

use crate::{
    cli::{Cli, Command},
    process::Exit,
};

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == GUEST_ARGUMENT) {
        guest_main();
    }
    #[cfg(target_os = "linux")]
    if std::env::args_os().nth(1).is_some_and(|argument| argument == tabwarden_sandbox::JAIL_ARGUMENT) {
        tabwarden_sandbox::jail_main();
    }
    let exit = dispatch(Cli::parse()).unwrap_or_else(|error| {
        terminal::say(&format!("error: {error:#}"));
        Exit::NothingDone
    });
    ExitCode::from(exit as u8)
}

fn dispatch(Cli { command, places }: Cli) -> anyhow::Result<Exit> {
    process::prepare()?;
    match command {
        Command::Run(arguments) => run::run(*arguments, &places),
        Command::Crawl(arguments) => crawl::crawl(*arguments, &places),
        Command::Resume(arguments) => run::resume(*arguments, &places),
        Command::Runs { json } => manage::runs(json, &places),
        Command::Export { run, failed, output } => manage::export(run.as_deref(), failed, output, &places),
        Command::Diff(arguments) => diff::diff(arguments, &places),
        Command::Prune(arguments) => manage::prune(arguments, &places),
        Command::Types => types::print(),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder),
        Command::Trace { job, output } => manage::trace(job.as_deref(), &output, &places),
        Command::Serve(arguments) => serve::serve(*arguments, &places),
        Command::Mcp(settings) => serve::mcp(*settings, &places),
        Command::Keys(command) => keys::keys(command, &places),
        Command::Worker(arguments) => worker::worker(*arguments, &places),
        Command::Test(arguments) => test::test(*arguments, &places),
        Command::MergeReports(arguments) => test::merge_reports(arguments, &places),
        Command::Check(arguments) => qa::check(*arguments, &places),
        Command::New(arguments) => author::new(*arguments, &places),
        Command::Ask(arguments) => author::ask(*arguments, &places),
        Command::Fix(arguments) => fix::fix(*arguments, &places),
        Command::Doctor => doctor::doctor(&places),
        Command::Demo(arguments) => demo::demo(arguments, &places),
        Command::Login(arguments) => login::login(*arguments, &places),
    }
}
