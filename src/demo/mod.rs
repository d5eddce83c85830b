//! `demo`: a batch on a built-in site, or that site alone to try scripts on.

mod site;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use clap::{Args, Parser};

use crate::{
    cli::{Places, RunArguments},
    process::{Exit, Interrupt, runtime},
    run::run,
    terminal::say,
};

const SCRIPT: &str = include_str!("../../examples/shop.js");

#[derive(Args)]
pub struct DemoArguments {
    /// Only serve the site, until Ctrl-C, and print its address
    #[arg(long)]
    serve: bool,
    /// Keep the dashboard up after the batch, until Ctrl-C [default: on a terminal]
    #[arg(long, conflicts_with = "serve")]
    dashboard: bool,
    /// The site's port on 127.0.0.1 [default: 8700 with --serve, else a free one]
    #[arg(long)]
    port: Option<u16>,
}

#[derive(Parser)]
struct Batch {
    #[command(flatten)]
    arguments: RunArguments,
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

    let folder = tempfile::tempdir()?;
    let (script, pages) = (folder.path().join("shop.js"), folder.path().join("pages.csv"));
    std::fs::write(&script, SCRIPT)?;
    std::fs::write(&pages, (1..=site::PAGES).fold("page\n".to_owned(), |rows, page| format!("{rows}{page}\n")))?;
    let url = format!("{origin}/shop/{{{{page}}}}");
    say(&format!("A shop that renders in the browser is up at {origin}. This script, shop.js:\n\n{SCRIPT}"));
    say(&format!(
        "now runs on its {} pages, as by:\n\n  tabwarden run shop.js --input pages.csv --url '{url}'\n",
        site::PAGES
    ));
    let line = [
        "run".as_ref(),
        script.as_os_str(),
        "--input".as_ref(),
        pages.as_os_str(),
        "--url".as_ref(),
        url.as_ref(),
        "--dashboard".as_ref(),
    ];
    // The demo's run is not kept among the user's own.
    let places = Places { data_dir: Some(folder.path().join("data")), ..places.clone() };
    let mut arguments = Batch::try_parse_from(line)?.arguments;
    arguments.dashboard.lingers = dashboard || io::stdin().is_terminal() && io::stdout().is_terminal();
    run(arguments, &places)
}
