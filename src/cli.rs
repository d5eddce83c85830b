//! The commands and their arguments. Options that are also settings are declared in `tabwarden_config`.

use std::{
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
};

use clap::{Args, Parser, Subcommand, builder::BoolishValueParser};
use tabwarden_config::{Period, Settings, SettingsError, SettingsFile};
use tabwarden_jobs::{InputFile, Output, RunKind, Since};
use tracing::level_filters::LevelFilter;
use url::Url;

use crate::{
    app::{Role, bind},
    author::{AskArguments, HealArguments, NewArguments},
    crawl::CrawlArguments,
    demo::DemoArguments,
    diff::DiffArguments,
    fix::FixArguments,
    keys::KeysCommand,
    notify::NotifyArguments,
    qa::CheckArguments,
    serve::ServeArguments,
    test::{MergeArguments, TestArguments},
    worker::WorkerArguments,
};

const GENERAL: &str = "General";

#[derive(Parser)]
#[command(version, about, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a script or a step service, once or once for each input row
    Run(Box<RunArguments>),
    /// Turn the pages below an address into Markdown, with no script
    Crawl(Box<CrawlArguments>),
    /// Go on with a run that was stopped
    Resume(Box<ResumeArguments>),
    /// List the stored runs, newest first
    Runs {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Write a run's results, without running anything
    Export {
        /// A run's id or name [default: the latest]
        run: Option<String>,
        /// Only the inputs of the jobs that failed, as rows that --input reads
        #[arg(long, conflicts_with_all = ["explode", "files_to"])]
        failed: bool,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Show what has changed between two runs
    ///
    /// A row is `unknown` if its job failed, was not reached or is suddenly empty. The exit status is 0 for no
    /// difference, 1 for some, and 2 if none is known but the runs could not be compared whole.
    Diff(DiffArguments),
    /// Remove runs, with their results and artifacts, and the cache
    Prune(PruneArguments),
    /// Write one job's trace as a page that needs nothing else
    Trace {
        /// A job's id, a row of the latest run, or a run [default: the latest run's first failure]
        job: Option<String>,
        #[arg(short, long, value_name = "FILE.html", default_value = "trace.html")]
        output: PathBuf,
    },
    /// Run Playwright spec files, on one site or many
    Test(Box<TestArguments>),
    /// Make one report from those of a suite's shards
    MergeReports(MergeArguments),
    /// Crawl a site, and report broken links, errors and slow pages
    Check(Box<CheckArguments>),
    /// Write a script from examples, from your clicks, or with a model
    New(Box<NewArguments>),
    /// Have a model get what you ask for, as a spreadsheet or a document
    Ask(Box<AskArguments>),
    /// Have a model repair a script, and show the difference
    Fix(Box<FixArguments>),
    /// Serve the HTTP API, the dashboard and MCP
    Serve(Box<ServeArguments>),
    /// Make, list and revoke the server's keys
    #[command(subcommand)]
    Keys(KeysCommand),
    /// Give an agent MCP tools, over stdin and stdout
    Mcp(Box<Settings>),
    /// Take jobs from a cluster's broker
    Worker(Box<WorkerArguments>),
    /// Sign in once in a visible browser, and save that state for --profile
    Login(Box<LoginArguments>),
    /// Print tabwarden.d.ts, which gives editors completion for scripts
    Types,
    /// Print a shell's completions for tabwarden
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
    /// Say what this machine has, lacks and should install
    Doctor,
    /// Scrape a built-in shop with two engines, and compare them
    Demo(DemoArguments),
}

/// Where settings and runs are kept, and what is logged.
#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = GENERAL)]
pub struct Places {
    /// The settings file [default: tabwarden.toml, if it exists]
    #[arg(long, global = true, env = "TABWARDEN_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// This folder is mine: its tabwarden.toml and its Playwright config may name programs, files, secrets and addresses
    #[arg(long, global = true, env = "TABWARDEN_TRUST", value_parser = BoolishValueParser::new())]
    pub trust: bool,
    /// The folder that stores runs [default: tabwarden, in your data folder]
    #[arg(long, global = true, value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
    /// Log to stderr, as JSON lines: error, warn, info (jobs), debug (calls) or trace (every hop)
    #[arg(long, global = true, env = "TABWARDEN_LOG", value_name = "LEVEL")]
    pub log: Option<LevelFilter>,
}

impl Places {
    pub fn settings_file(&self) -> SettingsFile<'_> {
        let (path, is_named) = (self.config.as_deref().unwrap_or(Path::new("tabwarden.toml")), self.config.is_some());
        SettingsFile { path, must_exist: is_named, is_trusted: is_named || self.trust }
    }

    /// `flags`, over the environment and the settings file.
    pub fn settings(&self, flags: Settings) -> Result<Settings, SettingsError> {
        Settings { data_dir: self.data_dir.clone(), ..flags }.over_surroundings(self.settings_file())
    }
}

#[derive(Args)]
pub struct RunArguments {
    /// A script (.js, .ts) or a step service (.json)
    pub file: PathBuf,
    /// Which of the file's step services to run
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,
    /// Every job's input.url. It may hold {{column}}; an origin typed out here is allowed
    #[arg(long)]
    pub url: Option<String>,
    /// One job for each row: CSV, TSV, XLSX, JSON, JSON Lines, a sitemap or a list of URLs; - is stdin
    #[arg(short, long, value_name = "FILE", group = "rows_from")]
    pub input: Option<PathBuf>,
    /// One job for each page of a sitemap, a sitemap index, or those of a site. Its origin is allowed
    #[arg(long, value_name = "URL", group = "rows_from", conflicts_with = "url", value_parser = web_address)]
    pub sitemap: Vec<Url>,
    /// Leave out a sitemap's pages that last changed before a date (2026-03-01), or longer ago than 7d
    #[arg(long, value_name = "DATE", requires = "rows_from")]
    pub since: Option<Since>,
    /// Add a field to every input
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub reading: ReadingArguments,
    #[command(flatten)]
    pub output: OutputArguments,
    /// A name by which resume, export and prune can find the run
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub notify: NotifyArguments,
    #[command(flatten)]
    pub dashboard: DashboardArguments,
    #[command(flatten)]
    pub heal: HealArguments,
    #[command(flatten)]
    pub settings: Settings,
}

