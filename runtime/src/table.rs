//! The hash table of the hot path.
//!
//! A lookup is one multiplication and, nearly always, one comparison. It uses no vector register
//! and makes no call, which general-purpose maps do not promise.

/// Two machine words, such as a parent node and a timer.
pub type Key = (usize, usize);

const MIN_SLOTS: usize = 8;

/// An open-addressing map that is at most half full.
pub struct Table<V> {
    /// A power of two in length.
    slots: Box<[Option<(Key, V)>]>,
    len: usize,
}

impl<V: Copy> Default for Table<V> {
    fn default() -> Self {
        Self::with_slots(MIN_SLOTS)
    }
}

impl<V: Copy> Table<V> {
    fn with_slots(count: usize) -> Self {
        Self {
            slots: vec![None; count].into(),
            len: 0,
        }
    }

    /// The position of the key, or of the free slot where it belongs, and its value.
    #[inline(always)]
    fn probe(&self, key: Key) -> (usize, Option<&V>) {
        let mut index = spread(key.0 as u64 ^ (key.1 as u64).rotate_left(21));
        loop {
            index &= self.slots.len() - 1;
            // SAFETY: the length is a power of two, so the mask keeps the index below it.
            match unsafe { self.slots.get_unchecked(index) } {
                Some((found, value)) if *found == key => return (index, Some(value)),
                Some(_) => index += 1,
                None => return (index, None),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&V> {
        self.probe(key).1
    }

    pub fn insert(&mut self, key: Key, value: V) {
        self.insert_pruning(key, value, |_, _| true);
    }

    /// Inserts, and when the table is full first drops the entries that `keep` rejects.
    pub fn insert_pruning(&mut self, key: Key, value: V, keep: impl Fn(Key, &V) -> bool) {
        if (self.len + 1) * 2 > self.slots.len() {
            let kept = || {
                self.slots
                    .iter()
                    .flatten()
                    .filter(|(key, value)| keep(*key, value))
            };
            let slots = (kept().count() * 3).next_power_of_two().max(MIN_SLOTS);
            let mut rebuilt = Self::with_slots(slots);
            kept().for_each(|&(key, value)| rebuilt.insert(key, value));
            *self = rebuilt;
        }
        let (index, previous) = self.probe(key);
        self.len += usize::from(previous.is_none());
        self.slots[index] = Some((key, value));
    }
}

/// Mixes a word so that its low bits depend on all of it, as aligned addresses need.
#[inline(always)]
pub fn spread(word: u64) -> usize {
    let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) as u64 ^ product as u64) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn agrees_with_the_standard_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut expected) = (Table::default(), HashMap::new());
        for value in 0..20_000 {
            let key = (random.usize(..100) * 256, random.usize(..100));
            assert_eq!(table.get(key), expected.get(&key));
            table.insert(key, value);
            expected.insert(key, value);
        }
    }

    #[test]
    fn pruning_bounds_a_table_of_stale_entries() {
        let mut table = Table::default();
        for handle in 0..10_000 {
            table.insert_pruning((handle, 0), (), |(old, _), ()| old == 0);
        }
        assert_eq!(table.slots.len(), MIN_SLOTS);
        assert!(table.get((0, 0)).is_some() && table.get((9_999, 0)).is_some());
    }
}
