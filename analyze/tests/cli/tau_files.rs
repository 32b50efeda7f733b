//! Small files as TAU and ParaProf write them, made without our own writers.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Scratch, columns};

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes.as_ref()).unwrap();
    gzip.finish().unwrap()
}

/// A scratch directory with nothing in it.
pub fn empty() -> Scratch {
    let scratch = Scratch::with("");
    fs::remove_file(scratch.path("tauprofile.xml")).unwrap();
    scratch
}

/// Writes a file, and the directories that it is in.
pub fn put(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    scratch.write(name, content);
}

/// Some columns of `analyze export`.
pub fn exported(scratch: &Scratch, arguments: &str, names: &str) -> Vec<String> {
    columns(&scratch.csv(&format!("export {arguments}")), names)
}

fn markup(metadata: &[(&str, String)]) -> String {
    let entry = |(name, value): &(&str, String)| {
        format!("<attribute><name>{name}</name><value>{value}</value></attribute>")
    };
    let entries: String = metadata.iter().map(entry).collect();
    format!("<metadata>{entries}</metadata>")
}

/// `main` has this value, and there is one user event.
pub fn text(metric: &str, metadata: &[(&str, String)], value: u32) -> String {
    format!(
        "1 templated_functions_MULTI_{metric}\n\
         # Name Calls Subrs Excl Incl ProfileCalls # {}\n\
         \"main  \" 1 0 {value} {value} 0 GROUP=\"TAU_DEFAULT\" \n\
         0 aggregates\n1 userevents\n# eventname numevents max min mean sumsqr\n\
         \"Cells\" 2 80 40 60 8000\n",
        markup(metadata)
    )
}

/// Two snapshots, of which the later has this value of a timer that the earlier lacks.
pub fn snapshots(rank: u32, thread: u32, value: u32) -> String {
    let key = format!("{rank}.0.{thread}.7");
    let root = |id, name, rows| {
        format!(
            "<definitions thread=\"{key}\"><metric id=\"0\"><name>TIME</name></metric>\n\
             <event id=\"{id}\"><name>{name} </name><group>A</group></event></definitions>\n\
             <profile thread=\"{key}\"><interval_data metrics=\"0\">{rows}</interval_data>\
             </profile></profile_xml>\n"
        )
    };
    format!(
        "<profile_xml><thread id=\"{key}\" node=\"{rank}\" context=\"0\" thread=\"{thread}\">\
         </thread>\n{}<profile_xml>{}",
        root(0, format!("early{thread}"), "0 1 0 1 1".to_owned()),
        root(
            1,
            "late".to_owned(),
            format!("0 1 0 2 2 1 1 0 {value} {value}")
        )
    )
}

/// The inflated content of a `.ppk`.
#[derive(Default)]
pub struct Ppk(pub Vec<u8>);

impl Ppk {
    pub fn integers(mut self, numbers: &[i32]) -> Self {
        (self.0).extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    fn floats(mut self, numbers: &[f64]) -> Self {
        (self.0).extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    fn strings(mut self, strings: &[&[u8]]) -> Self {
        for string in strings {
            self.0.extend((string.len() as u16).to_be_bytes());
            self.0.extend(*string);
        }
        self
    }

    /// Up to the count of metrics.
    pub fn start(version: i32, header: &[u8]) -> Self {
        let mut file = Self(b"\0P\0P\0K".into()).integers(&[version, 1, header.len() as i32]);
        file.0.extend(header);
        file
    }

    /// Each rank has two threads, two metrics, two timers and a user event.
    pub fn job(version: i32, ranks: i32) -> Vec<u8> {
        let threads = || (0..ranks).flat_map(|rank| [[rank, 0, 0], [rank, 0, 1]]);
        let mut header = (Self::default().integers(&[0, 1]))
            .strings(&[b"Executable", b"solver"])
            .integers(&[2 * ranks]);
        for id in threads() {
            let pid = format!("10{}", id[0]);
            header = (header.integers(&id).integers(&[1])).strings(&[b"pid", pid.as_bytes()]);
        }
        let mut file = Self::start(version, if version == 1 { &[] } else { &header.0 })
            .integers(&[2])
            .strings(&[b"PAPI_L1", b"TIME"])
            .integers(&[2])
            .strings(&[b"MPI", b"IO"])
            .integers(&[2])
            // U+1D6D1 in Java's spelling.
            .strings(&[b"\xed\xa0\xb5\xed\xbb\x91 "])
            .integers(&[0])
            .strings(&[b"a  => b"])
            .integers(&[2, 1, 0, 1])
            .strings(&[b"Cells  : a"])
            .integers(&[2 * ranks]);
        for id in threads() {
            let own = f64::from(10 * id[0] + id[2]);
            file = (file.integers(&id).integers(&[2, 1]))
                .floats(&[3.0, 0.0, 1.0, 2.0, own, 99.0])
                .integers(&[0])
                .floats(&[1.0, 3.0, 5.0, 6.0, 7.0, 8.0])
                .integers(&[1, 0, 2])
                .floats(&[4.0, 8.0, 6.0, 80.0]);
        }
        file.0
    }
}
