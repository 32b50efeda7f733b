//! Gives the functions in another process's arena the names that it would have given them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rankprof_functions::Binary;
use rustc_hash::FxHashMap;

use crate::arena::Arena;
use crate::arena::records::BinaryRecord;

/// What has been found out so far. The ranks of a node mostly run the same functions.
#[derive(Default)]
pub struct Names(FxHashMap<[u64; 3], Known>);

struct Known {
    binary: Option<Binary>,
    /// By the function's id.
    names: FxHashMap<u64, String>,
}

impl Names {
    /// Adds file and line. A binary that has been rebuilt meanwhile leaves the plain names.
    pub fn complete(&mut self, arena: &mut Arena) -> Option<()> {
        let mut by_binary: FxHashMap<u32, Vec<(u32, u64)>> = FxHashMap::default();
        let threads = arena.list(&arena.header()?.threads);
        let nodes = threads
            .iter()
            .flat_map(|(_, thread)| arena.list(&thread.nodes));
        for timer in nodes.filter_map(|(_, node)| arena.read(node.timer.get()?)) {
            if let Some((binary, name)) = timer.binary.get().zip(timer.name.get()) {
                by_binary
                    .entry(binary.id())
                    .or_default()
                    .push((name.id(), timer.function.get()));
            }
        }
        for (record, timers) in by_binary {
            let record: &BinaryRecord = arena.read(crate::arena::Offset::from_id(record))?;
            let version = record.version.each_ref().map(|number| number.get());
            let known = self.0.entry(version).or_insert_with(|| Known {
                binary: arena
                    .bytes(&record.path)
                    .and_then(|path| open(&path, version)),
                names: FxHashMap::default(),
            });
            known.learn(timers.iter().map(|&(_, function)| function));
            let names = timers
                .iter()
                .filter_map(|(text, id)| Some((*text, known.names.get(id)?.clone())));
            arena.replaced_texts.extend(names);
        }
        Some(())
    }
}

/// The watcher is a copy of a rank, so it reaches the executable even after that has been replaced.
fn open(path: &[u8], version: [u64; 3]) -> Option<Binary> {
    let paths = [
        Path::new(OsStr::from_bytes(path)),
        Path::new("/proc/self/exe"),
    ];
    Binary::open(
        paths
            .into_iter()
            .find(|path| BinaryRecord::version_of(path) == Some(version))?,
    )
    .ok()
}

impl Known {
    fn learn(&mut self, functions: impl Iterator<Item = u64>) -> Option<()> {
        let binary = self.binary.as_ref()?;
        let mut new: Vec<u64> = functions
            .filter(|id| !self.names.contains_key(id))
            .collect();
        new.sort_unstable();
        new.dedup();
        let functions: Vec<_> = new
            .iter()
            .filter_map(|&id| binary.function_at(id))
            .collect();
        let ids = functions.iter().map(|function| function.id);
        self.names.extend(ids.zip(binary.timer_names(&functions)));
        Some(())
    }
}
