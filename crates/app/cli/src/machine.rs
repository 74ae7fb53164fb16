//! How much memory the machine lets this process have.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The least of the machine's memory and the limits of the process's cgroup and those above it.
pub fn memory() -> Option<u64> {
    let mut machine = System::new().ok()?;
    machine.refresh_memory();
    // A container may hide the process's own group, and show its limit at the root.
    let limits = own_limits(&mut machine).or_else(|| machine.cgroup_limits());
    Some(limits.map_or(machine.total_memory(), |limits| limits.total_memory)).filter(|bytes| *bytes > 0)
}

fn own_limits(machine: &mut System) -> Option<sysinfo::CGroupLimits> {
    let own = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    machine.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    machine.process(own)?.cgroup_limits()
}
