//! Files that the first release wrote. Never write them anew: every later version must read them.

use crate::support::{Scratch, columns};

const XML: &[u8] = include_bytes!("../fixtures/format-1.xml");
const PACK: &[u8] = include_bytes!("../fixtures/format-1.parquet");
/// With doubles as byte streams, spreads as lists, and what the verdict needs.
const PACK_OF_STREAMS: &[u8] = include_bytes!("../fixtures/format-1-streams.parquet");

#[test]
fn format_1_opens_to_known_numbers() {
    for content in [XML, PACK, PACK_OF_STREAMS] {
        let scratch = Scratch::with(content);
        let shown = |command, names| columns(&scratch.csv(command), names);
        assert_eq!(
            shown("view . --show phases", "phase,min,max")[1..4],
            ["work,1000,1000", "in MPI,100,400", "outside MPI,600,900"]
        );
        assert_eq!(
            shown("view . --show timers --filter solve", "total,median")[2],
            "1400,250"
        );
        assert_eq!(
            shown("view . --show calls", "calls,min,max,bytes"),
            ["8,10,390,1280"]
        );
        assert_eq!(
            shown("export . --rows matrix", "sender,receiver,bytes")[3],
            "3,0,512"
        );
        assert_eq!(
            shown("view . --rank 3 --show timers --filter solve", "total")[2],
            "800"
        );
        assert!(scratch.ok("view .").contains("./solver case.in"));
    }
}
