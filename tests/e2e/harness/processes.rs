use std::fs;

use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Debug)]
pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub command: String,
}

impl Process {
    pub fn is_browser(&self) -> bool {
        self.command.contains("--remote-debugging-pipe") && !self.command.contains("--type=")
    }

    pub fn is_renderer(&self) -> bool {
        self.command.contains("--type=renderer")
    }

    pub fn is_guest(&self) -> bool {
        self.command.contains(tabwarden_sandbox::GUEST_ARGUMENT)
    }
}

/// Live processes; zombies are left out.
pub fn processes() -> Vec<Process> {
    let read = |id: u32| {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let parent = fields.next().filter(|state| *state != "Z").and(fields.next())?.parse().ok()?;
        let command = String::from_utf8_lossy(&fs::read(format!("/proc/{id}/cmdline")).ok()?).replace('\0', " ");
        Some(Process { id, parent, command })
    };
    fs::read_dir("/proc").unwrap().filter_map(|entry| read(entry.ok()?.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn descendants(root: u32) -> Vec<Process> {
    let all = processes();
    let (mut found, mut parents) = (Vec::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        for child in all.iter().filter(|process| process.parent == parent) {
            parents.push(child.id);
            found.push(child.clone());
        }
    }
    found
}

/// A process that has just ended is no error.
pub fn kill(id: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(id.cast_signed()).unwrap(), signal);
}
