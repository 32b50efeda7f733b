//! Jobs on several hosts, which are namespaces with their own name.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rankprof_tests::{Family, Run, Sandbox, skip, test_with};

use crate::assert_ring;

test_with!(both: hosts_merge_over_mpi, a_host_with_an_unprofiled_rank);

/// Takes the place of ssh, and like it passes on no preload.
const REMOTE_SHELL: &str = r#"#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec env -u LD_PRELOAD -u TAU_VERBOSE unshare --uts sh -c "hostname host${host##*.} && $*"
"#;

/// The start of a command that launches on two hosts with two ranks each.
pub fn launcher_for_two_hosts(sandbox: &Sandbox) -> Option<Vec<String>> {
    if sandbox
        .command("unshare")
        .args(&["--uts", "true"])
        .finishes()
        .status
        != Some(0)
    {
        skip("making namespaces needs root");
        return None;
    }
    let shell = sandbox.path("../bin/remote-shell");
    fs::write(&shell, REMOTE_SHELL).unwrap();
    fs::set_permissions(&shell, Permissions::from_mode(0o755)).unwrap();
    let (launcher, shell, hosts) = (
        sandbox.mpi.launcher(),
        shell.display(),
        "127.0.0.2:2,127.0.0.3:2",
    );
    let command = match sandbox.mpi.family {
        Family::OpenMpi => format!(
            "{launcher} --host {hosts} --mca plm_rsh_agent {shell} --mca plm_rsh_no_tree_spawn 1 --mca oob_tcp_if_include lo --mca btl self,tcp"
        ),
        // Over TCP, MPICH 4.0 hangs in MPI_Finalize with no profiler at all, so it keeps shared memory.
        Family::Mpich => format!(
            "{launcher} -hosts {hosts} -launcher rsh -launcher-exec {shell} -localhost 127.0.0.1"
        ),
    };
    Some(command.split(' ').map(String::from).collect())
}

fn command(sandbox: &Sandbox, before: &[&str], launcher: &[String]) -> Run {
    let mut run = sandbox.command("env");
    run.args(before).0.args(launcher);
    run
}

fn hosts_merge_over_mpi(sandbox: &Sandbox) {
    let Some(launcher) = launcher_for_two_hosts(sandbox) else {
        return;
    };
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = command(
        sandbox,
        &["instrument", "run", "--verbose", "--"],
        &launcher,
    );
    let finished = job
        .args(&["-n", "1", &ring, ":", "-n", "3", &ring])
        .succeeds();
    assert_eq!(
        finished.stderr.matches("will be written over MPI").count(),
        4,
        "{}",
        finished.stderr
    );
    let measured = sandbox.measured();
    assert_ring(&measured, &[0, 1, 2, 3], 4);
    assert_eq!(measured.metadata(3, "Hostname"), Some("host3"));
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
}

fn a_host_with_an_unprofiled_rank(sandbox: &Sandbox) {
    let Some(launcher) = launcher_for_two_hosts(sandbox) else {
        return;
    };
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = command(sandbox, &[], &launcher);
    job.args(&["-n", "3", "instrument", "run", &ring, ":", "-n", "1", &ring])
        .succeeds();
    assert_ring(&sandbox.measured(), &[0, 1, 2], 4);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
}
