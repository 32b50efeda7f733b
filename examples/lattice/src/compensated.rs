//! A sum that keeps its own rounding error, as an MPI datatype and operation. With about 32 digits
//! on the way, its result hardly ever depends on the order of the terms, or on the number of ranks.

use std::ffi::{c_int, c_void};
use std::ops::AddAssign;
use std::slice;

use mpi::collective::UnsafeUserOperation;
use mpi::datatype::{MutView, UserDatatype, View};
use mpi::ffi::MPI_Datatype;
use mpi::traits::*;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Compensated {
    sum: f64,
    /// What rounding has taken from `sum`.
    lost: f64,
}

impl Compensated {
    pub fn value(self) -> f64 {
        self.sum + self.lost
    }
}

impl From<f64> for Compensated {
    fn from(sum: f64) -> Self {
        Self { sum, lost: 0.0 }
    }
}

impl AddAssign for Compensated {
    /// Knuth's two-sum, which finds the error of an addition exactly.
    fn add_assign(&mut self, other: Self) {
        let sum = self.sum + other.sum;
        let from_other = sum - self.sum;
        let error = (self.sum - (sum - from_other)) + (other.sum - from_other);
        let lost = (self.lost + other.lost) + error;
        *self = Self { sum, lost };
    }
}

/// Teaches MPI to add [`Compensated`] sums. It must be dropped before MPI ends.
pub struct CompensatedSum {
    datatype: UserDatatype,
    operation: UnsafeUserOperation,
}

/// Sums as the pairs of doubles that they are.
type Pairs<const N: usize> = [[f64; 2]; N];

impl CompensatedSum {
    pub fn new() -> Self {
        Self {
            datatype: UserDatatype::contiguous(2, &f64::equivalent_datatype()),
            // SAFETY: `add` is commutative, and `reduce` offers it only with this datatype.
            operation: unsafe { UnsafeUserOperation::commutative(add) },
        }
    }

    /// Gives a reduction its two buffers and its operation, and returns what it has received.
    pub fn reduce<const N: usize>(
        &self,
        terms: [Compensated; N],
        reduction: impl FnOnce(&Terms, &mut Totals, &UnsafeUserOperation),
    ) -> [f64; N] {
        let terms: Pairs<N> = terms.map(|term| [term.sum, term.lost]);
        let mut totals: Pairs<N> = [[0.0; 2]; N];
        let count = N as c_int;
        // SAFETY: each buffer holds N pairs of doubles.
        let (from, mut into) = unsafe {
            (
                View::with_count_and_datatype(terms.as_flattened(), count, &self.datatype),
                MutView::with_count_and_datatype(totals.as_flattened_mut(), count, &self.datatype),
            )
        };
        reduction(&from, &mut into, &self.operation);
        totals.map(|[sum, lost]| Compensated { sum, lost }.value())
    }
}

type Terms<'a> = View<'a, 'a, UserDatatype, [f64]>;
type Totals<'a> = MutView<'a, 'a, UserDatatype, [f64]>;

unsafe extern "C" fn add(
    terms: *mut c_void,
    totals: *mut c_void,
    count: *mut c_int,
    _: *mut MPI_Datatype,
) {
    // SAFETY: MPI passes two separate arrays of `count` pairs of doubles, as `Compensated` is laid out.
    let (terms, totals) = unsafe {
        let count = *count as usize;
        (
            slice::from_raw_parts(terms.cast::<Compensated>(), count),
            slice::from_raw_parts_mut(totals.cast::<Compensated>(), count),
        )
    };
    for (total, &term) in totals.iter_mut().zip(terms) {
        *total += term;
    }
}
