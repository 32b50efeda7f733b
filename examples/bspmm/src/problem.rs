//! What every rank knows of C = A B: which tiles are not zero, and the work that follows from that.

use crate::tile::Tile;

/// A tile's row and column.
pub type Position = (usize, usize);

/// The tiles of a matrix that are not zero, numbered row by row.
pub struct Pattern(Vec<Position>);

impl Pattern {
    fn new(tiles: usize, mut has: impl FnMut(Position) -> bool) -> Self {
        let all = (0..tiles).flat_map(|row| (0..tiles).map(move |column| (row, column)));
        Self(all.filter(|&position| has(position)).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn position(&self, number: usize) -> Position {
        self.0[number]
    }

    pub fn number(&self, position: Position) -> Option<usize> {
        self.0.binary_search(&position).ok()
    }

    /// The numbers of a row's tiles.
    pub fn row(&self, row: usize) -> std::ops::Range<usize> {
        let start = |row| self.0.partition_point(|&(other, _)| other < row);
        start(row)..start(row + 1)
    }
}

/// A unit of work, by the numbers of its tiles: the product of `a` and `b` is added to `c`.
#[derive(Clone, Copy)]
pub struct Unit {
    pub a: usize,
    pub b: usize,
    pub c: usize,
}

pub struct Problem {
    pub tile_size: usize,
    pub a: Pattern,
    pub b: Pattern,
    pub c: Pattern,
    /// For each tile of A, the number of its first unit; then the number of units.
    first_units: Vec<usize>,
}

impl Problem {
    pub fn random(tiles: usize, tile_size: usize, percent: u8, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let a = Pattern::new(tiles, |_| random.u8(..100) < percent);
        let b = Pattern::new(tiles, |_| random.u8(..100) < percent);

        let mut is_in_c = vec![vec![false; tiles]; tiles];
        let (mut units, mut first_units) = (0, vec![0]);
        for &(row, inner) in &a.0 {
            for &(_, column) in &b.0[b.row(inner)] {
                is_in_c[row][column] = true;
                units += 1;
            }
            first_units.push(units);
        }
        let c = Pattern::new(tiles, |(row, column)| is_in_c[row][column]);
        Self {
            tile_size,
            a,
            b,
            c,
            first_units,
        }
    }

    /// Those of all three matrices.
    pub fn tiles(&self) -> usize {
        self.a.count() + self.b.count() + self.c.count()
    }

    pub fn units(&self) -> usize {
        self.first_units[self.a.count()]
    }

    /// `None` past the last. Neighbouring units mostly add to different tiles of C, so that ranks
    /// seldom contend for one.
    pub fn unit(&self, number: usize) -> Option<Unit> {
        if number >= self.units() {
            return None;
        }
        let a = self.first_units.partition_point(|&first| first <= number) - 1;
        let (row, inner) = self.a.position(a);
        let b = self.b.row(inner).start + number - self.first_units[a];
        let c = self.c.number((row, self.b.position(b).1));
        let c = c.expect("C has a tile for every product");
        Some(Unit { a, b, c })
    }

    pub fn tile_of_a(&self, number: usize) -> Tile {
        self.random_tile(2 * number)
    }

    pub fn tile_of_b(&self, number: usize) -> Tile {
        self.random_tile(2 * number + 1)
    }

    pub fn zero_tile(&self) -> Tile {
        vec![0.0; self.tile_size.pow(2)]
    }

    /// Small whole numbers, whose sums are exact in whatever order they are added.
    fn random_tile(&self, seed: usize) -> Tile {
        let mut bytes = vec![0; self.tile_size.pow(2)];
        fastrand::Rng::with_seed(seed as u64).fill(&mut bytes);
        bytes.iter().map(|byte| f64::from(byte % 8 + 1)).collect()
    }
}
