//! Writes a report as aligned text.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::shorten::{elide_middle, shorten};
use super::{Cell, Report, Table, printable};

const GAP: usize = 2;
/// Columns are dropped until names have this much room: the optional ones, then those on the right.
const ROOM_FOR_NAMES: usize = 32;
/// On a terminal too narrow even for this, lines overflow: numbers are never cut.
const LEAST_ROOM: usize = 12;
/// So many columns stay, besides the names.
const LEAST_COLUMNS: usize = 2;

/// With no `width`, as in a pipe, nothing is shortened or dropped.
pub(super) fn write(report: &Report, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let width = width.unwrap_or(usize::MAX);
    for (label, value) in &report.facts {
        write_wrapped(&format!("{label:<11}"), value, width, out)?;
    }
    for warning in &report.warnings {
        write_wrapped("Warning    ", warning, width, out)?;
    }
    for table in &report.tables {
        writeln!(out)?;
        write_wrapped("", &table.title, width, out)?;
        if !table.rows.is_empty() {
            write_table(table, width, out)?;
        }
        if let Some(footnote) = &table.footnote {
            write_wrapped("", footnote, width, out)?;
        }
    }
    Ok(())
}

fn write_wrapped(lead: &str, text: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let room = width.saturating_sub(lead.width()).max(LEAST_ROOM);
    let mut lead = Cow::from(lead);
    let options = textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation);
    for line in textwrap::wrap(&printable(text), options) {
        writeln!(out, "{}", format!("{lead}{line}").trim_end())?;
        lead = " ".repeat(lead.width()).into();
    }
    Ok(())
}

struct Column<'a> {
    position: usize,
    /// The heading, then each row.
    texts: Vec<Cow<'a, str>>,
    width: usize,
    is_numeric: bool,
}

impl<'a> Column<'a> {
    fn new(table: &'a Table, position: usize) -> Self {
        let mut texts = vec![table.heading(position).into()];
        texts.extend(table.rows.iter().map(|row| row[position].for_people()));
        let indents = table.rows.iter().map(|row| match row[position] {
            Cell::Name(_, depth) => GAP * depth,
            _ => 0,
        });
        let widths = texts[1..].iter().zip(indents).map(|(t, by)| t.width() + by);
        Self {
            position,
            width: widths.fold(texts[0].width(), usize::max),
            texts,
            is_numeric: table.is_numeric(position),
        }
    }

    fn padded(&self, line: usize) -> String {
        let text = elide_middle(&self.texts[line], self.width);
        let padding = " ".repeat(self.width - text.width());
        match self.is_numeric {
            true => format!("{padding}{text}{:GAP$}", ""),
            false => format!("{text}{padding}{:GAP$}", ""),
        }
    }
}

fn write_table(table: &Table, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let filled = table.filled_columns().into_iter();
    let mut columns: Vec<_> = filled.map(|at| Column::new(table, at)).collect();
    // Names go last, where a long one pushes no number out of line.
    let is_name = |column: &Column| matches!(table.rows[0][column.position], Cell::Name(..));
    columns.sort_by_key(is_name);
    let last = columns.pop_if(|last| !last.is_numeric);
    for column in columns.iter_mut().filter(|column| !column.is_numeric) {
        let most = ROOM_FOR_NAMES.max(width / 3).min(width / 5 * 2);
        column.width = column.width.min(most.max(LEAST_ROOM));
    }

    let used = |columns: &[Column]| columns.iter().map(|c| c.width + GAP).sum::<usize>();
    let wanted = last.as_ref().map_or(0, |c| c.width.min(ROOM_FOR_NAMES));
    let spare = if last.is_none() { GAP } else { 0 };
    let is_too_wide = |columns: &[Column]| (used(columns) + wanted).saturating_sub(spare) > width;
    for optional in table.optional {
        if is_too_wide(&columns) {
            columns.retain(|column| table.columns[column.position] != *optional);
        }
    }
    while columns.len() > LEAST_COLUMNS && is_too_wide(&columns) {
        columns.pop();
    }

    let room = width.saturating_sub(used(&columns)).max(LEAST_ROOM);
    for line in 0..=table.rows.len() {
        let lead: String = columns.iter().map(|column| column.padded(line)).collect();
        let Some(last) = &last else {
            writeln!(out, "{}", lead.trim_end())?;
            continue;
        };
        let text = &last.texts[line];
        match line.checked_sub(1).map(|at| &table.rows[at][last.position]) {
            Some(&Cell::Name(_, depth)) => {
                let indent = indent(depth, room);
                let name = match last.width > room {
                    true => shorten(text, room.saturating_sub(indent.len())).into(),
                    false => text.clone(),
                };
                writeln!(out, "{lead}{indent}{name}")?;
            }
            _ => write_wrapped(&lead, text, width, out)?,
        }
    }
    Ok(())
}

/// Past half of the room, the depth is given as a number.
fn indent(depth: usize, room: usize) -> String {
    match (GAP * depth, room / 2) {
        (indent, most) if indent <= most => " ".repeat(indent),
        (_, most) => format!("{:>most$}", format!("{depth}: ")),
    }
}
