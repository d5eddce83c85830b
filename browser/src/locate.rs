//! Finds the browser to launch.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use tabwarden_protocol::{Cause, Code, Fault};

pub const INSTALL_ADVICE: &str = "install one (Debian: `apt install chromium-headless-shell`; elsewhere Chromium or \
                                  Google Chrome), or name one with TABWARDEN_BROWSER";

const SHELL_NAMES: &[&str] = &["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];
const FULL_NAMES: &[&str] =
    &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "Chromium", "Google Chrome"];
const USUAL_FOLDERS: &[&str] = &[
    "/usr/bin",
    "/usr/local/bin",
    "/usr/lib/chromium",
    "/usr/lib64/chromium-browser",
    "/opt/google/chrome",
    "/snap/bin",
    "/Applications/Chromium.app/Contents/MacOS",
    "/Applications/Google Chrome.app/Contents/MacOS",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    pub path: PathBuf,
}

impl Executable {
    /// The headless shell is several times faster than the full browser, and has no window.
    pub fn is_shell(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.to_string_lossy().replace('_', "-").contains("headless-shell"))
    }

    /// A snap has a `/tmp` of its own, and may write to no hidden folder. This is one that it and we both see.
    pub fn snap_folder(&self, home: &Path) -> Option<PathBuf> {
        const SNAPS: &str = "/snap/bin/";
        let is_link_to_snap = fs::canonicalize(&self.path).is_ok_and(|real| real.ends_with("bin/snap"));
        let name = if is_link_to_snap {
            self.path.file_name()?.to_str()?.to_owned()
        } else {
            // Ubuntu's `chromium-browser` is a short script that starts the snap.
            let script = fs::metadata(&self.path).ok().filter(|file| file.len() < 64 << 10);
            let script = script.and_then(|_| fs::read_to_string(&self.path).ok())?;
            let command = script.lines().find_map(|line| line.trim().strip_prefix("exec ")?.strip_prefix(SNAPS))?;
            command.split_whitespace().next()?.to_owned()
        };
        Some(home.join("snap").join(name.split('.').next()?).join("common"))
    }
}

/// A browser that the user named never falls back to another.
pub fn locate(named: Option<&Path>, headed: bool) -> Result<Executable, Fault> {
    if let Some(named) = named {
        let not_runnable = |_| {
            let named = named.display();
            unavailable(format!("the browser {named} is not a program that can be run; correct TABWARDEN_BROWSER"))
        };
        let executable = Executable { path: which::which(named).map_err(not_runnable)? };
        if headed && executable.is_shell() {
            let named = named.display();
            return Err(unavailable(format!("{named} has no window; set TABWARDEN_BROWSER to Chromium or Chrome")));
        }
        return Ok(executable);
    }
    let on_path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&on_path).chain(USUAL_FOLDERS.iter().map(PathBuf::from)).collect();
    search(&folders, headed).ok_or_else(|| match headed {
        true => unavailable("no browser with a window was found; install Chromium (Debian: `apt install chromium`)"),
        false => unavailable(format!("no browser was found; {INSTALL_ADVICE}")),
    })
}

fn search(folders: &[PathBuf], headed: bool) -> Option<Executable> {
    let shells = if headed { &[] } else { SHELL_NAMES };
    let mut candidates = shells.iter().chain(FULL_NAMES).flat_map(|name| folders.iter().map(move |at| at.join(name)));
    candidates.find_map(|candidate| which::which(candidate).ok()).map(|path| Executable { path })
}

pub(crate) fn unavailable(message: impl Into<String>) -> Fault {
    Fault::new(Code::BROWSER_UNAVAILABLE, message).caused_by(Cause::Fatal)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_snap_is_known_by_its_link_or_by_ubuntus_script() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir(path("bin")).unwrap();
        fs::write(path("bin/snap"), "").unwrap();
        symlink(path("bin/snap"), path("chromium")).unwrap();
        fs::write(path("chromium-browser"), "#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n").unwrap();
        fs::write(path("debian"), "#!/bin/sh\nexec /usr/lib/chromium/chromium \"$@\"\n").unwrap();
        let folder_of = |name| Executable { path: path(name) }.snap_folder(Path::new("/home/a"));
        let common = Some(PathBuf::from("/home/a/snap/chromium/common"));
        assert_eq!(["chromium", "chromium-browser", "debian"].map(folder_of), [common.clone(), common, None]);
    }

    #[test]
    fn the_shell_wins_wherever_it_is_unless_a_window_is_wanted() {
        let root = tempfile::tempdir().unwrap();
        let [full, shell] = ["first/chromium", "second/chrome-headless-shell"].map(|name| root.path().join(name));
        for path in [&full, &shell] {
            fs::create_dir(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let folders = ["first", "second"].map(|name| root.path().join(name));
        assert_eq!(search(&folders, false).unwrap().path, shell);
        assert_eq!(search(&folders, true).unwrap().path, full);
    }
}
