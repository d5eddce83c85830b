//! `crawl`: the pages below an address as Markdown, with a script of ours.

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use tabwarden_config::{Blocked, EngineChoice, Rule, Settings};
use tabwarden_jobs::{RowShape, RunKind, RunSpec, Source};
use tabwarden_protocol::Program;
use url::Url;

use crate::{
    app::trace_parent,
    author::HealArguments,
    cli::{DashboardArguments, OutputArguments, Places, web_address},
    notify::NotifyArguments,
    process::Exit,
    run::{load_setup, refuse_to_lose, with_places},
    run_driver::RunDriver,
};

const USUAL_PER_HOST: Option<NonZeroU32> = NonZeroU32::new(8);

#[derive(Args)]
pub struct CrawlArguments {
    /// The first page. Its origin is allowed
    #[arg(value_parser = web_address)]
    url: Url,
    /// Crawl the pages at and below this address [default: URL, or its folder if it names a file]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    scope: Option<Url>,
    /// Keep each page whole, with its menus and footer
    #[arg(long)]
    whole_page: bool,
    /// Find pages by their links alone
    #[arg(long)]
    no_sitemap: bool,
    /// Write a FOLDER/ of .md files, or rows as .jsonl, .json, .csv, .tsv, .xlsx or .db [default: rows on stdout]
    #[arg(short, long, value_name = "FILE|FOLDER/")]
    output: Option<std::path::PathBuf>,
    /// The database's table, whose rows are updated by their address [default: rows]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// A name by which resume, export and prune can find the run
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    notify: NotifyArguments,
    #[command(flatten)]
    dashboard: DashboardArguments,
    #[command(flatten)]
    settings: Settings,
}

/// An address with no scheme, `www.` or final slash. `crawl/scope.js` compares links in the same way.
fn place_of(url: &Url) -> String {
    let address = &url[url::Position::BeforeHost..url::Position::AfterPath];
    address.trim_start_matches("www.").trim_end_matches('/').to_owned()
}

fn usual_scope(url: &Url) -> Url {
    let extension = url.path().rsplit('/').next().and_then(|name| name.rsplit_once('.')).map(|(_, end)| end);
    let names_a_file =
        extension.is_some_and(|end| ["htm", "php", "asp", "jsp", "cfm"].iter().any(|it| end.contains(it)));
    url.join(".").ok().filter(|_| names_a_file).unwrap_or_else(|| url.clone())
}

pub fn crawl(arguments: CrawlArguments, places: &Places) -> Result<Exit> {
    let CrawlArguments { url, scope, whole_page, no_sitemap, output, table, name, notify, dashboard, settings } =
        arguments;
    let mut settings = places.settings(settings)?;
    ensure!(settings.require.is_empty(), "--require is for a script's own fields; leave it out");
    settings.allow.extend([&url].into_iter().chain(&scope).filter_map(Rule::origin_of));
    settings.engine.get_or_insert(EngineChoice::Auto);
    settings.robots.get_or_insert(true);
    settings.per_host = settings.per_host.or(USUAL_PER_HOST);
    if settings.block.is_empty() {
        settings.block = vec![Blocked::Images, Blocked::Fonts, Blocked::Media];
    }
    // A sitemap does not say how many links away a page is.
    let reads_sitemap = !no_sitemap && settings.max_depth.is_none();

    let place = place_of(&scope.clone().unwrap_or_else(|| usual_scope(&url)));
    let options = json!({
        "start": url, "scope": place, "isScopeGiven": scope.is_some(), "main": !whole_page,
        "isAuto": settings.engine == Some(EngineChoice::Auto),
    });
    let files = [("crawl.js", include_str!("crawl.js").to_owned()), ("options.json", options.to_string())];
    let program = Program::of_files("crawl.js", files.map(|(name, source)| (name.to_owned(), source)).into());
    let is_database = output.as_ref().is_some_and(|path| crate::cli::has_extension(path, &["db", "sqlite", "sqlite3"]));
    let key = Vec::from_iter(is_database.then(|| "url".to_owned()));
    let output = OutputArguments { output, table, key, ..OutputArguments::default() }.over(None, RunKind::Crawl)?;
    let spec = RunSpec {
        kind: RunKind::Crawl,
        shape: RowShape { url: (!reads_sitemap).then(|| url.to_string()), ..RowShape::default() },
        setup: load_setup(&settings)?,
        trace_parent: trace_parent(),
        ..RunSpec::new(program, settings)
    };
    let spec = with_places(spec, output, places)?;
    refuse_to_lose(&spec, spec.files_read())?;

    let driver = RunDriver::prepare(spec, places, dashboard, &HealArguments::default())?.notifying(notify)?;
    let is_below =
        |page: &Url| place_of(page).strip_prefix(&place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    match reads_sitemap {
        true => driver.start_from_sitemaps(name, vec![url], None, Some(&is_below)),
        false => driver.start(name, Source::Lone),
    }
}