/// How to read the file of --input.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ReadingArguments {
    /// The input workbook's sheet [default: the first with a url column, or that holds anything]
    #[arg(long, value_name = "NAME", requires = "input")]
    sheet: Option<String>,
    /// The line of the input that names its columns [default: the first that is not a title]
    #[arg(long, value_name = "N", requires = "input")]
    header_line: Option<u64>,
    /// The input's encoding, such as windows-1252 [default: UTF-8, or what its byte order mark says]
    #[arg(long, value_name = "NAME", requires = "input")]
    encoding: Option<String>,
}

impl ReadingArguments {
    pub fn of(self, path: PathBuf) -> InputFile {
        InputFile {
            path,
            encoding: self.encoding,
            sheet: self.sheet,
            header_line: self.header_line,
            ..InputFile::default()
        }
    }
}

#[derive(Args)]
pub struct DashboardArguments {
    /// Serve the live dashboard while the run lasts, on a free port of loopback or at this address
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, default_missing_value = "127.0.0.1:0")]
    dashboard: Option<SocketAddr>,
    /// Go on serving it after the run, until Ctrl-C.
    #[arg(skip)]
    pub lingers: bool,
}

impl DashboardArguments {
    pub fn bind(&self) -> anyhow::Result<(Option<TcpListener>, Role)> {
        let socket = self.dashboard.map(bind).transpose()?;
        let role = if socket.is_some() { Role::Watched } else { Role::Plain };
        Ok((socket, role))
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

pub fn web_address(text: &str) -> Result<Url, &'static str> {
    let url =
        Url::parse(&tabwarden_jobs::with_scheme(text)).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.filter(|_| !Path::new(text).is_file())
        .ok_or("expected an address such as https://example.com/; a file goes with --input")
}

#[derive(Args, Default)]
#[command(about = None, long_about = None)]
pub struct OutputArguments {
    /// Write .jsonl or .json (job records), or .csv, .tsv, .xlsx or .db (rows). It may hold {{date}} [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write JSON as flat rows, and not as job records
    #[arg(long)]
    pub rows: bool,
    /// The columns of the rows, in this order
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Give each item of this field a row, or `none` [default: the field that holds lists of objects, if just one does]
    #[arg(long, value_name = "FIELD")]
    pub explode: Option<String>,
    /// Keep one row for each value of these columns. In a database, rows update those that have their key
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub key: Vec<String>,
    /// In a workbook, write columns of texts such as $1,299.00 as numbers
    #[arg(long)]
    pub numbers: bool,
    /// The database's table [default: rows]
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Copy the jobs' files into this folder, and name them there in the results
    #[arg(long, value_name = "FOLDER")]
    pub files_to: Option<PathBuf>,
}

impl OutputArguments {
    /// What is given takes the place of what is `stored`, and another file starts afresh.
    pub fn over(self, stored: Option<Output>, kind: RunKind) -> tabwarden_jobs::Result<Output> {
        let Self { output, rows, columns, explode, key, numbers, table, files_to } = self;
        let stored = stored.filter(|_| output.is_none()).unwrap_or_default();
        let either = |given: Vec<String>, stored| if given.is_empty() { stored } else { given };
        let output = Output {
            path: output.or(stored.path).filter(|path| path != Path::new("-")),
            columns: either(columns, stored.columns),
            explode: explode.as_deref().map_or(stored.explode, Into::into),
            has_numbers: numbers || stored.has_numbers,
            has_rows: rows || stored.has_rows,
            key: either(key, stored.key),
            table: table.or(stored.table),
            files_to: files_to.or(stored.files_to),
            kind,
        };
        output.checked()
    }
}

#[derive(Args)]
pub struct ResumeArguments {
    /// A run's id or name [default: the latest]
    pub run: Option<String>,
    /// Also run the jobs that failed
    #[arg(long)]
    pub retry_failed: bool,
    /// Go on with this script, in place of the one that the run has stored
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub notify: NotifyArguments,
    #[command(flatten)]
    pub dashboard: DashboardArguments,
    #[command(flatten)]
    pub heal: HealArguments,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct PruneArguments {
    /// Ids or names [default: the finished runs that are older than 30 days, and the cache]
    #[arg(conflicts_with_all = ["older_than", "all", "cache"])]
    pub runs: Vec<String>,
    /// Remove the finished runs that have not changed for this long, such as 7d
    #[arg(long, value_name = "TIME")]
    pub older_than: Option<Period>,
    /// Remove unfinished runs too; without --older-than, every run that is not running
    #[arg(long)]
    pub all: bool,
    /// Empty the cache alone, and remove no run
    #[arg(long, conflicts_with_all = ["older_than", "all"])]
    pub cache: bool,
}

#[derive(Args)]
pub struct LoginArguments {
    /// The page on which to sign in
    pub url: String,
    #[command(flatten)]
    pub settings: Settings,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_arguments_clash() {
        super::Cli::command().debug_assert();
    }
}
