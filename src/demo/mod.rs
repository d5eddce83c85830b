//! `demo`: one script on a built-in site with two engines, or that site alone to try scripts on.

mod site;

use std::{
    fs,
    io::{self, IsTerminal},
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use serde_json::{Value, json};
use tabwarden_author::Rows;
use tabwarden_protocol::json::to_json;

use crate::{
    cli::{Places, ResumeArguments},
    process::{Exit, Interrupt, runtime},
    run::resume,
    terminal::{print, say},
};

const SCRIPT: &str = include_str!("../../examples/read.js");
const WORKBOOK: &str = "tabwarden-demo.xlsx";

#[derive(Args)]
pub struct DemoArguments {
    /// Only serve the site, until Ctrl-C, and print its address
    #[arg(long)]
    serve: bool,
    /// Keep the dashboard up afterwards, until Ctrl-C [default: on a terminal]
    #[arg(long, conflicts_with = "serve")]
    dashboard: bool,
    /// The site's port on 127.0.0.1 [default: 8700 with --serve, else a free one]
    #[arg(long)]
    port: Option<u16>,
}

#[derive(Parser)]
struct Reopening {
    #[command(flatten)]
    arguments: ResumeArguments,
}

/// Runs this program in `folder`, as a user would, and gives what it prints.
fn command(folder: &Path, arguments: &[&str], stderr: Stdio) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command.args(arguments).args(["--data-dir", "data"]).current_dir(folder).stderr(stderr).output()?;
    ensure!(output.status.success(), "the demo has not finished\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The rows that `engine` gives, and its line of the comparison.
fn scrape(folder: &Path, url: &str, engine: &str) -> Result<(Vec<Value>, Value)> {
    say(&format!("\n$ tabwarden run read.js --input items.csv --url '{url}' --engine {engine}"));
    let began = Instant::now();
    let line = ["run", "read.js", "--input", "items.csv", "--url", url, "--engine", engine, "--name", engine];
    let mut records: Vec<Value> =
        command(folder, &line, Stdio::inherit())?.lines().map(str::parse).collect::<Result<_, _>>()?;
    let seconds = began.elapsed().as_secs_f64();
    records.sort_by_key(|record| record["index"].as_u64());
    let speed = format!("{:.0}", records.len() as f64 / seconds);
    let line = json!({ "engine": engine, "seconds": format!("{seconds:.1}"), "pages a second": speed });
    Ok((records.iter_mut().map(|record| record["result"].take()).collect(), line))
}

pub fn demo(DemoArguments { serve, dashboard, port }: DemoArguments, places: &Places) -> Result<Exit> {
    let port = port.unwrap_or(if serve { 8700 } else { 0 });
    let origin =
        site::start(port).with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    if serve {
        let interrupt = Interrupt::catch();
        println!("{origin}");
        say("Serving the demo site; Ctrl-C stops it.");
        runtime()?.block_on(interrupt.token.cancelled());
        return Ok(Exit::Success);
    }

    // So that Ctrl-C ends the run under way, and the folder is still removed.
    let interrupt = Interrupt::catch();
    let (folder, url) = (tempfile::tempdir()?, format!("{origin}/item/{{{{item}}}}"));
    let items = (1..=site::ITEM_PAGES).fold("item\n".to_owned(), |rows, item| format!("{rows}{item}\n"));
    fs::write(folder.path().join("read.js"), SCRIPT)?;
    fs::write(folder.path().join("items.csv"), items)?;
    say(&format!("A shop is up at {origin}. This script, read.js, runs on {} of its pages:\n", site::ITEM_PAGES));
    say(SCRIPT.trim_end());
    let (rows, in_chromium) = scrape(folder.path(), &url, "chromium")?;
    let (own_rows, with_auto) = scrape(folder.path(), &url, "auto")?;
    ensure!(rows == own_rows, "the two engines gave different rows");
    command(
        folder.path(),
        &["export", "auto", "-o", &std::path::absolute(WORKBOOK)?.to_string_lossy()],
        Stdio::piped(),
    )?;
    let [speeds, rows] = [vec![in_chromium, with_auto], rows].map(|rows| Rows::of(Some(&to_json(&rows))));
    print(&format!("\n{}\nBoth gave these rows, which are also in {WORKBOOK}:\n\n{}", speeds.table(), rows.preview()));
    drop(interrupt);

    if !(dashboard || io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Ok(Exit::Success);
    }
    // The demo's runs are not kept among the user's own.
    let places = Places { data_dir: Some(folder.path().join("data")), ..places.clone() };
    let mut arguments = Reopening::try_parse_from(["resume", "auto", "--dashboard"])?.arguments;
    arguments.dashboard.lingers = true;
    resume(arguments, &places)
}
