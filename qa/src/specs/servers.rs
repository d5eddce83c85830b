//! The config's `webServer`: programs outside the sandbox, which only `--trust` starts.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::json;
use tabwarden_config::Settings;
use tabwarden_protocol::Program;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::{Child, ChildStdin, Command},
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{find::Folders, load::Loaded};
use crate::TestEnv;

const PROBE_PAUSE: Duration = Duration::from_millis(150);
const LONGEST_LINE: u64 = 16 << 10;
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(60);
/// Nothing is ever written to stdin. It ends when we do, however that comes about, and then so does the whole group.
const WATCHED: &str = r#"exec 3<&0; (trap '' INT TERM; read _ <&3; kill -9 0) >/dev/null 2>&1 & exec sh -c "$1" 3<&-"#;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebServer {
    name: String,
    command: String,
    cwd: String,
    env: BTreeMap<String, String>,
    pub url: Option<String>,
    /// Only a port was given.
    is_port: bool,
    timeout: u64,
    reuse_existing_server: bool,
    ignores_https_errors: bool,
    /// For stdout, then stderr.
    is_shown: [bool; 2],
    /// A line that says that it is ready, on each of those.
    ready_patterns: [Option<String>; 2],
    graceful_shutdown: Option<Shutdown>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Shutdown {
    signal: String,
    timeout: u64,
}

struct Started {
    child: Child,
    group: Pid,
    _stdin: Option<ChildStdin>,
    shutdown: Option<Shutdown>,
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
    }
}

/// They outlive a round of `--watch`.
#[derive(Default)]
pub struct Servers {
    wanted: Vec<WebServer>,
    started: Vec<Started>,
    /// What their lines gave for the named groups of `wait`.
    pub variables: BTreeMap<String, String>,
}

type Captured = BTreeMap<String, String>;

impl WebServer {
    fn probe(&self, env: &TestEnv) -> Result<Loaded> {
        let insecure = self.ignores_https_errors.then_some(true).or(env.settings.insecure);
        let env = TestEnv { settings: Settings { insecure, proxy: Vec::new(), ..env.settings.clone() }, ..env.clone() };
        Loaded::new(&env, Program::script("probe.js", include_str!("../../js/probe.js")).into(), &BTreeMap::new(), None)
    }

    async fn is_up(&self, probe: &Loaded) -> Result<bool> {
        let Some(url) = &self.url else { return Ok(false) };
        probe.run(json!({ "url": url, "isPort": self.is_port })).await?.map_err(|why| anyhow!(why))
    }

    /// Without `--trust`, it must be running already.
    pub async fn expect_running(&self, env: &TestEnv) -> Result<()> {
        let Self { command, .. } = self;
        ensure!(
            self.is_up(&self.probe(env)?).await.unwrap_or(false),
            "the config's webServer would run `{command:.200}` outside the sandbox; if this project is yours, pass \
             --trust, or else start the site yourself and give --base-url"
        );
        env.say("note: webServer is not started without --trust; the site that is already running is used");
        Ok(())
    }

    fn follow(
        &self,
        stream: usize,
        pipe: impl AsyncRead + Send + Unpin + 'static,
        ready: &mpsc::Sender<Captured>,
        say: impl Fn(String) + Send + 'static,
    ) -> Result<()> {
        let pattern = self.ready_patterns[stream].as_deref().map(Regex::new).transpose();
        let pattern = pattern.context("the pattern of webServer.wait is not understood; simplify it")?;
        let (name, is_shown, ready) = (self.name.clone(), self.is_shown[stream], ready.clone());
        let colours = Regex::new("\x1b\\[[0-9;?]*[A-Za-z]")?;
        tokio::spawn(async move {
            let (mut pipe, mut bytes) = (BufReader::new(pipe), Vec::new());
            while (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await.is_ok_and(|read| read > 0) {
                let line = colours.replace_all(String::from_utf8_lossy(&bytes).trim_end(), "").into_owned();
                if let Some((pattern, found)) = pattern.as_ref().and_then(|it| Some((it, it.captures(&line)?))) {
                    let named = |name: &str| Some((name.to_uppercase(), found.name(name)?.as_str().to_owned()));
                    let _ = ready.try_send(pattern.capture_names().flatten().filter_map(named).collect());
                }
                if is_shown {
                    say(format!("[{name}] {line}"));
                }
                bytes.clear();
            }
        });
        Ok(())
    }
}

impl Servers {
    /// `variables` are what the config has set.
    pub async fn start(
        &mut self,
        wanted: Vec<WebServer>,
        env: &TestEnv,
        folders: &Folders,
        variables: &BTreeMap<String, String>,
    ) -> Result<()> {
        let are_running = self.started.iter_mut().all(|it| matches!(it.child.try_wait(), Ok(None)));
        if wanted == self.wanted && are_running {
            return Ok(());
        }
        self.stop().await;
        for server in &wanted {
            let starting = self.start_one(server, env, folders, variables);
            let started =
                env.interrupt.run_until_cancelled(starting).await.context("stopped before the tests began")?;
            started.with_context(|| format!("the webServer `{:.200}` did not start", server.command))?;
        }
        self.wanted = wanted;
        Ok(())
    }

