//! Reads the sections of a select file, and gathers what is wrong with it.

use super::routine::Routine;
use super::{Selection, listed};

/// Longer than the signature of any function that is worth naming.
const MAX_ENTRY_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Exclude,
    Include,
    FileExclude,
    FileInclude,
    Instrument,
}

impl Section {
    const ALL: [Self; 5] = [
        Self::Exclude,
        Self::Include,
        Self::FileExclude,
        Self::FileInclude,
        Self::Instrument,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Exclude => "EXCLUDE_LIST",
            Self::Include => "INCLUDE_LIST",
            Self::FileExclude => "FILE_EXCLUDE_LIST",
            Self::FileInclude => "FILE_INCLUDE_LIST",
            Self::Instrument => "INSTRUMENT_SECTION",
        }
    }

    /// The section that a line begins or ends.
    fn marked(line: &str, prefix: &str) -> Option<Self> {
        let (start, name) = line.split_at_checked(prefix.len())?;
        let is_named = |section: &Self| name.eq_ignore_ascii_case(section.name());
        (Self::ALL.into_iter().find(is_named)).filter(|_| start.eq_ignore_ascii_case(prefix))
    }
}

const COMMENT: &str = "a line that starts with # is a comment, as in TAU; to make it a pattern, \
    put it in double quotes";
const DIRECTIVE: &str = "directives need source instrumentation and are ignored; time a loop or \
    a phase with the timers of TAU.h";
const OUTSIDE: &str = "ignored outside the sections, which start with BEGIN_EXCLUDE_LIST, \
    BEGIN_INCLUDE_LIST, BEGIN_FILE_EXCLUDE_LIST or BEGIN_FILE_INCLUDE_LIST";
const UNCLOSED: &str = "a section lacks its END_ line, so it runs to the next marker or the end \
    of the file";
const RETURN_TYPE: &str = "ignored, since a function cannot be chosen by its return type alone";
const TOO_LONG: &str = "ignored, since an entry may have at most 8192 bytes";

/// The lines that have each kind of problem. One warning names all lines of a kind.
#[derive(Default)]
struct Problems(Vec<(&'static str, Vec<String>)>);

impl Problems {
    fn add(&mut self, problem: &'static str, number: usize, line: &str) {
        let line: String = line.chars().take(120).filter(|c| !c.is_control()).collect();
        let line = format!("`{line}` (line {number})");
        match self.0.iter_mut().find(|(known, _)| *known == problem) {
            Some((_, lines)) => lines.push(line),
            None => self.0.push((problem, vec![line])),
        }
    }
}

impl Selection {
    /// Adds the entries of a select file.
    pub(super) fn parse(&mut self, text: &str) {
        let mut problems = Problems::default();
        let mut open: Option<(Section, usize, &str)> = None;
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            let section = open.map(|(section, ..)| section);
            if line.is_empty() || line.starts_with('#') {
                if matches!(section, Some(Section::Exclude | Section::Include)) && is_pattern(line)
                {
                    problems.add(COMMENT, number, line);
                }
                continue;
            }
            let entry = entry(line);
            let begun = Section::marked(entry, "BEGIN_");
            let ended = Section::marked(entry, "END_").filter(|_| section.is_some());
            if begun.or(ended).is_some() {
                if let Some((_, number, line)) = open.filter(|_| ended != section) {
                    problems.add(UNCLOSED, number, line);
                }
                open = begun.map(|section| (section, number, line));
            } else if let Err(problem) = self.add(section, entry) {
                problems.add(problem, number, line);
            }
        }
        if let Some((_, number, line)) = open {
            problems.add(UNCLOSED, number, line);
        }
        let warn = |(problem, lines): (_, Vec<_>)| {
            format!("{}: {problem}: {}", self.origin, listed(&lines))
        };
        self.warnings.extend(problems.0.into_iter().map(warn));
    }

    fn add(&mut self, section: Option<Section>, entry: &str) -> Result<(), &'static str> {
        let routines = match section.ok_or(OUTSIDE)? {
            Section::Instrument => return Err(DIRECTIVE),
            _ if entry.len() > MAX_ENTRY_BYTES => return Err(TOO_LONG),
            _ if entry.is_empty() => return Ok(()),
            Section::Exclude => &mut self.exclude,
            Section::Include => &mut self.include,
            Section::FileExclude => {
                self.exclude_files.push(entry.to_owned());
                return Ok(());
            }
            Section::FileInclude => {
                self.include_files.push(entry.to_owned());
                return Ok(());
            }
        };
        let routine = Routine::new(entry);
        if routine.needs_return_type() {
            return Err(RETURN_TYPE);
        }
        routines.push(routine);
        Ok(())
    }
}

/// Whether a comment was meant as a pattern, like `#name#`.
fn is_pattern(comment: &str) -> bool {
    comment.ends_with('#')
        && comment.contains(char::is_alphanumeric)
        && !comment.contains(char::is_whitespace)
}

/// A line without its quotes or the comment that follows it.
fn entry(line: &str) -> &str {
    const QUOTES: [char; 3] = ['"', '“', '”'];
    if let Some(quoted) = line.strip_prefix(QUOTES) {
        let end = quoted.rfind(QUOTES).unwrap_or(quoted.len());
        return quoted[..end].trim();
    }
    let mut depth = 0;
    for (at, letter) in line.char_indices() {
        match letter {
            '(' | '<' => depth += 1,
            ')' | '>' => depth -= 1,
            '#' if depth <= 0
                && line[..at].ends_with(char::is_whitespace)
                && line[at + 1..].starts_with(char::is_whitespace) =>
            {
                return line[..at].trim_end();
            }
            _ => {}
        }
    }
    line
}
