//! The collective profile: time and size by function, communicator size, root and size class.

use std::ffi::c_int;
use std::ptr;

use rankprof_profile::names;

use super::Word;
use super::api::output;
use super::binding::Binding;
use super::function::{Function, Returned};
use super::series::{self, Class};
use super::sizes::{Message, Rules};
use crate::arena::records::Sizes;
use crate::overhead::{self, Step};
use crate::table::Table;

/// Higher roots are told by their class, since some programs take each rank as the root in turn.
const EXACT_ROOTS: u32 = 16;
/// A thread's further cases tell the communicator's size by its class too.
const EXACT_CASES: usize = 1024;

/// A thread's records of the time and the size in each case.
#[derive(Default)]
pub struct Cases {
    records: Table<[&'static Sizes; 2]>,
    count: usize,
}

#[derive(Clone, Copy)]
struct Case {
    function: &'static Function,
    ranks: u32,
    is_exact: bool,
    is_inter: bool,
    root: Option<u32>,
    bytes: Class,
    commutes: Option<bool>,
}

impl Case {
    #[inline(always)]
    fn key(self) -> (usize, usize) {
        let ranks = match self.is_exact {
            true => self.ranks,
            false => 1 << 31 | Class::of(self.ranks.into()).0,
        };
        let root = self.root.map_or(0, |root| match root {
            ..EXACT_ROOTS => 1 + root,
            _ => EXACT_ROOTS + Class::of(root.into()).0,
        });
        let flags = u32::from(self.is_inter) << 1 | u32::from(self.commutes == Some(true));
        let rest = flags << 16 | root << 8 | self.bytes.0;
        let function = ptr::from_ref(self.function).addr();
        (function, (rest as usize) << 32 | ranks as usize)
    }

    fn fields(self) -> String {
        let spelled = |number: u32, is_exact| match is_exact {
            true => number.to_string(),
            false => Class::of(number.into()).to_string(),
        };
        let (function, ranks) = (self.function.name(), spelled(self.ranks, self.is_exact));
        let mut fields = format!("function={function} ranks={ranks}");
        if let Some(root) = self.root {
            fields += &format!(" root={}", spelled(root, root < EXACT_ROOTS));
        }
        fields += &format!(" bytes={}", self.bytes);
        if let Some(commutes) = self.commutes {
            fields += if commutes {
                " commutes=yes"
            } else {
                " commutes=no"
            };
        }
        fields + if self.is_inter { " inter=yes" } else { "" }
    }
}

impl Returned {
    /// Records the message that `rule` finds and the call's case, and gives the call's result.
    ///
    /// # Safety
    /// The words must be those arguments of the call.
    #[inline(always)]
    pub unsafe fn collective<B: Binding>(
        self,
        comm: Word,
        root: Option<Word>,
        op: Option<Word>,
        rule: impl FnOnce(&mut Rules<B>) -> Option<Message>,
    ) -> c_int {
        self.decode(|rules, node| {
            let message = rule(rules);
            if let Some(message) = message {
                rules.record(message, node);
            }
            if rules.world.wants_detail {
                std::hint::cold_path();
                let values = [self.ticks(), message.map_or(0, |message| message.bytes)];
                // SAFETY: the caller vouches for the words, and the call has succeeded.
                unsafe { count_case(rules.reborrow(), comm, root, op, values) };
            }
            Some(())
        })
    }
}

/// # Safety
/// The words must be those arguments of a call that has succeeded.
#[inline(never)]
unsafe fn count_case<B: Binding>(
    mut rules: Rules<B>,
    comm: Word,
    root: Option<Word>,
    op: Option<Word>,
    [ticks, bytes]: [u64; 2],
) -> Option<()> {
    let api = rules.world.api;
    // SAFETY: the caller vouches for the words.
    let mut case = unsafe {
        let shape = rules.shape(comm)?;
        // Across an intercommunicator, each group names the root in its own way, and some ranks
        // need give no operation.
        let (root, op) = if shape.is_inter {
            (None, None)
        } else {
            (root, op)
        };
        let commutes = op.and_then(|op| output(|flag| (api.op_commutative)(B::op(api, op), flag)));
        Case {
            function: rules.function,
            ranks: shape.receivers as u32,
            is_exact: true,
            is_inter: shape.is_inter,
            root: root.map(|root| B::int(root) as u32),
            bytes: Class::of(bytes),
            commutes: commutes.map(|flag| flag != 0),
        }
    };
    let (thread, cases) = (rules.recorder.record, &mut rules.recorder.mpi.cases);
    case.is_exact = cases.count < EXACT_CASES || cases.records.get(case.key()).is_some();
    let [time, size] = series::cached(&mut cases.records, case.key(), || {
        cases.count += 1;
        let add = |name, kind| series::add(thread, &format!("{name} [{}]", case.fields()), kind);
        Some([
            add(names::COLLECTIVE_TIME, Sizes::TICKS)?,
            add(names::COLLECTIVE_SIZE, Sizes::BYTES)?,
        ])
    })?;
    overhead::count(Step::Series, 2);
    time.add(ticks);
    size.add(bytes);
    Some(())
}
