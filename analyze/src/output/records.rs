//! Writes rows as CSV or JSON, one at a time.

use std::fmt::Write as _;
use std::io::{self, Write};

use clap::ValueEnum;

use super::{Cell, printable};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum DataFormat {
    /// With a heading line; an unavailable value is empty
    Csv,
    /// An array of objects; an unavailable value is null
    Json,
}

impl DataFormat {
    fn heading(self, columns: &[&str]) -> String {
        match self {
            Self::Csv => columns.join(",") + "\n",
            Self::Json => "[".to_owned(),
        }
    }

    fn ending(self) -> &'static str {
        match self {
            Self::Csv => "",
            Self::Json => "\n]\n",
        }
    }
}

/// Whether a file that starts with these bytes is CSV or JSON with these columns.
pub fn starts_table(start: &[u8], columns: &[&str]) -> bool {
    let first_row = String::from_utf8_lossy(start);
    let first_row = first_row
        .strip_prefix("[\n")
        .and_then(|rows| rows.lines().next());
    let has_columns =
        |row: &str| (columns[..2].iter()).all(|it| row.contains(&format!("\"{it}\":")));
    start.starts_with(DataFormat::Csv.heading(columns).as_bytes())
        || first_row.is_some_and(|row| row == "]" || has_columns(row))
}

/// Joins rows that were written apart, by [`RecordWriter::of_piece`].
pub struct Pieces<'a> {
    format: DataFormat,
    out: &'a mut dyn Write,
    has_rows: bool,
}

impl<'a> Pieces<'a> {
    pub fn new(format: DataFormat, columns: &[&str], out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(format.heading(columns).as_bytes())?;
        Ok(Self {
            format,
            out,
            has_rows: false,
        })
    }

    pub fn add(&mut self, piece: &[u8]) -> io::Result<()> {
        if self.format == DataFormat::Json && self.has_rows && !piece.is_empty() {
            self.out.write_all(b",")?;
        }
        self.has_rows |= !piece.is_empty();
        self.out.write_all(piece)
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(self.format.ending().as_bytes())
    }
}

enum Sink<'a> {
    Csv(Box<csv::Writer<&'a mut dyn Write>>),
    Json {
        out: &'a mut dyn Write,
        /// Each column's name in quotes, and a colon.
        keys: Vec<String>,
        is_first: bool,
    },
}

pub struct RecordWriter<'a> {
    sink: Sink<'a>,
    ending: &'static str,
    /// A file or a pipe gets the names exactly; a terminal must not get their control characters.
    to_terminal: bool,
    field: String,
}

impl<'a> RecordWriter<'a> {
    pub fn new(
        format: DataFormat,
        columns: &[&str],
        out: &'a mut dyn Write,
        to_terminal: bool,
    ) -> io::Result<Self> {
        out.write_all(format.heading(columns).as_bytes())?;
        Ok(Self {
            ending: format.ending(),
            ..Self::of_piece(format, columns, out, to_terminal)
        })
    }

    /// Writes only rows.
    pub fn of_piece(
        format: DataFormat,
        columns: &[&str],
        out: &'a mut dyn Write,
        to_terminal: bool,
    ) -> Self {
        let sink = match format {
            DataFormat::Csv => Sink::Csv(Box::new(csv::Writer::from_writer(out))),
            DataFormat::Json => Sink::Json {
                out,
                keys: columns.iter().map(|name| format!("\"{name}\":")).collect(),
                is_first: true,
            },
        };
        Self {
            sink,
            ending: "",
            to_terminal,
            field: String::new(),
        }
    }

    pub fn write<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        let field = &mut self.field;
        match &mut self.sink {
            Sink::Csv(csv) => {
                for cell in cells {
                    spell(&cell, self.to_terminal, field);
                    if cell.as_text().is_some() {
                        defuse_formulas(field);
                    }
                    csv.write_field(&field).map_err(io_error)?;
                }
                csv.write_record(None::<&[u8]>).map_err(io_error)
            }
            Sink::Json {
                out,
                keys,
                is_first,
            } => {
                let mut separator = if *is_first { "\n{" } else { ",\n{" };
                for (key, cell) in keys.iter().zip(cells) {
                    out.write_all(separator.as_bytes())?;
                    out.write_all(key.as_bytes())?;
                    spell(&cell, self.to_terminal, field);
                    match cell.as_text() {
                        Some(_) => serde_json::to_writer(&mut **out, field)?,
                        None if field.is_empty() => out.write_all(b"null")?,
                        None => out.write_all(field.as_bytes())?,
                    }
                    separator = ",";
                }
                *is_first = false;
                out.write_all(b"}")
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Csv(mut csv) => csv.flush(),
            Sink::Json { out, .. } => out.write_all(self.ending.as_bytes()),
        }
    }
}

/// Replaces `field` with a cell's text, or with the fewest digits that give its number back.
fn spell(cell: &Cell, to_terminal: bool, field: &mut String) {
    field.clear();
    let written = match cell {
        Cell::Text(text) | Cell::Name(text, _) if to_terminal => field.write_str(&printable(text)),
        Cell::Text(text) | Cell::Name(text, _) => field.write_str(text),
        Cell::Whole(number, _) => field.write_str(itoa::Buffer::new().format(*number)),
        Cell::Number(number, _) | Cell::Change(number, _) => match number.abs() {
            // Most numbers are whole, and those are spelled several times as fast.
            ..1e15 if *number as i64 as f64 == *number => {
                field.write_str(itoa::Buffer::new().format(*number as i64))
            }
            1e-6..1e21 => write!(field, "{number}"),
            size if size.is_finite() => write!(field, "{number:e}"),
            _ => Ok(()),
        },
        Cell::Empty | Cell::Unavailable => Ok(()),
    };
    written.expect("a String takes any text");
}

/// Puts `'` wherever a spreadsheet could see a formula start. Depending on its language and
/// settings, it also starts a cell after `;`, a tab or a line break.
fn defuse_formulas(field: &mut String) {
    let is_break = |byte: &u8| matches!(byte, b';' | b'\t' | b'\n' | b'\r');
    let mut end = field.len();
    loop {
        let separator = field.as_bytes()[..end].iter().rposition(is_break);
        let start = separator.map_or(0, |at| at + 1);
        if is_formula(&field[start..end], end == field.len()) {
            field.insert(start, '\'');
        }
        let Some(separator) = separator else { return };
        end = separator;
    }
}

/// A lone `-` and a signed number are harmless, if nothing follows them.
fn is_formula(text: &str, is_last: bool) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '"');
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        && !(is_last && (text == "-" || text.parse().is_ok_and(f64::is_finite)))
}

/// Keeps the kind of an I/O error, by which a closed pipe is told from a failure.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
