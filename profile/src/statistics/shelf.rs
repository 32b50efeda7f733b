//! Keeps every value of every timer, in a temporary file once they outgrow memory. An exact median
//! needs them all, and those of 65,536 ranks take a gigabyte.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::columns::Columns;
use super::values::{Owner, TimerValues};

const MOST_BYTES_IN_MEMORY: u64 = 128 << 20;

/// How the numbers of one timer in one column are kept. Calls seldom differ between threads, and a
/// timer without callees has its exclusive value twice.
mod form {
    pub const EACH: u8 = 0;
    pub const CONSTANT: u8 = 1;
    pub const AS_LAST_COLUMN: u8 = 2;
}

pub(super) struct Shelf {
    pub(super) directory: PathBuf,
    most_in_memory: u64,
    room: Mutex<Room>,
}

#[derive(Default)]
struct Room {
    in_memory: u64,
    file: Option<Arc<File>>,
    in_file: u64,
}

/// The values of one block. For each timer in turn its bytes hold the number of rows, each row's
/// thread, and each column's form and numbers.
pub(super) struct Stored {
    owners: Vec<Owner>,
    /// Each timer that has rows, and where its bytes end.
    ends: Vec<(u32, u32)>,
    bytes: Bytes,
}

enum Bytes {
    InMemory(Vec<u8>),
    InFile(Arc<File>, u64),
}

impl Shelf {
    pub(super) fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            most_in_memory: MOST_BYTES_IN_MEMORY,
            room: Mutex::default(),
        }
    }

    /// `owners` has one entry for each thread of the block.
    pub(super) fn store(&self, columns: &Columns, owners: Vec<Owner>) -> io::Result<Stored> {
        let most = columns.origins.len() * (4 + 8 * columns.quantities.len());
        let (mut bytes, mut ends) = (Vec::with_capacity(most), Vec::new());
        for (timer, rows) in columns.runs() {
            bytes.extend((rows.len() as u32).to_ne_bytes());
            let origins = columns.origins[rows.clone()].iter();
            bytes.extend(origins.flat_map(|origin| origin.thread.to_ne_bytes()));
            let mut last: &[u8] = &[];
            for column in &columns.quantities {
                let numbers: &[u8] = bytemuck::cast_slice(&column[rows.clone()]);
                let (form, kept) = match numbers.len() - 8 {
                    _ if numbers == last => (form::AS_LAST_COLUMN, &[][..]),
                    but_one if numbers[8..] == numbers[..but_one] => {
                        (form::CONSTANT, &numbers[..8])
                    }
                    _ => (form::EACH, numbers),
                };
                bytes.push(form);
                bytes.extend_from_slice(kept);
                last = numbers;
            }
            ends.push((timer, u32::try_from(bytes.len()).map_err(io::Error::other)?));
        }
        let bytes = self.put(bytes)?;
        Ok(Stored {
            owners,
            ends,
            bytes,
        })
    }

    fn put(&self, mut bytes: Vec<u8>) -> io::Result<Bytes> {
        let length = bytes.len() as u64;
        let mut room = self.room.lock().expect("no holder of the lock panics");
        if room.in_memory + length <= self.most_in_memory {
            room.in_memory += length;
            drop(room);
            bytes.shrink_to_fit();
            return Ok(Bytes::InMemory(bytes));
        }
        let file = match &mut room.file {
            Some(file) => Arc::clone(file),
            none => Arc::clone(none.insert(tempfile::tempfile_in(&self.directory)?.into())),
        };
        let start = room.in_file;
        room.in_file += length;
        drop(room);
        file.write_all_at(&bytes, start)?;
        Ok(Bytes::InFile(file, start))
    }
}

impl Stored {
    /// Adds the block's values to those of the timers from `first` on.
    pub(super) fn read_into(&self, first: u32, timers: &mut [TimerValues]) -> io::Result<()> {
        let place_of = |timer| self.ends.partition_point(|&(own, _)| own < timer);
        let places = place_of(first)..place_of(first + timers.len() as u32);
        let start_of = |place: usize| {
            place
                .checked_sub(1)
                .map_or(0, |at| self.ends[at].1 as usize)
        };
        let bytes = self
            .bytes
            .read(start_of(places.start)..start_of(places.end))?;
        let mut rest = &bytes[..];
        let mut take = |length| rest.split_off(..length).expect("it was stored");
        for &(timer, _) in &self.ends[places] {
            let values = &mut timers[(timer - first) as usize];
            let rows = u32::from_ne_bytes(take(4).as_chunks().0[0]) as usize;
            let threads = take(4 * rows).as_chunks().0.iter();
            let owner = |&thread| self.owners[u32::from_ne_bytes(thread) as usize];
            values.owners.extend(threads.map(owner));
            let mut numbers: &[[u8; 8]] = &[];
            for column in &mut values.quantities {
                match take(1)[0] {
                    form::EACH => numbers = take(8 * rows).as_chunks().0,
                    form::CONSTANT => numbers = take(8).as_chunks().0,
                    _ => {}
                }
                match numbers {
                    &[only] => column.resize(column.len() + rows, f64::from_ne_bytes(only)),
                    _ => column.extend(numbers.iter().map(|&bytes| f64::from_ne_bytes(bytes))),
                }
            }
        }
        Ok(())
    }
}

impl Bytes {
    fn read(&self, range: Range<usize>) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::InMemory(bytes) => Ok(bytes[range].into()),
            Self::InFile(file, start) => {
                let mut bytes = vec![0; range.len()];
                file.read_exact_at(&mut bytes, start + range.start as u64)?;
                Ok(bytes.into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::columns::Origin;
    use super::*;

    #[test]
    fn values_come_back_from_memory_and_from_the_file() {
        let shelf = Shelf {
            most_in_memory: 300,
            ..Shelf::new(std::env::temp_dir())
        };
        let quantities = [
            [5.0, 5.0, 5.0, 1.0],
            [5.0, 5.0, 5.0, 2.0],
            [1.0, -0.0, 0.0, 2.0],
        ];
        let columns = Columns {
            starts: vec![0, 3, 3, 4],
            origins: [0, 1, 2, 1].map(|thread| Origin { thread, row: 0 }).into(),
            quantities: quantities.map(Vec::from).into(),
        };
        let owners = |block: u32| {
            (0..3).map(move |at| Owner {
                rank: 3 * block + at,
                lane: 0,
            })
        };
        let stored = (0..6).map(|block| shelf.store(&columns, owners(block).collect()).unwrap());
        let stored: Vec<_> = stored.collect();
        assert!(matches!(stored[0].bytes, Bytes::InMemory(_)));
        assert!(matches!(stored[4].bytes, Bytes::InFile(..)));

        for (first, rows) in [(0, 0..3), (1, 3..3), (2, 3..4)] {
            let mut read = [TimerValues::with_room(0, 3)];
            stored
                .iter()
                .for_each(|block| block.read_into(first, &mut read).unwrap());
            let expected = quantities.map(|column| column[rows.clone()].repeat(6));
            assert_eq!(format!("{:?}", read[0].quantities), format!("{expected:?}"));
            let ranks = read[0].owners.iter().map(|owner| owner.rank);
            assert_eq!(ranks.max(), [Some(17), None, Some(16)][first as usize]);
        }
    }
}
