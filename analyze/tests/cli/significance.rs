//! The tests of significance, held to published values.

use rankprof_analyze::compare::estimate::Estimate;
use rankprof_analyze::compare::significance::{
    holm, mann_whitney, smallest_p, steady_shift, welch,
};

#[track_caller]
fn agrees(value: f64, published: f64, within: f64) {
    assert!(
        (value - published).abs() <= within,
        "{value} is not {published}"
    );
}

#[test]
fn mann_whitney_gives_the_values_of_r_and_scipy() {
    // The example of R's wilcox.test.
    let x = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46];
    let y = [1.15, 0.88, 0.90, 0.74, 1.21];
    agrees(mann_whitney(&y, &x).larger, 0.1272, 5e-5);
    agrees(mann_whitney(&x, &y).smaller, 0.1272, 5e-5);
    // With ties: SciPy's mannwhitneyu over all permutations, and its asymptotic method.
    let tied = mann_whitney(&[1., 2., 2., 3., 5.], &[2., 3., 5., 5., 6., 7.]);
    agrees(tied.larger, 0.060606061, 1e-9);
    let a = Vec::from_iter((0..40).map(|i| f64::from(i * 7 % 23)));
    let b = Vec::from_iter((0..35).map(|i| f64::from(i * 5 % 29)));
    agrees(mann_whitney(&a, &b).two_sided(), 0.189339229, 1e-8);
    for runs in [3, 40] {
        assert_eq!(
            mann_whitney(&vec![1.0; runs], &vec![1.0; runs]).two_sided(),
            1.0
        );
    }
}

#[test]
fn the_smallest_p_is_that_of_sets_that_do_not_overlap() {
    for (runs, p) in [(1, 1.0), (3, 0.1), (4, 2.0 / 70.0), (7, 2.0 / 3432.0)] {
        let all = Vec::from_iter((0..2 * runs).map(|value| value as f64));
        agrees(smallest_p(runs, runs), p, 1e-12);
        agrees(
            mann_whitney(&all[..runs], &all[runs..]).two_sided(),
            p,
            1e-12,
        );
    }
}

#[test]
fn welch_gives_the_value_of_r_for_the_sleep_data() {
    let first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
    let second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];
    agrees(welch(&first, &second).two_sided(), 0.07939, 5e-6);
    agrees(welch(&first, &second).larger, 0.07939 / 2.0, 5e-6);
    assert_eq!(welch(&[5.0, 5.0], &[5.0, 5.0]).two_sided(), 1.0);
    assert_eq!(welch(&[5.0, 5.0], &[6.0, 6.0]).two_sided(), 0.0);
    assert_eq!(welch(&[5.0], &[6.0, 6.1]).two_sided(), 1.0);
}

#[test]
fn holm_steps_down_and_never_reorders() {
    let adjusted = holm(&[0.01, 0.04, 0.03, 0.005]);
    for (value, expected) in adjusted.into_iter().zip([0.03, 0.06, 0.06, 0.02]) {
        agrees(value, expected, 1e-12);
    }
    assert_eq!(holm(&[0.7, 0.9]), [1.0, 1.0]);
}

#[test]
fn noise_alone_is_significant_no_more_often_than_the_level() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut runs = || Vec::from_iter((0..6).map(|_| 1.0 - random.f64().ln()));
    let pairs = Vec::from_iter((0..2000).map(|_| (runs(), runs())));
    for test in [mann_whitney, welch] {
        let alarms = pairs.iter().filter(|(a, b)| test(a, b).two_sided() <= 0.05);
        assert!((40..=110).contains(&alarms.count()));
    }
}

#[test]
fn a_stray_run_is_no_steady_shift() {
    assert_eq!(steady_shift(&[10.0], &[7.0]), -3.0);
    assert_eq!(steady_shift(&[10., 11., 12.], &[9., 11., 90.]), 0.0);
    assert_eq!(steady_shift(&[10., 11., 12.], &[20., 21., 90.]), 9.0);
}

#[test]
fn yuens_test_gives_the_value_of_scipy() {
    // The example of ttest_ind, with trim=0.2 and equal_var=False.
    let a = [56., 128.6, 12., 123.8, 64.34, 78., 763.3];
    let b = [1.1, 2.9, 4.2];
    let shift = Estimate::trimmed_mean(&a) - Estimate::trimmed_mean(&b);
    agrees(shift.value / shift.error(), 4.5915986912, 1e-9);
    agrees(shift.tails().two_sided(), 0.0099890925, 1e-9);
}

#[test]
fn bounds_are_those_of_r_for_the_sleep_data() {
    let first = Estimate::mean(&[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]);
    let second = Estimate::mean(&[1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]);
    agrees((first - second).upper_bound(0.025), 0.2054832, 1e-6);
    agrees((second - first).upper_bound(0.025), 3.3654832, 1e-6);
}

#[test]
fn a_bound_on_trimmed_means_holds_as_often_as_it_says_among_stray_runs() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut runs = || {
        let run = |_| random.f64() + random.f64() + if random.f64() < 0.1 { 20.0 } else { 0.0 };
        Estimate::trimmed_mean(&Vec::from_iter((0..10).map(run)))
    };
    let misses = (0..2000).filter(|_| (runs() - runs()).upper_bound(0.05) < 0.0);
    assert!((60..=120).contains(&misses.count()));
}
