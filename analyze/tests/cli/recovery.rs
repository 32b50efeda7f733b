//! The whole ranks of a damaged profile are recovered on request, and the result says so.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Scratch, columns, job, xml_of};

fn job_xml() -> String {
    String::from_utf8(xml_of(&job().0)).unwrap()
}

fn ranks(scratch: &Scratch, input: &str) -> Vec<String> {
    columns(
        &scratch.csv(&format!("view {input} --timer solve")),
        "rank,exclusive",
    )
}

#[test]
fn the_ranks_before_a_cut_are_recovered_and_marked() {
    let xml = job_xml();
    let scratch = Scratch::with(&xml[..xml.find("<profile thread=\"2").unwrap() + 90]);
    scratch.fails("pack .", "cut short");
    scratch.fails("pack .", "--recover");
    assert_eq!(scratch.files(), ["tauprofile.xml"]);

    let warnings = scratch.warnings("pack . --recover -o part.parquet");
    assert!(
        warnings.contains("Partial: 2 ranks recovered"),
        "{warnings}"
    );
    assert!(warnings.contains("ranks 2-3 (2 of 4)"), "{warnings}");
    assert_eq!(ranks(&scratch, "part.parquet"), ["0,100", "1,200"]);
    scratch.shows("view part.parquet --rank 1", "Partial: ");
    scratch.ok("pack part.parquet -o part.ppk");
    scratch.ok("export part.ppk --format xml -o part.xml");
    for input in [
        "tauprofile.xml --recover",
        "part.parquet",
        "part.ppk",
        "part.xml",
    ] {
        scratch.shows(&format!("view {input}"), "Partial: 2 ranks recovered");
    }
}

#[test]
fn the_ranks_after_damage_are_recovered_too() {
    let scratch = Scratch::with(job_xml().replacen(" 200 500", " 2\0\0 500", 1));
    assert_eq!(ranks(&scratch, ". --recover"), ["0,100", "2,300", "3,800"]);
    scratch.shows("view . --recover", "rank 1 (1 of 4)");
}

#[test]
fn a_cut_in_the_stored_statistics_loses_no_rank() {
    let xml = job_xml();
    let scratch = Scratch::with(&xml[..xml.len() - 200]);
    scratch.fails("view .", "cut short");
    assert_eq!(ranks(&scratch, ". --recover").len(), 4);
}

#[test]
fn a_sound_profile_is_not_marked_and_a_lost_one_is_an_error() {
    let scratch = Scratch::of(&job());
    assert_eq!(scratch.ok("view . --recover"), scratch.ok("view ."));
    Scratch::with(&job_xml()[..300]).fails("view . --recover", "no whole rank can be recovered");
}

#[test]
fn gzip_is_recovered_if_it_is_cut_but_not_if_it_has_changed() {
    let xml = job_xml();
    // Stored blocks keep the text in sight.
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(xml.as_bytes()).unwrap();
    gzip.write_all(&[b' '; 8000]).unwrap();
    let mut gzip = gzip.finish().unwrap();
    let place = |text: &str| {
        gzip.windows(text.len())
            .position(|it| it == text.as_bytes())
    };
    let digit = place(" 200 500").unwrap() + 1;
    let cut = gzip.len() - 4000;
    assert_eq!(ranks(&Scratch::with(&gzip[..cut]), ". --recover").len(), 4);
    gzip[digit] = b'7';
    Scratch::with(gzip).fails("export . --recover", "any number may be wrong");
}

#[test]
fn an_unfinished_snapshot_and_a_repeated_row_are_named() {
    let xml = job_xml().replacen("<name>final</name>", "<name>first</name>", 1);
    Scratch::with(xml).shows(
        "view .",
        "Incomplete on rank 0: the file ends with the snapshot",
    );
    let xml = job_xml().replacen("6 1 0 100 500\n", "6 1 0 1 5\n6 1 0 100 500\n", 1);
    Scratch::with(xml).shows("view .", "Note from rank 0: the file has two rows");
}
