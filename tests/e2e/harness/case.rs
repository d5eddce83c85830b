use std::{
    cell::Cell,
    fs,
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::{LIGHTPANDA, Site, kill, until};

/// A scratch folder in which the binary runs, with a data folder and a temporary folder of its own.
pub struct Case {
    folder: TempDir,
    environment: Vec<(String, String)>,
    files: Cell<u32>,
}

impl Case {
    pub fn new() -> Self {
        let case = Self { folder: tempfile::tempdir().unwrap(), environment: Vec::new(), files: Cell::new(0) };
        fs::create_dir(case.path("tmp")).unwrap();
        case
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file, and gives its name, which is a path from where the binary runs.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        name.to_owned()
    }

    fn numbered(&self, stem: &str, extension: &str, content: &str) -> String {
        self.file(&format!("{stem}{}.{extension}", self.files.replace(self.files.get() + 1)), content)
    }

    pub fn script(&self, source: &str) -> String {
        self.numbered("script", "js", source)
    }

    /// An input file with one JSON line a row.
    pub fn rows(&self, rows: impl IntoIterator<Item = Value>) -> String {
        self.numbered("rows", "jsonl", &rows.into_iter().map(|row| format!("{row}\n")).collect::<String>())
    }

    /// An input file that lists `/0`, `/1` and so on.
    pub fn urls(&self, site: &Site, count: usize) -> String {
        self.numbered("urls", "txt", &(0..count).map(|n| site.url(&format!("/{n}\n"))).collect::<String>())
    }

    /// What the binary has left in its temporary folder.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("tmp")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// For a test that needs its own stdin or stdout; `Running::spawn` starts it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tabwarden"));
        command.args(arguments).current_dir(self.folder.path());
        command
            .env_remove("CI")
            .env("TABWARDEN_DATA_DIR", self.path("data"))
            .env("TMPDIR", self.path("tmp"))
            .env("TABWARDEN_LIGHTPANDA", LIGHTPANDA)
            .envs(self.environment.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::spawn(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Finished {
        self.start(arguments).finish()
    }

    /// Starts `tabwarden run` on `source`, with no retries unless `arguments` asks for them.
    pub fn start_run(&self, source: &str, arguments: &[&str]) -> Running {
        let retries: &[&str] = if arguments.contains(&"--retries") { &[] } else { &["--retries", "0"] };
        self.start(&[&["run", &self.script(source)], arguments, retries].concat())
    }

    #[track_caller]
    pub fn run(&self, source: &str, arguments: &[&str]) -> Finished {
        self.start_run(source, arguments).finish()
    }

    /// The one record of a single job.
    #[track_caller]
    pub fn job(&self, source: &str, arguments: &[&str]) -> Value {
        let finished = self.run(source, arguments);
        let mut records = finished.records();
        assert_eq!(records.len(), 1, "expected one record; exit {:?}: {}", finished.code, finished.stderr);
        records.remove(0)
    }

    /// The result of a single job that must complete.
    #[track_caller]
    pub fn result(&self, source: &str, arguments: &[&str]) -> Value {
        let mut record = self.job(source, arguments);
        assert_eq!(record["status"], "completed", "{}: {}", record["errorCode"], record["error"]);
        record["result"].take()
    }
}

#[derive(Default)]
struct Stream {
    text: Arc<Mutex<String>>,
    reader: Option<JoinHandle<()>>,
}

impl Stream {
    fn follow(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::<Mutex<String>>::default();
        let (mut pipe, shared) = (BufReader::new(pipe), text.clone());
        let reader = thread::spawn(move || {
            let mut line = Vec::new();
            while pipe.read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
                shared.lock().unwrap().push_str(&String::from_utf8_lossy(&line));
                line.clear();
            }
        });
        Self { text, reader: Some(reader) }
    }

    fn so_far(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    fn whole(&mut self) -> String {
        self.reader.take().map(JoinHandle::join);
        self.so_far()
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: Stream,
    stderr: Stream,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs what tests need"));
        let stdout = child.stdout.take().map(Stream::follow).unwrap_or_default();
        let stderr = child.stderr.take().map(Stream::follow).unwrap_or_default();
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The whole lines so far.
    pub fn stdout(&self) -> String {
        self.stdout.so_far()
    }

    pub fn stderr(&self) -> String {
        self.stderr.so_far()
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.id(), signal);
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        until("the process to end", || self.child.try_wait().unwrap().is_some());
        Finished { code: self.child.wait().unwrap().code(), stdout: self.stdout.whole(), stderr: self.stderr.whole() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// In input order.
    pub fn records(&self) -> Vec<Value> {
        let mut records: Vec<Value> = self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        records.sort_by_key(|record| record["index"].as_u64());
        records
    }

    /// An array of one field of each record.
    pub fn field(&self, name: &str) -> Value {
        self.records().iter().map(|record| record[name].clone()).collect()
    }

    /// An array of each job's result, or its error code if it has one.
    pub fn outcomes(&self) -> Value {
        let outcome =
            |record: Value| record[if record["errorCode"].is_null() { "result" } else { "errorCode" }].clone();
        self.records().into_iter().map(outcome).collect()
    }

    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stderr: {}\nstdout: {:.2000}", self.stderr, self.stdout);
        self
    }
}
