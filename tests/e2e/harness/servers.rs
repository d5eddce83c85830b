//! Real servers that tabwarden reports to or works through.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Case, Client, Running, until};

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn spawn(program: &str, arguments: &[&str], folder: &TempDir) -> Running {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder.path());
    Running::spawn(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()))
}

/// `nats-server` with JetStream, which keeps its address and its data when it is started again.
pub struct Nats {
    pub address: String,
    pub url: String,
    process: Option<Running>,
    folder: TempDir,
}

impl Nats {
    /// `settings` are lines of its configuration file.
    pub fn start(settings: &str) -> Self {
        let (address, folder) = (free_address(), tempfile::tempdir().unwrap());
        let settings = format!("listen: {address}\njetstream {{ store_dir: data }}\n{settings}");
        fs::write(folder.path().join("nats.conf"), settings).unwrap();
        let mut nats = Self { url: format!("nats://{address}"), address, process: None, folder };
        nats.restart();
        nats
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        self.kill();
        // Debian puts it in /usr/sbin, which is on root's PATH alone.
        let program =
            if fs::exists("/usr/sbin/nats-server").unwrap() { "/usr/sbin/nats-server" } else { "nats-server" };
        let process = self.process.insert(spawn(program, &["-c", "nats.conf"], &self.folder));
        until("the broker", || process.stderr().contains("Server is ready"));
    }

    /// Its log, which with `trace: true` has every message.
    pub fn log(&self) -> String {
        self.process.as_ref().unwrap().stderr()
    }
}

/// It scrapes one server four times a second.
pub struct Prometheus {
    client: Client,
    _process: Running,
    _folder: TempDir,
}

impl Prometheus {
    pub fn scraping(server: &Client) -> Self {
        let (address, folder) = (free_address(), tempfile::tempdir().unwrap());
        let settings = serde_json::json!({ "scrape_configs": [{
            "job_name": "tabwarden",
            "scrape_interval": "250ms",
            "authorization": { "credentials": Case::KEY },
            "static_configs": [{ "targets": [server.origin.trim_start_matches("http://")] }],
        }] });
        fs::write(folder.path().join("prometheus.yml"), settings.to_string()).unwrap();
        let arguments = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &address];
        let process = spawn("prometheus", &arguments, &folder);
        let client = Client::new(&format!("http://{address}"));
        until("Prometheus", || TcpStream::connect(&address).is_ok() && client.get("/-/ready").status == 200);
        Self { client, _process: process, _folder: folder }
    }

    /// The value of each series.
    pub fn query(&self, query: &str) -> Vec<f64> {
        let query: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
        let answer = self.client.get(&format!("/api/v1/query?query={query}")).expect(200);
        let all = answer["data"]["result"].as_array().unwrap();
        all.iter().map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
    }
}
