//! Writes an outcome for people, for scripts and for CI services.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::BytesText;
use rankprof_profile::names::PATH_SEPARATOR;
use rankprof_profile::whole_file::Kind;
use serde_json::json;

use super::judge::Status;
use super::outcome::{Line, Outcome};
use super::rows::short_name;
use super::shift::LEAST_RUNS;
use crate::Streams;
use crate::output::{self, Cell, Report, Table, Unit, counted, printable};

/// So many rows are explained above the table.
const MOST_EXPLAINED: usize = 5;
/// So many more rows that need no attention are listed.
const MOST_QUIET: usize = 20;
/// By this a later report, or a bot that updates a comment, knows an earlier one.
const MARKDOWN_MARK: &str = "<!-- rankprof check -->";
const SUITE: &str = "rankprof check";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people, fitted to the terminal
    Table,
    /// For a pull request
    Markdown,
    /// For scripts, in microseconds
    Json,
    /// For a CI service's list of tests
    Junit,
}

impl Format {
    /// What a file in this format may replace.
    pub fn kind(self) -> Kind {
        Kind {
            name: "earlier report",
            recognises: |start| {
                let start = String::from_utf8_lossy(start);
                start.contains(SUITE) || start.contains("\"rankprof_check\"")
            },
        }
    }

    pub fn write(
        self,
        outcome: &Outcome,
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match self {
            Self::Table | Self::Markdown => self.write_for_people(for_people(outcome), width, out),
            Self::Json => {
                serde_json::to_writer_pretty(&mut *out, outcome)?;
                writeln!(out)
            }
            Self::Junit => junit(outcome, out),
        }
    }

    /// The report of a check that has no verdict.
    pub fn write_error(self, cause: &str, out: &mut dyn Write) -> io::Result<()> {
        let summary = format!("Error: {cause}");
        match self {
            Self::Table | Self::Markdown => {
                let report = Report {
                    facts: vec![("Result", summary)],
                    warnings: Vec::new(),
                    tables: Vec::new(),
                };
                self.write_for_people(report, None, out)
            }
            Self::Json => {
                let report = json!({"rankprof_check": 1, "verdict": "error", "summary": summary});
                writeln!(out, "{report:#}")
            }
            Self::Junit => suite([1, 0, 1, 0], out, |xml| {
                case(xml, "rankprof", SUITE, Some(("error", &summary)))
            }),
        }
    }

    fn write_for_people(
        self,
        report: Report,
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut format = output::Format::Table;
        if self == Self::Markdown {
            writeln!(out, "{MARKDOWN_MARK}\n")?;
            format = output::Format::Markdown;
        }
        let streams = Streams {
            out,
            warnings: &mut io::sink(),
            terminal_width: None,
        };
        report.write(format, width, streams)
    }
}

fn for_people(outcome: &Outcome) -> Report<'_> {
    let mut facts = vec![("Result", outcome.summary.clone())];
    for (status, label) in [
        (Status::Regression, "Cause"),
        (Status::Missing, "Missing"),
        (Status::Inconclusive, "Unsure"),
        (Status::Waiting, "Waiting"),
    ] {
        let explained = outcome.with(status).filter(|it| !it.explanation.is_empty());
        let sentence = |it: &Line| {
            (
                label,
                format!("{}: {}", short_name(&it.timer), it.explanation),
            )
        };
        facts.extend(explained.take(MOST_EXPLAINED).map(sentence));
    }
    facts.push(("Runs", runs(outcome)));
    Report {
        facts,
        warnings: outcome.warnings.clone(),
        tables: vec![table(outcome)],
    }
}

fn runs(outcome: &Outcome) -> String {
    let method = match outcome.statistics {
        true => format!(
            "Noise alone fails the check with a chance of at most {}%.",
            // Without the digits that the division left.
            (1e8 * outcome.false_alarms).round() / 1e6
        ),
        false => format!("No statistics were used: they need {LEAST_RUNS} runs a side."),
    };
    let (baseline, candidate) = (outcome.baseline_runs, outcome.candidate_runs);
    format!("{baseline} of the baseline and {candidate} of the candidate. {method}")
}

