//! The user agent that a browser would send, found without starting it.

use std::{process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

use crate::Executable;

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Chromium says this whatever the processor and the system's version.
const PLATFORM: &str =
    if cfg!(target_os = "macos") { "Macintosh; Intel Mac OS X 10_15_7" } else { "X11; Linux x86_64" };

impl Executable {
    pub async fn user_agent(&self, headed: bool) -> Option<String> {
        let mut command = Command::new(&self.path);
        command.arg("--version").env_clear().envs(crate::launch::inherited_variables());
        let output = command.stdin(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).output();
        let said = String::from_utf8(timeout(VERSION_TIMEOUT, output).await.ok()?.ok()?.stdout).ok()?;
        let is_version =
            |word: &&str| word.split('.').count() == 4 && word.split('.').all(|n| n.parse::<u32>().is_ok());
        let version = said.split_whitespace().find(is_version)?;
        // Only the shell tells more than its major version.
        let version =
            if self.is_shell() { version.to_owned() } else { format!("{}.0.0.0", version.split('.').next()?) };
        let product = if headed { "Chrome" } else { "HeadlessChrome" };
        Some(format!(
            "Mozilla/5.0 ({PLATFORM}) AppleWebKit/537.36 (KHTML, like Gecko) {product}/{version} Safari/537.36"
        ))
    }
}
