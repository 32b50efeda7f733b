//! Where the profile goes, and what the user is told.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Command, Stdio};

use rankprof_profile::names::INCOMPLETE;
use rankprof_tests::{Measured, Sandbox, built, skip, test_with};

use crate::assert_ring;

test_with!(all: one_file_and_one_line);
test_with!(both:
    the_directory_follows_chdir,
    an_unwritable_directory_is_reported_at_the_start,
    earlier_profiles_are_kept,
    text_profiles,
    settings_come_from_tau_conf,
    an_early_end_leaves_the_rank_s_profile,
    the_arena_outlives_its_rank,
    a_profile_in_the_other_format_is_moved_aside,
    every_rank_aborts,
);
test_with!([mpich]:
    text_profiles_of_simultaneous_jobs_stay_together,
    another_user_s_profile_stays,
);

fn one_file_and_one_line(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.profile(
        5,
        &["--metadata", "mesh=<fine> & \u{1}odd", &ring, "two words"],
    );
    let finished = job.env("SECRET_TOKEN", "hunter2").succeeds();
    let path = sandbox.path("tauprofile.xml");
    let line = format!(
        "wrote the profile of 5 ranks; next: analyze view {}",
        path.display()
    );
    assert_eq!(finished.messages(), [line]);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
    sandbox
        .command("xmllint")
        .args(&["--noout", "tauprofile.xml"])
        .succeeds();
    assert!(!fs::read_to_string(path).unwrap().contains("hunter2"));

    let measured = sandbox.measured();
    assert_ring(&measured, &[0, 1, 2, 3, 4], 5);
    let metadata = |name| measured.metadata(4, name).unwrap();
    assert_eq!(metadata("Command Line"), format!("{ring} 'two words'"));
    assert_eq!(
        metadata("Hostname"),
        fs::read_to_string("/proc/sys/kernel/hostname")
            .unwrap()
            .trim()
    );
    assert_eq!(metadata("mesh"), "<fine> & \u{fffd}odd");
    assert!(metadata("MPI Library Version").contains("MPI"));
    assert!(
        fs::read_to_string("/proc/cpuinfo")
            .unwrap()
            .contains(metadata("CPU Type"))
    );
}

fn the_directory_follows_chdir(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    fs::create_dir(sandbox.path("my case")).unwrap();
    let finished = sandbox.profile(2, &[&ring, "chdir", "my case"]).succeeds();
    assert!(finished.messages()[0].ends_with("/my case/tauprofile.xml'"));
    sandbox
        .profile(2, &[&ring, "chdir", "my case"])
        .env("PROFILEDIR", "a/b")
        .succeeds();
    assert_eq!(sandbox.list(""), ["my case"]);
    for path in ["my case/tauprofile.xml", "my case/a/b/tauprofile.xml"] {
        assert_ring(&Measured::read(&sandbox.path(path)), &[0, 1], 2);
    }
}

fn an_unwritable_directory_is_reported_at_the_start(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    // Not even root can write there. One stream keeps the order of the lines.
    let script = format!("exec instrument run --dir /proc/profiles {ring} 2>&1");
    let finished = sandbox.launch(1, &["sh", "-c", &script]).succeeds();
    let lines: Vec<&str> = finished.stdout.lines().collect();
    assert!(
        lines[0].starts_with("rankprof: cannot write to \"/proc/profiles\""),
        "{lines:?}"
    );
    assert_eq!(lines[1], "rank 0 has sum 0");
    assert_ring(&sandbox.measured(), &[0], 1);
}

fn earlier_profiles_are_kept(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    for ranks in 1..=3 {
        sandbox.profile(ranks, &[&ring]).succeeds();
    }
    let names = sandbox.list("");
    let sizes = names
        .iter()
        .map(|name| Measured::read(&sandbox.path(name)).ranks().len());
    let mut sizes: Vec<usize> = sizes.collect();
    assert_eq!(sizes.pop(), Some(3), "{names:?}");
    sizes.sort_unstable();
    assert_eq!(sizes, [1, 2]);
}

fn text_profiles(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    for ranks in [3, 2] {
        sandbox
            .profile(ranks, &[&ring])
            .env("TAU_PROFILE_FORMAT", "profile")
            .succeeds();
    }
    let names = sandbox.list("");
    assert_eq!(names[..2], ["profile.0.0.0", "profile.1.0.0"]);
    assert_eq!(
        sandbox.list(&names[2]),
        ["profile.0.0.0", "profile.1.0.0", "profile.2.0.0"]
    );
    let text = fs::read_to_string(sandbox.path("profile.1.0.0")).unwrap();
    assert!(text.starts_with("13 templated_functions_MULTI_TIME\n# Name Calls"));
    assert!(text.contains("\n\"MPI_Send()\" 10 0 "));
    assert!(text.contains("\n\"Message size sent to node 0\" 10 1024 1024 1024 10485760\n"));
}

fn settings_come_from_tau_conf(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox.write(
        "tau.conf",
        "# mine\r\nPROFILEDIR = out\r\nTAU_PROFILE_PREFIX=file\r\nTAU_COMPENSATE=1\r\n",
    );
    let finished = sandbox
        .profile(3, &["--prefix", "flag", &ring])
        .env("PROFILEDIR", "ignored")
        .succeeds();
    let measured = Measured::read(&sandbox.path("out/flag-tauprofile.xml"));
    assert_eq!(measured.metadata(2, "PROFILEDIR"), Some("out"));
    assert!(
        matches!(finished.messages()[..], [warning, _] if warning.ends_with("tau.conf:4: TAU_COMPENSATE has no effect in rankprof"))
    );

    sandbox.write("tau.conf", "TAU_PROFILE_FORMAT=none");
    assert_eq!(sandbox.profile(2, &[&ring]).succeeds().messages(), [""; 0]);
    assert_eq!(sandbox.list(""), ["out", "tau.conf"]);
}

