//! How much memory the machine has to give.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes that this process can still take before the system, or a container that it is in, has to kill something.
/// Swap does not count. It is `u64::MAX` where the system does not say.
pub fn available_memory() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let Some(machine) =
        [system.available_memory(), system.total_memory()].into_iter().find(|&bytes| bytes > 0)
    else {
        return u64::MAX;
    };
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    // A container's usage includes its cached files, which the system drops when it must.
    let container = own.or_else(|| system.cgroup_limits()).map(|it| it.total_memory.saturating_sub(it.rss));
    container.map_or(machine, |container| container.min(machine))
}

/// The most that a run takes of the host's memory unless it is told otherwise. The rest is for what it does not count,
/// and for other processes.
pub fn default_memory_limit() -> u64 {
    available_memory() / 10 * 8
}
