//! What the system says of a browser's processes. Where there is no `/proc`, nothing is known.

use std::fs;

pub(crate) struct ProcessStat {
    pub has_ended: bool,
    pub parent: u32,
    pub resident_bytes: u64,
}

pub(crate) fn stat(id: u32) -> Option<ProcessStat> {
    let text = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    // The name before these may hold anything.
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    Some(ProcessStat {
        has_ended: matches!(*fields.first()?, "Z" | "X"),
        parent: fields.get(1)?.parse().ok()?,
        resident_bytes: fields.get(21)?.parse::<u64>().ok()? * rustix::param::page_size() as u64,
    })
}

/// A browser in a container of its own numbers its processes in its own way, so its word is not taken.
pub(crate) fn descends_from(id: u32, root: u32) -> bool {
    std::iter::successors(Some(id), |id| Some(stat(*id)?.parent)).take(16).any(|ancestor| ancestor == root)
}

/// Whether the kernel confines each renderer of the browser whose first process is `root`. `None` if none is found.
pub fn renderers_are_sandboxed(root: u32) -> Option<bool> {
    let ids = fs::read_dir("/proc").ok()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    let read = |id: u32, file: &str| fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
    let filters =
        |id: u32| read(id, "status").lines().find(|line| line.starts_with("Seccomp_filters:")).map(str::to_owned);
    let renderers = ids.filter(|id| read(*id, "cmdline").contains("--type=renderer") && descends_from(*id, root));
    // In a container every process has a filter, so a sandboxed one has more than the browser.
    let is_confined = |id| match filters(id) {
        Some(own) => Some(own) != filters(root),
        None => read(id, "status").contains("Seccomp:\t2"),
    };
    renderers.map(is_confined).reduce(|all, one| all && one)
}
