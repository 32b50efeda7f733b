//! `analyze select`.

use rankprof_functions::Selection;

use crate::support::{Builder, Scratch, job};

const HOT: u32 = 50_000;

/// One rank with these short, hot timers and these long ones.
fn profile(hot: &[&str], long: &[&str]) -> Builder {
    let mut job = Builder::default();
    job.thread(0, 0).timer("~", 1, 10, 9_000_000);
    for name in hot {
        job.timer(name, HOT, HOT, HOT);
    }
    for name in long {
        job.timer(name, HOT, HOT, 11 * HOT);
    }
    job
}

/// The entries of the suggestion, which must read back with no warning.
fn entries(scratch: &Scratch, options: &str) -> Vec<String> {
    scratch.ok(&format!("select . -o select.tau{options}"));
    let read_back = Selection::read(&scratch.path("select.tau")).unwrap();
    assert_eq!(read_back.warnings(), [""; 0]);
    let text = String::from_utf8(scratch.read("select.tau")).unwrap();
    let is_entry = |line: &&str| !line.starts_with('#') && !line.ends_with("_LIST");
    let lines = text.lines().filter(|line| !line.is_empty());
    lines.filter(is_entry).map(str::to_owned).collect()
}

#[test]
fn short_hot_and_throttled_functions_are_excluded_with_their_savings() {
    let hot = [
        "tiny [{/a.c} {1,0}]",
        "MPI_Test()",
        "by hand",
        "Loop: f [{a.c} {7,1}-{9,1}]",
    ];
    let mut job = profile(&hot, &["solve [{/a.c} {2,0}]"]);
    job.timer("rare [{/a.c} {3,0}]", 9_999, 1, 1)
        .timer("cut [{/a.c} {4,0}] [THROTTLED]", 1000, 500, 500)
        .timer("~ => tiny [{/a.c} {1,0}]", HOT, HOT, HOT)
        .thread(1, 0)
        .timer("cut [{/a.c} {4,0}]", 500, 2500, 2500);
    let scratch = Scratch::of(&job);
    assert_eq!(entries(&scratch, ""), ["tiny", "cut"]);
    let text = scratch.ok("select .");
    for lines in [
        "# Saves 2.00 ms: 50000 calls of 1.00 us\ntiny\n",
        "# Saves 40.0 us: 1000 calls of 2.00 us, then throttled\ncut\n",
    ] {
        assert!(text.contains(lines), "{text}");
    }
    let wider = entries(&scratch, " --min-calls 9999 --max-time 11");
    assert_eq!(wider, ["solve", "tiny", "rare", "cut"]);
}

#[test]
fn the_names_of_tau_become_entries() {
    let names = [
        "Node::operator std::vector<float, std::allocator<float> >()",
        "__field_MOD_smooth",
        "advance_",
        "int twice(int) C",
        "run()::{lambda(int)#1}::operator()(int) const",
    ];
    let files = ["a.cpp", "a.f90", "a.f90", "a.c", "a.cpp"];
    let timers =
        std::array::from_fn::<_, 5, _>(|n| format!("{} [{{{}}} {{1,0}}]", names[n], files[n]));
    let mut hot = timers.each_ref().map(String::as_str).to_vec();
    hot.push("z.constprop.0 [{a.c} {1,0}]");
    let mut expected = names.map(|name| name.replace('#', "?")).to_vec();
    expected.push("z".into());
    assert_eq!(entries(&Scratch::of(&profile(&hot, &[])), ""), expected);
}

#[test]
fn an_entry_matches_no_function_that_is_to_stay() {
    let scratch = Scratch::of(&profile(
        &[
            "at(int) [{/a.cpp} {1,0}]",
            "helper [{/a.c} {1,0}]",
            "solve [{/a.c} {5,0}]",
            "step [{/a.f90} {1,0}]",
        ],
        &[
            "at(int) const [{/a.cpp} {2,0}]",
            "helper [{/b.c} {1,0}]",
            "solve (OpenMP region 0) [{/a.c} {6,0}]",
            "heat::step [{/b.f90} {9,0}]",
        ],
    ));
    assert_eq!(
        entries(&scratch, ""),
        ["at(int)", "helper [{a.c}]", "step [{a.f90}]"]
    );
    assert!(
        scratch
            .ok("select .")
            .contains("no entry matches it alone: solve [{")
    );
}

#[test]
fn mistakes_are_named_and_no_other_file_is_replaced() {
    Scratch::of(&job()).fails("select .", "no instrumented functions");
    let scratch = Scratch::of(&profile(&["tiny [{/a.c} {1,0}]"], &[]));
    scratch.fails("select . --max-time NaN", "expected a number");
    let before = scratch.read("tauprofile.xml");
    scratch.fails("select . -o tauprofile.xml", "no earlier suggestion");
    assert_eq!(scratch.read("tauprofile.xml"), before);
}
