//! Lays the verdict out for people, and as rows for scripts.

use std::io;
use std::mem;

use super::Options;
use crate::Streams;
use crate::output::{Cell, Report, Table, Unit};
use crate::verdict::{Finding, Share, TimeSplit, Verdict};

/// Less would be shown as 0.0%.
const LEAST_PERCENT: f64 = 0.05;
const BAR_WIDTH: f64 = 20.0;
const FINDING_LABELS: [&str; 5] = [
    "Finding 1",
    "Finding 2",
    "Finding 3",
    "Finding 4",
    "Finding 5",
];
const COLUMNS: [&str; 10] = [
    "section",
    "name",
    "time",
    "percent",
    "timer",
    "ranks",
    "hosts",
    "text",
    "evidence",
    "next_step",
];

/// Writes a report for people, with the verdict between its heading and its tables.
pub(super) fn write_within(
    mut report: Report,
    verdict: &Verdict,
    options: &Options,
    streams: Streams,
) -> io::Result<()> {
    let mut paragraphs = paragraphs(verdict);
    if let Some(last) = paragraphs.last_mut() {
        last.tables = mem::take(&mut report.tables);
    }
    for (at, part) in [report].into_iter().chain(paragraphs).enumerate() {
        if at > 0 {
            writeln!(streams.out)?;
        }
        let streams = Streams {
            out: &mut *streams.out,
            warnings: &mut *streams.warnings,
            ..streams
        };
        part.write(options.format, options.width, streams)?;
    }
    Ok(())
}

fn paragraphs(verdict: &Verdict) -> Vec<Report<'_>> {
    let paragraph = |facts: Vec<(&'static str, Option<String>)>| Report {
        facts: (facts.into_iter())
            .filter_map(|(label, text)| Some((label, text?)))
            .collect(),
        warnings: Vec::new(),
        tables: Vec::new(),
    };
    let efficiency = verdict.efficiency.as_ref().map(|it| it.text.clone());
    let mut paragraphs = vec![Report {
        tables: verdict.time.iter().map(time_table).collect(),
        ..paragraph(vec![
            ("Verdict", Some(verdict.summary.clone())),
            ("Efficiency", efficiency),
        ])
    }];
    paragraphs.extend(
        FINDING_LABELS
            .into_iter()
            .zip(&verdict.findings)
            .map(|(label, it)| {
                paragraph(vec![
                    (label, Some(format!("{}. {}", it.title, it.estimate))),
                    ("Evidence", Some(it.evidence.clone())),
                    ("Next step", Some(it.next_step.clone())),
                ])
            }),
    );
    paragraphs.push(paragraph(vec![
        ("Hot code", verdict.hot.text.clone()),
        ("Trust", Some(verdict.trust.clone())),
    ]));
    paragraphs
}

fn time_table(split: &TimeSplit) -> Table<'_> {
    let row = |part: &Share| {
        let bar = "█".repeat((BAR_WIDTH * part.percent.min(100.0) / 100.0).round() as usize);
        vec![
            Cell::text(part.name.clone()),
            Cell::Number(part.percent, Unit::Percent),
            Cell::optional(part.time, Unit::Time),
            Cell::text(bar),
        ]
    };
    Table {
        title: split.title.clone(),
        columns: vec!["part", "share", "time", ""],
        rows: split
            .parts
            .iter()
            .filter(|it| it.percent >= LEAST_PERCENT)
            .map(row)
            .collect(),
        optional: &["time"],
        footnote: split.outside_text.clone(),
    }
}

pub(super) fn for_data(verdict: &Verdict) -> Table<'_> {
    let mut rows = vec![sentence("summary", &verdict.summary)];
    if let Some(split) = &verdict.time {
        rows.extend(split.parts.iter().map(|it| share("time", it)));
        rows.extend(split.outside.iter().map(|it| share("outside", it)));
    }
    if let Some(it) = &verdict.efficiency {
        let all = [
            ("parallel", Some(it.parallel)),
            ("load balance", it.load_balance),
            ("communication", it.communication),
        ];
        rows.extend(all.map(|(name, percent)| row("efficiency", name, None, percent)));
    }
    rows.extend(verdict.findings.iter().map(finding));
    rows.extend(verdict.hot.kernels.iter().map(|it| share("hot", it)));
    rows.push(sentence("trust", &verdict.trust));
    rows.iter_mut()
        .for_each(|row| row.resize(COLUMNS.len(), Cell::Empty));
    Table {
        columns: COLUMNS.to_vec(),
        rows,
        ..Table::default()
    }
}

/// The first four columns.
fn row<'a>(
    section: &'a str,
    name: &'a str,
    time: Option<f64>,
    percent: Option<f64>,
) -> Vec<Cell<'a>> {
    vec![
        Cell::text(section),
        Cell::text(name),
        Cell::optional(time, Unit::Time),
        Cell::optional(percent, Unit::Percent),
    ]
}

fn share<'a>(section: &'a str, share: &'a Share) -> Vec<Cell<'a>> {
    row(section, &share.name, share.time, Some(share.percent))
}

fn sentence<'a>(section: &'a str, text: &'a str) -> Vec<Cell<'a>> {
    let mut row = vec![Cell::text(section)];
    row.resize(
        COLUMNS
            .iter()
            .take_while(|&&column| column != "text")
            .count(),
        Cell::Empty,
    );
    row.push(Cell::text(text));
    row
}

fn finding(it: &Finding) -> Vec<Cell<'_>> {
    let hosts = (!it.hosts.is_empty()).then(|| it.hosts.join(", "));
    let subjects = [it.timer.clone(), it.ranks.clone(), hosts];
    let mut row = row("finding", it.kind, Some(it.saving), Some(it.percent));
    row.extend(subjects.map(|text| text.map_or(Cell::Empty, Cell::text)));
    row.extend([&it.title, &it.evidence, &it.next_step].map(Cell::text));
    row
}
