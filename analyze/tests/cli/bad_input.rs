//! TAU's dialect is read, and what is damaged or foreign is refused with its cause.

use rankprof_profile::input::Input;

use crate::support::{Scratch, columns, job, xml_of};
use crate::tau_files::gzipped;

/// Many roots with stray bytes between them, one name under two ids, and rank 0 last and twice.
const TAU_MERGED: &[u8] = b"<profile_xml><definitions thread=\"*\">
<metric id=\"0\"><name>TIME</name></metric>
<event id=\"0\"><name><![CDATA[f<int> ]]></name><group>A</group></event>
<event id=\"7\"><name>f&lt;int&#x3e;</name><group>A</group></event>
</definitions></profile_xml>
\xc0<profile_xml><thread id=\"1.9\" node=\"1\" context=\"0\" thread=\"0\"></thread>
<definitions thread=\"1.9\"><event id=\"1\"><name>own</name></event></definitions>
<profile thread=\"1.9\"><interval_data metrics=\"0 \">7 2 0 3E+1 40 1 1 0 5 5 </interval_data></profile>
</profile_xml>\0<profile_xml><thread id=\"0.8\" node=\"0\" context=\"0\" thread=\"0\"><metadata>
<attribute><name>pid</name><value>8</value></attribute></metadata></thread>
<profile thread=\"0.8\"><interval_data metrics=\"0 \">0 1 0 10 20</interval_data></profile>
</profile_xml>\0<profile_xml><thread id=\"0.8\" node=\"0\" context=\"0\" thread=\"0\"><metadata>
<attribute><name>pid</name><value>8</value></attribute>
<attribute><name>merged</name><value>yes</value></attribute></metadata></thread></profile_xml>";

fn job_xml() -> String {
    String::from_utf8(xml_of(&job().0)).unwrap()
}

#[test]
fn taus_dialect_is_read_plain_or_gzipped() {
    for content in [TAU_MERGED.to_vec(), gzipped(TAU_MERGED)] {
        let scratch = Scratch::with(content);
        let rows = columns(&scratch.csv("export ."), "node,event,calls,exclusive");
        assert_eq!(rows, ["0,f<int>,1,10", "1,f<int>,2,30", "1,own,1,5"]);
        let metadata = columns(&scratch.csv("export . --rows metadata"), "name");
        assert_eq!(metadata, ["pid", "merged"]);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", job_xml().replace('\n', "\r\n"));
    assert_eq!(
        Scratch::with(windows).ok("export ."),
        Scratch::of(&job()).ok("export .")
    );
}

#[test]
fn damage_is_named_with_its_line() {
    let xml = job_xml();
    for (intact, damaged, cause) in [
        ("6 1 0 100 500", "6 1 0 1o0 500", "\"1o0\" is not a number"),
        ("6 1 0 100 500", "66 1 0 100 500", "timer 66 is not defined"),
        ("10 1 0 40 40", "10 1 0 40", "a row has too few numbers"),
        ("</atomic_data>", "</atomic>", "the file is damaged"),
        (
            "node=\"2\"",
            "node=\"-2\"",
            "node=\"-2\" is not valid in <thread>",
        ),
        (
            "<profile thread=\"1.",
            "<profile thread=\"9.",
            "no <thread> with the id 9.0.0",
        ),
    ] {
        let line = 1 + xml[..xml.find(intact).unwrap()].matches('\n').count();
        let message = format!("tauprofile.xml: line {line}: {cause}");
        Scratch::with(xml.replacen(intact, damaged, 1)).fails("view .", &message);
    }
}

#[test]
fn what_is_not_one_whole_profile_is_refused() {
    let xml = job_xml();
    let rank = |number| xml.find(&format!("<thread id=\"{number}")).unwrap();
    let hole = [&xml[..rank(1)], &"\0".repeat(500), &xml[rank(2)..]].concat();
    let first_nul = TAU_MERGED.iter().position(|&byte| byte == 0).unwrap();
    let cases: [(Vec<u8>, &str); 8] = [
        (vec![], "the file is empty"),
        (b"<html></html>".into(), "not a profile"),
        (
            b"2 templated_functions_MULTI_TIME\n".into(),
            "line 2: the file is cut short",
        ),
        (
            gzipped(b"\0P\0P\0K\0\0\0\x02"),
            "byte 10 of the inflated data: the file is cut short",
        ),
        (
            xml.replace("format=\"1\"", "format=\"2\"").into(),
            "a newer rankprof",
        ),
        (xml.repeat(2).into(), "a second profile starts"),
        (hole.into(), "the file is damaged"),
        (
            TAU_MERGED[..first_nul].into(),
            "rank 0, which TAU writes last, is missing",
        ),
    ];
    for (content, cause) in cases {
        Scratch::with(content).fails("view .", cause);
    }
    Scratch::with("").fails("view absent.xml", "absent.xml: No such file");
}

#[test]
fn a_cut_anywhere_is_noticed() {
    let xml = job_xml().trim_end().as_bytes().to_vec();
    let scratch = Scratch::with(&xml);
    scratch.ok("pack .");
    for whole in [gzipped(&xml), scratch.read("tauprofile.parquet"), xml] {
        for length in (0..whole.len()).rev().step_by(whole.len() / 300 + 1) {
            scratch.write("cut", &whole[..length]);
            let read = rankprof_pack::open(&scratch.path("cut")).and_then(Input::read_whole);
            assert!(read.is_err(), "{length} of {} bytes", whole.len());
        }
    }
}

#[test]
fn a_changed_byte_in_a_pack_is_noticed_or_harmless() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack .");
    let intact = scratch.read("tauprofile.parquet");
    let read = |bytes: &[u8]| {
        scratch.write("changed", bytes);
        let mut input = rankprof_pack::open(&scratch.path("changed")).ok()?;
        Some((input.statistics().ok()?, input.read_whole().ok()?))
    };
    let expected = read(&intact).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let (mut changed, at) = (intact.clone(), rng.usize(..intact.len()));
        changed[at] ^= rng.u8(1..);
        assert!(
            read(&changed).is_none_or(|got| got == expected),
            "byte {at}"
        );
    }
}

#[test]
fn a_newer_pack_is_refused() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack .");
    let mut pack = scratch.read("tauprofile.parquet");
    let key = b"rankprof.format";
    // The value follows the key after a field header and a length, one byte each.
    let at = pack.windows(key.len()).position(|w| w == key).unwrap() + key.len() + 2;
    pack[at] = b'2';
    scratch.write("newer.parquet", pack);
    scratch.fails("view newer.parquet", "the file has format 2");
}