fn table(outcome: &Outcome) -> Table<'_> {
    let loud = outcome
        .rows
        .partition_point(|it| it.status <= Status::Waiting);
    let (shown, rest) = outcome
        .rows
        .split_at(outcome.rows.len().min(loud + MOST_QUIET));
    let mut table = Table {
        title: "Values of a rank, and their changes".to_owned(),
        columns: vec![
            "status",
            "metric",
            "baseline",
            "budget",
            "candidate",
            "change",
            "at_most",
            "allowed",
            "basis",
            "timer",
        ],
        rows: shown.iter().map(row).collect(),
        optional: &["basis", "at_most", "allowed", "candidate"],
        footnote: (!rest.is_empty()).then(|| {
            let more = counted(rest.len() as u64, "more row");
            format!("{more} without a regression; --format json has all.")
        }),
    };
    if shown.iter().all(|it| it.metric == shown[0].metric) {
        table.title = format!("{} of a rank, and its change", shown[0].metric);
        table.blank("metric");
    }
    table
}

fn row(line: &Line) -> Vec<Cell<'_>> {
    let change = |change: Option<f64>| match (change, line.reference()) {
        (None, _) => Cell::Empty,
        (Some(change), 0.0) => Cell::Change(change, line.unit),
        (Some(change), reference) => Cell::Change(100.0 * change / reference, Unit::Percent),
    };
    vec![
        Cell::text(line.status.label()),
        Cell::text(&line.metric),
        Cell::optional(line.baseline, line.unit),
        Cell::optional(line.budget, line.unit),
        Cell::Number(line.candidate, line.unit),
        change(Some(line.change)),
        change(line.at_most),
        change(line.baseline.and(Some(line.allowed))),
        Cell::text(&line.basis),
        Cell::name(with_brief_callers(&line.timer)),
    ]
}

/// The source locations of all its callers would make a path several lines long.
fn with_brief_callers(path: &str) -> String {
    let mut frames = path.rsplit(PATH_SEPARATOR);
    let last = frames.next().unwrap_or(path).to_owned();
    frames.fold(last, |rest, caller| {
        [&short_name(caller), PATH_SEPARATOR, &rest].concat()
    })
}

/// Text without the characters that XML forbids.
fn for_xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn junit(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let element = |line: &Line| match line.status {
        Status::Regression => Some("failure"),
        Status::Missing | Status::Inconclusive => Some("skipped"),
        _ => None,
    };
    let count = |name| {
        outcome
            .rows
            .iter()
            .filter(|it| element(it) == Some(name))
            .count()
    };
    let counts = [outcome.rows.len(), count("failure"), 0, count("skipped")];
    suite(counts, out, |xml| {
        for line in &outcome.rows {
            let limit = if line.budget.is_some() { " budget" } else { "" };
            let class = format!("rankprof.{}{limit}", line.metric);
            let text = Some(&line.explanation).filter(|it| !it.is_empty());
            let text = text.unwrap_or(&outcome.summary).as_str();
            case(xml, &class, &line.timer, element(line).zip(Some(text)))?;
        }
        let notes = [outcome.summary.clone(), runs(outcome)].into_iter();
        let notes = Vec::from_iter(notes.chain(outcome.warnings.clone()).map(|it| for_xml(&it)));
        let notes = notes.join("\n");
        xml.create_element("system-out")
            .write_text_content(BytesText::new(&notes))
            .map(drop)
    })
}

type Xml<'a> = Writer<&'a mut dyn Write>;

/// `fault` is the element that says why it has not passed, and its text.
fn case(xml: &mut Xml, class: &str, name: &str, fault: Option<(&str, &str)>) -> io::Result<()> {
    let [class, name] = [class, name].map(for_xml);
    let case = xml
        .create_element("testcase")
        .with_attributes([("classname", &*class), ("name", &name)]);
    let Some((element, text)) = fault else {
        return case.write_empty().map(drop);
    };
    let text = for_xml(text);
    let written = case.write_inner_content(|xml| {
        let reason = xml
            .create_element(element)
            .with_attribute(("message", &*text));
        reason.write_text_content(BytesText::new(&text)).map(drop)
    });
    written.map(drop)
}

/// `counts` are those of the tests, failures, errors and skipped tests.
fn suite(
    counts: [usize; 4],
    out: &mut dyn Write,
    cases: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let [tests, failures, errors, skipped] = counts.map(|it| it.to_string());
    let attributes = [
        ("name", SUITE),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", &errors),
        ("skipped", &skipped),
    ];
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    let mut xml: Xml = Writer::new_with_indent(&mut *out, ' ', 2);
    let suites = xml.create_element("testsuites").with_attributes(attributes);
    suites.write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(attributes);
        suite.write_inner_content(cases).map(drop)
    })?;
    writeln!(out)
}