fn an_early_end_leaves_the_rank_s_profile(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    for (twist, reason) in [
        ("exit", "without calling MPI_Finalize"),
        ("abort", "MPI_Abort"),
    ] {
        let finished = sandbox
            .profile(2, &["--dir", twist, &ring, twist])
            .finishes();
        assert_ne!(finished.status, Some(0));
        let measured = Measured::read(&sandbox.path(&format!("{twist}/tauprofile.xml")));
        assert_eq!(measured.row(0, "MPI_Send()").calls, 10);
        assert!(measured.metadata(0, INCOMPLETE).unwrap().contains(reason));
    }
}

fn the_arena_outlives_its_rank(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.profile(1, &[&ring, "pause"]);
    let mut job = job
        .0
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let pid = lines
        .find_map(|line| Some(line.strip_prefix("pid ")?.to_owned()))
        .unwrap();
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let is_arena = |path: &_| {
        fs::read_link(path).is_ok_and(|target| target.to_string_lossy().contains("rankprof-arena"))
    };
    let arena = File::open(descriptors.into_iter().find(is_arena).unwrap()).unwrap();
    assert_eq!(
        arena.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    let read = || Measured(rankprof_runtime::read_arena(&arena).unwrap());
    while !read().calls(0).contains_key("MPI_Recv()") {
        assert!(job.try_wait().unwrap().is_none());
    }
    assert!(
        Command::new("kill")
            .args(["-KILL", &pid])
            .status()
            .unwrap()
            .success()
    );
    job.wait().unwrap();
    let calls = read();
    assert_eq!(
        (
            calls.row(0, "MPI_Send()").calls,
            calls.row(0, "MPI_Recv()").calls
        ),
        (10, 1)
    );
}

fn a_profile_in_the_other_format_is_moved_aside(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let run = |format| {
        sandbox.profile(1, &["--format", format, &ring]).succeeds();
        let names = sandbox.list("");
        Vec::from_iter(
            names
                .iter()
                .map(|name| name.split('-').next().unwrap().to_owned()),
        )
    };
    run("merged");
    assert_eq!(run("profile"), ["profile.0.0.0", "tauprofile"]);
    assert_eq!(run("merged"), ["profiles", "tauprofile", "tauprofile.xml"]);
}

fn every_rank_aborts(sandbox: &Sandbox) {
    let program = sandbox.compile("unusual.c", &[]);
    sandbox.profile(4, &[&program, "abort"]).finishes();
    // Which ranks get to write before they are killed is up to the launcher.
    let ranks = Measured::read(&sandbox.path("")).ranks();
    let parts = sandbox
        .list("")
        .into_iter()
        .filter(|name| name.contains("-parts-"));
    let parts = parts.flat_map(|directory| sandbox.list(&directory));
    for part in parts.filter(|name| name.ends_with(".xml")) {
        assert!(ranks.iter().any(|rank| part == format!("rank-{rank}.xml")));
    }
    assert_eq!(sandbox.measured().row(ranks[0], "MPI_Barrier()").calls, 1);
}

/// They all queue at a lock that a killed job has left.
fn text_profiles_of_simultaneous_jobs_stay_together(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    fs::create_dir(sandbox.path(".rankprof-lock")).unwrap();
    std::thread::scope(|scope| {
        for job in ["job=first", "job=second", "job=third"] {
            let mut run = sandbox.profile(2, &["--format=profile", "--metadata", job, &ring]);
            scope.spawn(move || run.succeeds());
        }
    });
    let names = sandbox.list("");
    assert_eq!(names.len(), 4, "{names:?}");
    let mut jobs = ["", &names[2], &names[3]].map(|directory| {
        let [first, second] = ["profile.0.0.0", "profile.1.0.0"].map(|name| {
            let text = fs::read_to_string(sandbox.path(directory).join(name)).unwrap();
            ["first", "second", "third"]
                .iter()
                .position(|job| text.contains(&format!(">{job}<")))
        });
        assert_eq!(first, second);
        first.unwrap()
    });
    jobs.sort_unstable();
    assert_eq!(jobs, [0, 1, 2]);
}

const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

/// Makes the working directory like /tmp, and gives a ring program that any user can profile.
fn for_another_user(sandbox: &Sandbox) -> Option<String> {
    if sandbox.path("").metadata().unwrap().uid() != 0 {
        skip("only root can act as another user");
        return None;
    }
    for name in ["instrument", "librankprof.so"] {
        fs::copy(built(name), sandbox.path("../bin").join(name)).unwrap();
    }
    for (directory, mode) in [("..", 0o755), ("", 0o1777), ("../home", 0o777)] {
        fs::set_permissions(sandbox.path(directory), fs::Permissions::from_mode(mode)).unwrap();
    }
    Some(sandbox.compile("ring.c", &[]))
}

fn another_user_s_profile_stays(sandbox: &Sandbox) {
    let Some(ring) = for_another_user(sandbox) else {
        return;
    };
    for name in ["tauprofile.xml", "profile.0.0.0"] {
        sandbox.write(name, "root's");
    }
    for format in ["merged", "profile"] {
        let script = format!("{AS_NOBODY} ../bin/instrument run --format={format} {ring}");
        sandbox.command("sh").args(&["-c", &script]).succeeds();
    }
    let names = sandbox.list("");
    assert_eq!([&names[0], &names[3]], ["profile.0.0.0", "tauprofile.xml"]);
    assert_eq!(sandbox.list(&names[1]), ["profile.0.0.0"]);
    assert_ring(&Measured::read(&sandbox.path(&names[2])), &[0], 1);
    assert_eq!(sandbox.list("../home"), [""; 0]);
}
