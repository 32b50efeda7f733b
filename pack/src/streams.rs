//! Parquet's BYTE_STREAM_SPLIT: the first bytes of all values, then the second bytes, and so on.
//! polars does not write it, and reads it a byte at a time.

use std::array;

pub(super) fn split(values: &[f64]) -> Vec<u8> {
    let rows = values.len();
    let mut streams = vec![0; 8 * rows];
    for (eight, first) in values.as_chunks::<8>().0.iter().zip((0..).step_by(8)) {
        for (stream, bytes) in transposed(eight.map(f64::to_bits)).into_iter().enumerate() {
            streams[stream * rows + first..][..8].copy_from_slice(&bytes.to_le_bytes());
        }
    }
    for row in rows / 8 * 8..rows {
        for (stream, byte) in values[row].to_le_bytes().into_iter().enumerate() {
            streams[stream * rows + row] = byte;
        }
    }
    streams
}

/// Appends the values.
pub(super) fn join(streams: &[u8], values: &mut Vec<f64>) {
    let rows = streams.len() / 8;
    let streams: [&[u8]; 8] = array::from_fn(|stream| &streams[stream * rows..][..rows]);
    let eights = streams.map(|stream| stream.as_chunks().0);
    let words_at = |at: usize| eights.map(|stream| u64::from_le_bytes(stream[at]));
    for words in (0..rows / 8).map(words_at) {
        values.extend(transposed(words).map(f64::from_bits));
    }
    let value = |row| f64::from_le_bytes(streams.map(|stream| stream[row]));
    values.extend((rows / 8 * 8..rows).map(value));
}

/// Byte `j` of word `i` becomes byte `i` of word `j`, by swapping ever larger squares.
#[inline(always)]
fn transposed(mut words: [u64; 8]) -> [u64; 8] {
    swap_squares::<1>(&mut words, 0x00ff_00ff_00ff_00ff);
    swap_squares::<2>(&mut words, 0x0000_ffff_0000_ffff);
    swap_squares::<4>(&mut words, 0x0000_0000_ffff_ffff);
    words
}

#[inline(always)]
fn swap_squares<const SIDE: usize>(words: &mut [u64; 8], mask: u64) {
    for pair in 0..4 {
        let upper = pair / SIDE * 2 * SIDE + pair % SIDE;
        let difference = ((words[upper] >> (8 * SIDE)) ^ words[upper + SIDE]) & mask;
        words[upper] ^= difference << (8 * SIDE);
        words[upper + SIDE] ^= difference;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stream_k_holds_byte_k_of_each_value() {
        for rows in 0..20 {
            let values: Vec<f64> = (0..rows).map(|row| f64::from(row + 2).ln()).collect();
            let byte = |at: usize| values[at % values.len()].to_le_bytes()[at / values.len()];
            let streams: Vec<u8> = (0..8 * values.len()).map(byte).collect();
            assert_eq!(split(&values), streams);
            let mut joined = Vec::new();
            join(&streams, &mut joined);
            assert_eq!(joined, values);
        }
    }
}
