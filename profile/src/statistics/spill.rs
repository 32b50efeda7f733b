//! Lists of numbers that move to temporary files when they outgrow memory. An exact median needs
//! every value, and those of 65,536 ranks take a gigabyte.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::mem;
use std::path::Path;

/// 128 MB.
const MOST_NUMBERS_IN_MEMORY: usize = 1 << 24;

pub(super) struct SpillingLists {
    lists: Vec<Vec<f64>>,
    in_memory: usize,
    most_in_memory: usize,
    spills: Vec<Spill>,
}

/// What the lists held at one time, list after list.
struct Spill {
    file: BufReader<File>,
    lengths: Vec<usize>,
}

impl Default for SpillingLists {
    fn default() -> Self {
        Self {
            lists: Vec::new(),
            in_memory: 0,
            most_in_memory: MOST_NUMBERS_IN_MEMORY,
            spills: Vec::new(),
        }
    }
}

impl SpillingLists {
    pub(super) fn append(&mut self, list: usize, numbers: &[f64]) {
        if list >= self.lists.len() {
            self.lists.resize_with(list + 1, Vec::new);
        }
        self.lists[list].extend_from_slice(numbers);
        self.in_memory += numbers.len();
    }

    pub(super) fn spill_if_full(&mut self, directory: &Path) -> io::Result<()> {
        if self.in_memory <= self.most_in_memory {
            return Ok(());
        }
        let lengths = self.lists.iter().map(Vec::len).collect();
        let mut file = BufWriter::new(tempfile::tempfile_in(directory)?);
        for list in &mut self.lists {
            file.write_all(bytemuck::cast_slice(&mem::take(list)))?;
        }
        let mut file = file.into_inner()?;
        file.rewind()?;
        let file = BufReader::new(file);
        self.spills.push(Spill { file, lengths });
        self.in_memory = 0;
        Ok(())
    }

    /// Each list in turn, whole and in the order in which it grew.
    pub(super) fn into_lists(self) -> impl Iterator<Item = io::Result<Vec<f64>>> {
        let mut spills = self.spills;
        self.lists.into_iter().enumerate().map(move |(at, newest)| {
            let mut list = Vec::new();
            for Spill { file, lengths } in &mut spills {
                let start = list.len();
                list.resize(start + lengths.get(at).unwrap_or(&0), 0.0);
                file.read_exact(bytemuck::cast_slice_mut(&mut list[start..]))?;
            }
            list.extend(newest);
            Ok(list)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_lists_come_back_in_order() {
        let mut lists = SpillingLists {
            most_in_memory: 5,
            ..SpillingLists::default()
        };
        let mut expected = vec![Vec::new(); 7];
        for step in 0..40 {
            let (list, numbers) = (step % (1 + step / 6), [step as f64, 0.5]);
            lists.append(list, &numbers);
            lists.spill_if_full(&std::env::temp_dir()).unwrap();
            expected[list].extend(numbers);
        }
        expected.truncate(lists.lists.len());
        assert!(lists.spills.len() > 10);
        let whole: io::Result<Vec<_>> = lists.into_lists().collect();
        assert_eq!(whole.unwrap(), expected);
    }
}
