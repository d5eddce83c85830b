//! How many attempts the machine has room for, from its cores, its load and the memory left to this process.

use std::{collections::HashMap, thread::available_parallelism};

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// A generous figure for one session with its renderer and worker.
const SESSION_BYTES: u64 = 200 << 20;
const MAX_PER_CORE: usize = 32;
/// Listing every process is dear, so it is done on one reading in this many.
const READINGS_PER_PROCESS_LIST: u32 = 10;

fn cores() -> usize {
    available_parallelism().map_or(1, usize::from)
}

/// Low enough for a machine that has not been measured yet.
pub fn starting_capacity() -> usize {
    (2 * cores()).min(8)
}

#[derive(Default)]
pub struct SystemMonitor {
    system: Option<System>,
    readings: u32,
}

pub struct Reading {
    pub cores: usize,
    /// The share of our cores that was in use, by anyone.
    pub load: f64,
    pub free_bytes: u64,
    /// By the browser's first process, where it was measured this time.
    pub browser_bytes: HashMap<u32, u64>,
}

impl SystemMonitor {
    pub fn read(&mut self, browsers: &[u32]) -> Option<Reading> {
        let system = match &mut self.system {
            Some(system) => system,
            none => none.insert(System::new().ok()?),
        };
        system.refresh_cpu_usage();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let own = Pid::from_u32(std::process::id());
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let in_cgroup = system.process(own).and_then(|process| process.cgroup_limits());
        // A cgroup's own "free" counts the page cache as used, though it would be given up.
        let left_in_cgroup = in_cgroup.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
        let busy_cores = f64::from(system.global_cpu_usage()) / 100.0 * system.cpus().len() as f64;
        self.readings += 1;
        let lists_processes = !browsers.is_empty() && self.readings.is_multiple_of(READINGS_PER_PROCESS_LIST);
        Some(Reading {
            cores: cores(),
            // The first reading has nothing to be a difference from.
            load: if self.readings == 1 { 0.9 } else { busy_cores / cores() as f64 },
            free_bytes: system.available_memory().min(left_in_cgroup),
            browser_bytes: if lists_processes { lasting_bytes(browsers) } else { HashMap::new() },
        })
    }
}

/// The memory of each browser's processes, less the renderers, which end with their contexts anyway.
fn lasting_bytes(browsers: &[u32]) -> HashMap<u32, u64> {
    let Ok(mut system) = System::new() else { return HashMap::new() };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let mut bytes = HashMap::new();
    for process in system.processes().values() {
        let mut line = std::iter::successors(Some(process), |process| system.process(process.parent()?)).take(8);
        if let Some(root) = line.find(|process| browsers.contains(&process.pid().as_u32()))
            && !process.cmd().iter().any(|argument| argument.to_string_lossy().contains("--type=renderer"))
        {
            *bytes.entry(root.pid().as_u32()).or_default() += process.memory();
        }
    }
    bytes
}

impl Reading {
    /// Grows while jobs fill the capacity and still leave cores idle; shrinks when cores or memory run short.
    pub fn capacity_after(&self, capacity: usize, peak: usize) -> usize {
        let wanted = if self.load < 0.8 && peak >= capacity {
            capacity + capacity.div_ceil(if self.load < 0.4 { 1 } else { 4 })
        } else if self.load > 0.97 && capacity > 2 * self.cores {
            capacity - 1
        } else {
            capacity
        };
        // Two sessions' worth stays free, for pages that are larger than we guess.
        let fits = (peak + (self.free_bytes / SESSION_BYTES) as usize).saturating_sub(2);
        wanted.min(fits).clamp(1, MAX_PER_CORE * self.cores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capacity_follows_load_and_memory() {
        const PLENTY: u64 = 64 << 30;
        for (load, free_bytes, capacity, peak, expected) in [
            (0.1, PLENTY, 4, 4, 8),
            (0.6, PLENTY, 8, 8, 10),
            (0.1, PLENTY, 8, 3, 8),
            (0.9, PLENTY, 8, 8, 8),
            (1.0, PLENTY, 8, 8, 7),
            (1.0, PLENTY, 4, 4, 4),
            (0.1, PLENTY, 64, 64, 64),
            (0.1, 3 * SESSION_BYTES, 8, 8, 9),
            (0.1, SESSION_BYTES / 2, 8, 8, 6),
            (0.1, 0, 1, 1, 1),
        ] {
            let reading = Reading { cores: 2, load, free_bytes, browser_bytes: HashMap::new() };
            assert_eq!(
                reading.capacity_after(capacity, peak),
                expected,
                "load {load}, {free_bytes} bytes, from {capacity}"
            );
        }
    }
}
