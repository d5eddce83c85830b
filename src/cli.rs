//! The commands and their arguments. Options that are also settings are declared in `tabwarden_config`.

use std::{
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
};

use clap::{Args, Parser, Subcommand, builder::BoolishValueParser};
use tabwarden_config::{Period, Settings, SettingsError, SettingsFile};
use tabwarden_jobs::{InputFile, Output};
use tracing::level_filters::LevelFilter;

use crate::{
    app::{Role, bind},
    author::{AskArguments, HealArguments, NewArguments},
    demo::DemoArguments,
    fix::FixArguments,
    keys::KeysCommand,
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
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Remove runs, with their results and artifacts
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
    /// Say what this machine has, lacks and should install
    Doctor,
    /// Run a batch on a built-in site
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
    #[arg(short, long, value_name = "FILE")]
    pub input: Option<PathBuf>,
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
        InputFile { path, encoding: self.encoding, sheet: self.sheet, header_line: self.header_line, url_column: None }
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

#[derive(Args)]
pub struct OutputArguments {
    /// Write .jsonl or .json (job records), or .csv, .tsv or .xlsx (rows) [default: records on stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The columns of a table, in this order
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "output")]
    pub columns: Vec<String>,
    /// Give each item of this field a row, or `none` [default: the field that holds lists of objects, if just one does]
    #[arg(long, value_name = "FIELD", requires = "output")]
    pub explode: Option<String>,
}

impl OutputArguments {
    pub fn checked(self) -> tabwarden_jobs::Result<Option<Output>> {
        let Self { output, columns, explode } = self;
        match output.filter(|path| path != Path::new("-")) {
            Some(path) => Output::new(&path, columns, explode.as_deref().map(Into::into).unwrap_or_default()).map(Some),
            None if columns.is_empty() && explode.is_none() => Ok(None),
            None => Err(tabwarden_jobs::Error::Refused(
                "--columns and --explode shape a table, and stdout gets whole records; name a .csv file with -o".into(),
            )),
        }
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
    pub dashboard: DashboardArguments,
    #[command(flatten)]
    pub heal: HealArguments,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct PruneArguments {
    /// Ids or names [default: the finished runs that are older than 30 days]
    #[arg(conflicts_with_all = ["older_than", "all"])]
    pub runs: Vec<String>,
    /// Remove the finished runs that have not changed for this long, such as 7d
    #[arg(long, value_name = "TIME")]
    pub older_than: Option<Period>,
    /// Remove unfinished runs too; without --older-than, every run that is not running
    #[arg(long)]
    pub all: bool,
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
