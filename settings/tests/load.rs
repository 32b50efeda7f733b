//! Settings as users give them.

use std::fs;
use std::path::Path;

use rankprof_settings::{FROM_FLAGS, Format, Loaded, Settings, load, reference_table};

fn load_with(environment: &[(&str, &str)], config: Option<&[u8]>) -> Loaded {
    let directory = tempfile::tempdir().unwrap();
    if let Some(config) = config {
        fs::write(directory.path().join("tau.conf"), config).unwrap();
    }
    let environment = environment.iter().map(|(k, v)| (k.into(), v.into()));
    load(environment, directory.path(), None)
}

#[test]
fn unrelated_variables_change_nothing() {
    let environment = [
        ("HOME", "/home/a"),
        ("TAU_MAKEFILE", "x"),
        ("TAU_COMPENSATE", "0"),
    ];
    let loaded = load_with(&environment, None);
    assert_eq!(loaded.settings, Settings::default());
    assert!(loaded.given.is_empty() && loaded.warnings.is_empty());
}

#[test]
fn the_file_beats_the_environment_and_flags_beat_the_file() {
    let environment = [
        ("PROFILEDIR", "from-flag"),
        ("TAU_PROFILE_FORMAT", "none"),
        (FROM_FLAGS, "TAU_VERBOSE,PROFILEDIR"),
    ];
    let config = b"PROFILEDIR=from-file\nTAU_PROFILE_FORMAT=profile\n";
    let settings = load_with(&environment, Some(config)).settings;
    assert_eq!(settings.directory, Path::new("from-flag"));
    assert_eq!(settings.format, Format::Text);
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let clean = load_with(&[], Some(b"PROFILEDIR=run #1\nTAU_CALLPATH=0\n"));
    assert_eq!(clean.settings.directory, Path::new("run"));
    assert!(!clean.settings.call_paths);
    let utf16 = "\u{feff}PROFILEDIR=run\r\nTAU_CALLPATH=0".encode_utf16();
    let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
    for config in [
        "\u{feff}PROFILEDIR=run\r\nTAU_CALLPATH=0\r\n".as_bytes(),
        b"# caf\xe9\r  PROFILEDIR = run \r\r\ttau_callpath=OFF",
        b"export PROFILEDIR=\"run\" # here\nexport TAU_CALLPATH='no'\n",
        &utf16,
    ] {
        let loaded = load_with(&[], Some(config));
        assert_eq!(loaded.settings, clean.settings);
        assert_eq!(loaded.warnings, [""; 0]);
    }
}

#[test]
fn the_file_is_found_by_name_or_beside_the_executable() {
    let (start, bin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(bin.path().join("tau.conf"), "PROFILEDIR=beside").unwrap();
    fs::write(start.path().join("my.conf"), "PROFILEDIR=named").unwrap();
    let load_named = |name: &str| {
        let environment = [("TAU_CONF".into(), name.into())];
        load(environment, start.path(), Some(&bin.path().join("app")))
    };
    assert_eq!(load_named("").settings.directory, Path::new("beside"));
    assert_eq!(load_named("my.conf").settings.directory, Path::new("named"));
    assert!(load_named("absent").warnings[0].contains("absent is not used"));
    assert!(load_named("/dev/zero").warnings[0].contains("not a regular file"));
}

#[test]
fn each_mistake_gets_one_warning_and_keeps_the_default() {
    let environment = [
        ("TAU_CALPATH", "1"),
        ("TAU_COMM_MATRIX", "ture"),
        ("TAU_COMPENSATE", "1"),
    ];
    let loaded = load_with(&environment, Some(b"\nTAU_VERBOSE 1\n"));
    assert_eq!(loaded.settings, Settings::default());
    assert!(loaded.warnings[0].ends_with("tau.conf:2: skipped, as it is not KEY=value"));
    assert_eq!(
        loaded.warnings[1..],
        [
            "TAU_CALPATH is not a rankprof setting; did you mean TAU_CALLPATH?",
            "TAU_COMM_MATRIX=\"ture\" is ignored: the value must be on or off",
            "TAU_COMPENSATE has no effect in rankprof",
        ]
    );
}

#[test]
fn metadata_values_may_hold_colons() {
    let loaded = load_with(&[("TAU_METADATA", "<mesh=fine:start=12:30>")], None);
    let pairs = [("mesh", "fine"), ("start", "12:30")];
    assert_eq!(
        loaded.settings.metadata,
        pairs.map(|(k, v)| (k.into(), v.into()))
    );
}

#[test]
fn the_docs_hold_the_current_table() {
    let table = reference_table();
    let docs = include_str!("../../docs/settings.md");
    assert!(
        docs.contains(&table),
        "put this in docs/settings.md:\n{table}"
    );
}

#[test]
fn metrics_are_split_as_by_tau() {
    let metrics = |list| load_with(&[("TAU_METRICS", list)], None).settings.metrics;
    assert_eq!(metrics("time: a::a:b\\:u:"), ["time", "a", "b:u"]);
    assert_eq!(metrics("page-faults:uk"), ["page-faults:uk"]);
    assert_eq!(
        metrics("TIME:cycles:k:cs:r1:pp"),
        ["TIME", "cycles:k", "cs", "r1:pp"]
    );
    assert_eq!(metrics("a:u,b|c"), ["a:u", "b", "c"]);
    assert_eq!(
        metrics("PAPI_NATIVE_perf::CS:a"),
        ["PAPI_NATIVE_perf::CS", "a"]
    );

    let numbered = [
        ("COUNTER10", "b"),
        ("COUNTER2", "a:u"),
        ("TAU_METRICS", "c"),
    ];
    assert_eq!(
        load_with(&numbered[..2], None).settings.metrics,
        ["a:u", "b"]
    );
    assert_eq!(load_with(&numbered, None).settings.metrics, ["c"]);

    let too_many: String = (0..26).map(|number| format!("r{number},")).collect();
    assert!(load_with(&[("TAU_METRICS", &too_many)], None).warnings[0].contains("at most 25"));
}
