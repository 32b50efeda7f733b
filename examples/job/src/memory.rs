//! Refuses sizes for which the kernel would kill the job.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::Failure;

/// Collective: fails if the ranks of some host together want more bytes than it has.
pub fn ensure_memory(world: &SimpleCommunicator, bytes: f64, flags: &str) -> Result<(), Failure> {
    let mut wanted = 0.0;
    let host = world.split_shared(0);
    host.all_reduce_into(&bytes, &mut wanted, SystemOperation::sum());
    // SAFETY: these only ask.
    let present =
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let mut worst = 0.0;
    world.all_reduce_into(
        &(wanted / present as f64),
        &mut worst,
        SystemOperation::max(),
    );
    if worst > 1.0 {
        let cause = format!(
            "this needs {worst:.1} times the memory of a host: lower {flags}, or use more hosts"
        );
        return Err(Failure::Usage(cause));
    }
    Ok(())
}
