//! Shifts in a series of runs.

use fastrand::Rng;
use rankprof_analyze::shifts::{Demands, shifts};

use super::program::{Program, normal};
use crate::support::{Scratch, columns};

/// The Nile's yearly flow at Aswan from 1871 on, as in R's `Nile`.
const NILE: &str = "1120 1160 963 1210 1160 1160 813 1230 1370 1140 995 935 1110 994 1020 960 1180 \
    799 958 1140 1100 1210 1150 1250 1260 1220 1030 1100 774 840 874 694 940 833 701 916 692 1020 \
    1050 969 831 726 456 824 702 1120 1100 832 764 821 768 845 864 862 698 845 744 796 1040 759 781 \
    865 845 944 984 897 822 1010 771 676 649 846 812 742 801 1040 860 874 848 890 744 749 838 1050 \
    918 986 797 923 975 815 1020 906 901 1170 912 746 919 718 714 740";

const DEMANDS: Demands = Demands {
    tolerance: 0.05,
    floor: 0.0,
    level: 0.01,
    is_time: true,
};

fn places(values: &[f64]) -> Vec<usize> {
    shifts(values, DEMANDS).iter().map(|it| it.at).collect()
}

#[test]
fn the_nile_shifts_once_after_1898_as_cobb_found() {
    let flows = Vec::from_iter(NILE.split(' ').map(|it| it.parse::<f64>().unwrap()));
    assert_eq!(flows.iter().sum::<f64>(), 91935.0);
    assert_eq!(places(&flows), [1899 - 1871]);
}

#[test]
fn noise_and_stray_runs_seldom_make_a_shift_and_hide_none() {
    let mut random = Rng::with_seed(5);
    let mut series = |noise: f64, level: fn(usize) -> f64| {
        let mut stray = Rng::with_seed(random.u64(..));
        let value = |at| {
            level(at) * (1.0 + noise * normal(&mut random))
                + if stray.f64() < 0.05 { 50.0 } else { 0.0 }
        };
        Vec::from_iter((0..45).map(value))
    };
    let alarms = (0..300)
        .filter(|_| !places(&series(0.08, |_| 100.0)).is_empty())
        .count();
    assert!(alarms <= 6, "{alarms}");
    let is_found = |_: &_| {
        let found = places(&series(0.02, |at| {
            if (15..30).contains(&at) { 110.0 } else { 100.0 }
        }));
        matches!(found[..], [14..=16, 29..=31])
    };
    let found = (0..100).filter(is_found).count();
    assert!(found >= 85, "{found}");
    assert!(places(&[7.0; 20]).is_empty());
}

/// `smooth` becomes slower on one rank at run 9, which makes the other wait.
fn series() -> (Scratch, String) {
    let (scratch, mut random) = (Scratch::with(""), Rng::with_seed(2));
    let after = Program::usual().edit("smooth", |it| it.time[1] = 260.0);
    let after = after.edit("MPI_Allreduce()", |it| it.time[0] = 160.0);
    for run in 1..=16 {
        let program = if run < 9 { &Program::usual() } else { &after };
        scratch.write(&format!("r{run}"), program.run(run, &mut random));
    }
    (
        scratch,
        Vec::from_iter((1..=16).map(|run| format!("r{run}"))).join(" "),
    )
}

#[test]
fn the_first_run_at_the_new_level_is_named_and_drawn() {
    let (scratch, runs) = series();
    let rows = scratch.csv(&format!("history {runs} -o h.svg"));
    let expected = [
        "9,r9,up,smooth",
        "9,r9,waiting,MPI_Allreduce()",
        "9,r9,up,whole run",
    ];
    assert_eq!(columns(&rows, "run,input,shift,timer"), expected);
    let svg = String::from_utf8(scratch.read("h.svg")).unwrap();
    assert!(svg.contains("smooth shifts at run 9 (r9)"));
    scratch.shows(&format!("history {runs}"), "at run 9 (r9).");
    scratch.shows(
        &format!("history {runs} --timer pack -o h.png"),
        "No shift of over 5.0%",
    );
    scratch.shows(&format!("history {runs} --metric calls"), "No shift");
    scratch.shows(
        &format!("history {runs} --metric instructions --timer step=>smooth"),
        "from 20.0 M to 23.0 M",
    );
    scratch.fails(&format!("history {runs} --timer none"), "matches nothing");
    scratch.fails(&format!("history {runs} r1"), "the same run");
    scratch.fails(&format!("history {runs} -o h.pdf"), ".svg or .png");
    scratch.fails("history r1 r2", "at least 6 inputs");
}

#[test]
fn inputs_may_be_out_of_order_or_baseline_files() {
    let (scratch, runs) = series();
    let reversed = Vec::from_iter(runs.rsplit(' ')).join(" ");
    scratch.shows(
        &format!("history {reversed}"),
        "not in the order in which they ran",
    );
    scratch.shows(&format!("history {reversed} --by-date"), "at run 9 (r9).");
    for file in 1..=8 {
        scratch.ok(&format!(
            "check -b r{} r{} --save s{file}",
            2 * file - 1,
            2 * file
        ));
    }
    scratch.shows("history s1 s2 s3 s4 s5 s6 s7 s8", "at run 5 (s5).");
}

/// What `history` says of 16 runs, of which those in `changed` are of another program.
fn history_with(other: &Program, changed: std::ops::Range<u64>) -> String {
    let (scratch, mut random, usual) = (Scratch::with(""), Rng::with_seed(2), Program::usual());
    let write = |run| {
        let program = if changed.contains(&run) {
            other
        } else {
            &usual
        };
        scratch.write(&format!("r{run}"), program.run(run, &mut random));
        format!("r{run}")
    };
    let runs = Vec::from_iter((1..=16).map(write)).join(" ");
    scratch.ok(&format!("history {runs}"))
}

#[test]
fn inlining_is_no_shift_and_hides_none() {
    let inlined = Program::usual().without("dot").slower("solve", 1.6);
    for changed in [9..17, 1..9, 6..12] {
        let report = history_with(&inlined, changed);
        assert!(report.contains("No shift"), "{report}");
        assert!(report.contains("counts as part of solve"), "{report}");
    }
    let slower = history_with(&inlined.slower("solve", 1.2), 9..17);
    assert!(slower.contains("Result     solve went from 49"), "{slower}");
    let new = history_with(&Program::usual().with("step => more", 100, 100.0), 9..17);
    assert!(new.contains("Result     more went from 0"), "{new}");
}

#[test]
fn a_rise_in_the_last_inputs_gets_a_warning_and_a_mended_one_is_named() {
    let slower = Program::usual().slower("smooth", 2.0);
    let late = history_with(&slower, 16..17);
    assert!(late.contains("Warning    smooth has 4"), "{late}");
    let mended = history_with(&slower, 6..12);
    assert!(
        mended.contains("at run 6 (r6).") && !mended.contains("Warning"),
        "{mended}"
    );
}
