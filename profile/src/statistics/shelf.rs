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

const MOST_BYTES_IN_MEMORY: u64 = 256 << 20;

/// How the numbers of one timer in one column are kept. Calls seldom differ between threads, a
/// timer without callees has its exclusive value twice, and most numbers are whole.
mod form {
    pub const EACH: u8 = 0;
    pub const CONSTANT: u8 = 1;
    pub const AS_LAST_COLUMN: u8 = 2;
    /// The first, then 32 bits for the step from it to each.
    pub const NEAR_FIRST: u8 = 3;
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
/// thread unless all have one, and each column's form and numbers.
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
            if rows.len() < owners.len() {
                let origins = columns.origins[rows.clone()].iter();
                bytes.extend(origins.flat_map(|origin| origin.thread.to_ne_bytes()));
            }
            let mut last: &[f64] = &[];
            for column in &columns.quantities {
                append_numbers(&column[rows.clone()], last, &mut bytes);
                last = &column[rows.clone()];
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

fn append_numbers(numbers: &[f64], last_column: &[f64], bytes: &mut Vec<u8>) {
    let (raw, first) = (bytemuck::cast_slice::<f64, u8>(numbers), numbers[0]);
    if raw == bytemuck::cast_slice::<f64, u8>(last_column) {
        return bytes.push(form::AS_LAST_COLUMN);
    }
    let start = bytes.len();
    bytes.push(form::CONSTANT);
    bytes.extend(first.to_ne_bytes());
    if raw[8..] == raw[..raw.len() - 8] {
        return;
    }
    let mut is_exact = true;
    let steps = numbers.iter().flat_map(|number| {
        let step = (number - first) as i32;
        is_exact &= (first + f64::from(step)).to_bits() == number.to_bits();
        step.to_ne_bytes()
    });
    bytes.extend(steps);
    bytes[start] = form::NEAR_FIRST;
    if !is_exact {
        bytes.truncate(start);
        bytes.push(form::EACH);
        bytes.extend_from_slice(raw);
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
            if rows < self.owners.len() {
                let owner = |&thread| self.owners[u32::from_ne_bytes(thread) as usize];
                values
                    .owners
                    .extend(take(4 * rows).as_chunks().0.iter().map(owner));
            } else {
                values.owners.extend_from_slice(&self.owners);
            }
            let mut last: &[f64] = &[];
            for column in &mut values.quantities {
                let (start, float) = (column.len(), |&bytes| f64::from_ne_bytes(bytes));
                match take(1)[0] {
                    form::EACH => column.extend(take(8 * rows).as_chunks().0.iter().map(float)),
                    form::CONSTANT => column.resize(start + rows, float(&take(8).as_chunks().0[0])),
                    form::AS_LAST_COLUMN => column.extend_from_slice(last),
                    _ => {
                        let first = float(&take(8).as_chunks().0[0]);
                        let steps = take(4 * rows).as_chunks().0.iter();
                        column
                            .extend(steps.map(|&step| first + f64::from(i32::from_ne_bytes(step))));
                    }
                }
                last = &column[start..];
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
            [9e9, 8e9, 1e10, 0.5],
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
            let mut read = [TimerValues::with_room(0, 4)];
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
