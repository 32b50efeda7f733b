//! Dense square tiles.

/// Its elements, row by row.
pub type Tile = Vec<f64>;

/// Sets `c` to the product of `a` and `b`, all with `size` rows.
#[rankprof::timed("compute")]
pub fn multiply(size: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for (a_row, c_row) in a.chunks_exact(size).zip(c.chunks_exact_mut(size)) {
        c_row.fill(0.0);
        for (&factor, b_row) in a_row.iter().zip(b.chunks_exact(size)) {
            for (sum, &term) in c_row.iter_mut().zip(b_row) {
                *sum += factor * term;
            }
        }
    }
}
