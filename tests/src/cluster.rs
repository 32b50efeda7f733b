//! Several hosts on one machine: network namespaces on a bridge, between which MPI uses TCP.

use crate::{Family, Run, Sandbox, repository, skip};

/// Hosts named `host1` and up, which share the sandbox's files. Each job gets new ones.
///
/// Over UCX's TCP, MPICH hangs with no profiler at all. Debian's has no other, so use MPICH 5.
pub struct Cluster<'a> {
    sandbox: &'a Sandbox,
    hosts: u32,
    ranks_per_host: u32,
}

impl<'a> Cluster<'a> {
    /// Without the privilege for it, says that the test is skipped.
    pub fn new(sandbox: &'a Sandbox, hosts: u32, ranks_per_host: u32) -> Option<Self> {
        let cluster = Self {
            sandbox,
            hosts,
            ranks_per_host,
        };
        let tried = cluster.head_node().arg("true").finishes();
        if tried.status != Some(0) {
            skip(&format!("no network namespaces: {}", tried.stderr.trim()));
            return None;
        }
        Some(cluster)
    }

    /// The start of a command that runs where the launcher does.
    pub fn head_node(&self) -> Run {
        let mut run = self.sandbox.command("unshare");
        run.args(&["--net", "--mount"])
            .arg(repository("tests/cluster/start"))
            .arg(self.hosts.to_string())
            .env("OMPI_MCA_btl_tcp_if_include", "eth0")
            .env("MPIR_CVAR_CH4_NETMOD", "ofi")
            .env("FI_PROVIDER", "tcp");
        run
    }

    /// The launcher with its options for these hosts, which it fills in order.
    pub fn launcher(&self) -> Vec<String> {
        let shell = repository("tests/cluster/remote-shell");
        let shell = shell.to_str().unwrap();
        let slots = |host| format!("10.99.0.{host}:{}", self.ranks_per_host);
        let hosts = Vec::from_iter((1..=self.hosts).map(slots)).join(",");
        let options = match self.sandbox.mpi.family {
            Family::OpenMpi => "--mca plm_rsh_no_tree_spawn 1 --mca plm_rsh_agent",
            Family::Mpich => "-launcher rsh -localhost 10.99.0.254 -launcher-exec",
        };
        let launcher = self.sandbox.mpi.launcher();
        let words = [&*launcher].into_iter().chain(options.split(' '));
        let words = words.chain([shell, "-host", &hosts]);
        words.map(String::from).collect()
    }

    /// `mpiexec -n RANKS ARGUMENTS`.
    pub fn launch(&self, ranks: u32, arguments: &[&str]) -> Run {
        let mut run = self.head_node();
        run.0.args(self.launcher());
        run.args(&["-n", &ranks.to_string()]).args(arguments);
        run
    }
}
