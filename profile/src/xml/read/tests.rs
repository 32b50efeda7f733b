use std::io::Cursor;

use super::*;

const RANKS: u32 = 12;

/// Each rank has two threads, and names a timer of its own and one that they all have.
fn snapshots() -> String {
    let thread = |rank: u32, thread: u32| {
        let key = format!("{rank}.{thread}");
        format!(
            "<profile_xml>\n<thread id=\"{key}\" node=\"{rank}\" context=\"0\" thread=\"{thread}\"></thread>\n\
             <definitions thread=\"{key}\"><metric id=\"0\"><name>TIME</name></metric>\n\
             <event id=\"0\"><name><![CDATA[v<thread >{rank}]]></name></event>\n\
             <event id=\"1\"><name>main</name></event></definitions>\n\
             <profile thread=\"{key}\"><interval_data metrics=\"0\">\n\
             0 1 0 {rank}.5 7\n1 1 1 {thread} 99\n</interval_data></profile>\n</profile_xml>\n"
        )
    };
    (0..RANKS)
        .map(|rank| thread(rank, 0) + &thread(rank, 1))
        .collect()
}

/// Every row and every fault, in the order in which they are handed over.
fn read(xml: &str, piece_bytes: usize) -> Vec<String> {
    let mut reader = XmlReader::new(Box::new(Cursor::new(xml.to_owned())));
    reader.pieces.cut_every(piece_bytes);
    reader.use_all_cores();
    let mut read = Vec::new();
    while let Some(block) = reader.next_block(Wanted::ALL).transpose() {
        match block {
            Err(fault) => read.push(fault.to_string()),
            Ok(Block {
                definitions,
                threads,
            }) => {
                for thread in threads {
                    for (row, values) in thread.rows() {
                        let name = &definitions.timers[row.timer as usize].name;
                        read.push(format!("{} {name} {}", thread.id.node, values[0].exclusive));
                    }
                }
            }
        }
    }
    read
}

#[test]
fn the_size_of_pieces_changes_nothing() {
    let whole = read(&snapshots(), usize::MAX);
    assert_eq!(whole.len(), 4 * RANKS as usize);
    assert!(whole.contains(&"7 v<thread >7 7.5".to_owned()));
    for piece_bytes in [1, 900, 2500] {
        assert_eq!(read(&snapshots(), piece_bytes), whole);
    }
}

#[test]
fn damage_costs_only_its_rank() {
    let xml = snapshots();
    let line = 1 + xml[..xml.find("5.5").unwrap()].matches('\n').count();
    let mut expected = read(&xml, usize::MAX);
    expected.splice(20..24, [format!("line {line}: \"5.x\" is not a number")]);
    for piece_bytes in [1, 2500, usize::MAX] {
        assert_eq!(read(&xml.replacen("5.5", "5.x", 1), piece_bytes), expected);
    }
}

#[test]
fn a_rank_whose_start_is_lost_is_left_out() {
    let xml = snapshots().replace("<thread id=\"5.0\"", "\0\0\0\0\0\0\0\0id=\"5.0\"");
    for piece_bytes in [1, usize::MAX] {
        let read = read(&xml, piece_bytes);
        assert!(!read.iter().any(|row| row.starts_with("5 ")), "{read:?}");
        assert_eq!(read.iter().filter(|row| row.starts_with("6 ")).count(), 4);
    }
}
