//! The user's `NAME=EXPR`.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use fasteval::{Evaler, ExpressionI, Parser, Slab};
use rankprof_profile::kind::is_wall_clock;

/// Stands, with a number, for a name that was in braces.
const BRACED: &str = "_braced";

/// A derived metric as it was typed.
#[derive(Clone, Debug)]
pub struct Derivation {
    name: String,
    expression: String,
    braced: Vec<String>,
}

impl FromStr for Derivation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text
            .split_once('=')
            .filter(|(name, _)| !name.trim().is_empty());
        let (name, mut rest) = parts.context("expected NAME=EXPR")?;
        let (mut expression, mut braced) = (String::new(), Vec::new());
        while let Some((before, after)) = rest.split_once('{') {
            let inside;
            (inside, rest) = after.split_once('}').context("a { has no }")?;
            expression += &format!("{before} {BRACED}{} ", braced.len());
            braced.push(inside.trim().to_owned());
        }
        let name = name.trim().to_owned();
        let derivation = Self {
            name,
            expression: expression + rest,
            braced,
        };
        derivation.parsed().map(|_| derivation)
    }
}

impl Derivation {
    fn parsed(&self) -> Result<(Slab, ExpressionI)> {
        // The parser's `print("...")` would write into the table.
        ensure!(
            !self.expression.contains('"'),
            "put a name in braces, not in quotes"
        );
        let mut slab = Slab::new();
        let parsed = Parser::new().parse(&self.expression, &mut slab.ps);
        let root = parsed.map_err(|cause| anyhow!("this is no expression: {cause}"))?;
        Ok((slab, root))
    }

    /// Finds its inputs among a profile's metrics.
    pub fn bind(&self, metrics: &[String]) -> Result<Bound> {
        let (slab, root) = self.parsed()?;
        let input = |variable: String| {
            let braced = variable.strip_prefix(BRACED);
            let braced = braced.and_then(|number| self.braced.get(number.parse::<usize>().ok()?));
            let position = position_of(metrics, braced.unwrap_or(&variable))
                .with_context(|| format!("in {} (a name with - or : goes in braces)", self.name))?;
            Ok((variable, position))
        };
        let variables = root.from(&slab.ps).var_names(&slab).into_iter();
        Ok(Bound {
            name: self.name.clone(),
            inputs: variables.map(input).collect::<Result<_>>()?,
            slab,
            root,
        })
    }
}

/// The position of the metric with this name, in any case unless that is ambiguous. Wall-clock
/// time answers to each of its names.
pub fn position_of(metrics: &[String], asked: &str) -> Result<usize> {
    (metrics.iter().position(|name| name == asked))
        .or_else(|| (metrics.iter()).position(|name| name.eq_ignore_ascii_case(asked)))
        .or_else(|| (metrics.iter()).position(|name| is_wall_clock(name) && is_wall_clock(asked)))
        .with_context(|| {
            let known = metrics.join(", ");
            format!("no metric is named {asked:?}; the profile has {known}")
        })
}

/// A derived metric of one profile.
pub struct Bound {
    pub name: String,
    /// Each variable, with the position of its metric.
    inputs: Vec<(String, usize)>,
    slab: Slab,
    root: ExpressionI,
}

impl Bound {
    pub fn has_inputs(&self, values: &[f64]) -> bool {
        (self.inputs.iter()).all(|&(_, at)| values.get(at).is_some_and(|value| value.is_finite()))
    }

    /// `None` where an input is unavailable, or it divides by 0.
    pub fn value(&self, values: &[f64]) -> Option<f64> {
        let mut look_up = |variable: &str, _: Vec<f64>| {
            let (_, at) = self.inputs.iter().find(|(name, _)| name == variable)?;
            values.get(*at).copied()
        };
        let value = self.root.from(&self.slab.ps).eval(&self.slab, &mut look_up);
        value
            .ok()
            .filter(|value| value.is_finite() && self.has_inputs(values))
    }
}
