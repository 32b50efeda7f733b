//! The page's names, each held once, with shorter forms for narrow places.

use std::collections::{HashMap, HashSet};

use rankprof_profile::kind::TimerKind;
use serde::Serialize;

use crate::output::{printable, shorten};
use crate::view::Context;

/// The widths of the shorter forms. The first only shortens the source location.
const WIDTHS: [usize; 4] = [usize::MAX, 72, 48, 32];

/// Decides a name's colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Code,
    Mpi,
    Sample,
    Label,
}

#[derive(Default, Serialize)]
pub(super) struct Names {
    /// The whole name first, then its forms for ever narrower places.
    forms: Vec<Vec<String>>,
    roles: Vec<Role>,
    #[serde(skip)]
    positions: HashMap<Role, HashMap<String, u32>>,
    #[serde(skip)]
    mpi: HashSet<String>,
}

impl Names {
    pub(super) fn new(context: &Context) -> Self {
        let flat = context.timers(context.statistics, Some(TimerKind::Flat));
        let mpi = flat.filter(|(timer, _)| timer.is_mpi());
        Self {
            mpi: mpi.map(|(timer, _)| timer.name.clone()).collect(),
            ..Self::default()
        }
    }

    /// A flat timer, or a frame of a call path.
    pub(super) fn timer(&mut self, name: &str) -> u32 {
        match self.mpi.contains(name) {
            true => self.position(name, Role::Mpi),
            false => self.position(name, Role::Code),
        }
    }

    pub(super) fn position(&mut self, name: &str, role: Role) -> u32 {
        let positions = self.positions.entry(role).or_default();
        if let Some(&position) = positions.get(name) {
            return position;
        }
        let whole = printable(name);
        let mut forms = Vec::from(WIDTHS.map(|width| shorten(&whole, width)));
        forms.dedup();
        forms.insert(0, whole.into());
        let position = self.forms.len() as u32;
        positions.insert(name.to_owned(), position);
        self.forms.push(forms);
        self.roles.push(role);
        position
    }
}