    async fn start_one(
        &mut self,
        server: &WebServer,
        env: &TestEnv,
        folders: &Folders,
        variables: &BTreeMap<String, String>,
    ) -> Result<()> {
        let probe = server.probe(env)?;
        if server.is_up(&probe).await? {
            let url = server.url.as_deref().unwrap_or_default();
            ensure!(
                server.reuse_existing_server,
                "{url} is already used; stop what runs there, or set reuseExistingServer"
            );
            return Ok(());
        }
        // The config knows the project only by where the sandbox shows it.
        let mount = Regex::new(r#"(^|[\s="':])/project(/|$|[\s"':])"#)?;
        let top = format!("${{1}}{}${{2}}", folders.top.display().to_string().replace('$', "$$"));
        let on_machine = |text: &String| mount.replace_all(text, &top).into_owned();
        let mut command = Command::new("sh");
        command.args(["-c", WATCHED, "sh", &on_machine(&server.command)]).current_dir(folders.unmounted(&server.cwd));
        let given = variables.iter().chain(&self.variables).chain(&server.env);
        command.env("BROWSER", "none").envs(given.map(|(name, value)| (name, on_machine(value))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run it in {}", folders.unmounted(&server.cwd).display()))?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32)).context("it ended at once")?;
        let (pipes, (ready, mut said)) = (child.stdout.take().zip(child.stderr.take()), mpsc::channel(1));
        let (stdout, stderr) = pipes.context("it has no output")?;
        let mut started =
            Started { _stdin: child.stdin.take(), child, group, shutdown: server.graceful_shutdown.clone() };
        let teller = || {
            let (masker, say) = (env.message_masker(), env.console.say);
            move |line| say(&masker.text(line))
        };
        server.follow(0, stdout, &ready, teller())?;
        server.follow(1, stderr, &ready, teller())?;

        let has_sign = server.url.is_some() || server.ready_patterns.iter().any(Option::is_some);
        let answered = async {
            while has_sign && !server.is_up(&probe).await? {
                sleep(PROBE_PAUSE).await;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            answered = answered => answered?,
            Some(captured) = said.recv() => self.variables.extend(captured),
            status = started.child.wait() => {
                // Its last words are still in the pipes.
                drop(ready);
                let _ = timeout(PROBE_PAUSE, said.recv()).await;
                bail!("it ended first, with {}", status?)
            }
            () = sleep(Duration::from_millis(server.timeout)) => {
                bail!("it was not ready within {} ms; check its url, or raise its timeout", server.timeout)
            }
        }
        self.started.push(started);
        Ok(())
    }

    pub async fn stop(&mut self) {
        (self.wanted, self.variables) = Default::default();
        while let Some(mut started) = self.started.pop() {
            if let Some(Shutdown { signal, timeout: millis }) = &started.shutdown {
                let _ = kill_process_group(started.group, if signal == "SIGINT" { Signal::INT } else { Signal::TERM });
                let patience = if *millis == 0 { LONGEST_SHUTDOWN } else { Duration::from_millis(*millis) };
                let _ = timeout(patience, started.child.wait()).await;
            }
            let _ = kill_process_group(started.group, Signal::KILL);
            let _ = timeout(LONGEST_SHUTDOWN, started.child.wait()).await;
        }
    }
}
