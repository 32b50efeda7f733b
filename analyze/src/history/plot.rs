//! Draws each run of a series as a marker, and each level as a line.

use anyhow::Result;

use super::History;
use super::tracks::Track;
use crate::compare::gauge::Basis;
use crate::compare::significance::median;
use crate::output::{Unit, counted};
use crate::plot::draw::colours::FAINT_INK;
use crate::plot::draw::{Axes, Figure, Key, Scale, Style, look};
use crate::verdict::words::brief;

const MOST_TRACKS: usize = 4;

/// The level that it starts at, or the first above 0, is 100%.
fn reference(track: &Track) -> f64 {
    let mut levels = pieces(track).into_iter().map(|(_, level)| level);
    levels.find(|&it| it > 0.0).unwrap_or(1.0)
}

/// The first and last run of each piece, counted from 1, and its level.
fn pieces(track: &Track) -> Vec<([f64; 2], f64)> {
    let cuts = track.shifts.iter().map(|shift| shift.at);
    let bounds = Vec::from_iter([0].into_iter().chain(cuts).chain([track.values.len()]));
    let piece = |it: &[usize]| {
        let level = median(track.values[it[0]..it[1]].to_vec());
        ([it[0] as f64 + 1.0, it[1] as f64], level)
    };
    bounds.windows(2).map(piece).collect()
}

pub(super) fn draw(history: &History, style: &Style) -> Result<Figure> {
    let shifted = history.tracks.partition_point(|it| !it.shifts.is_empty());
    let count = if shifted > 0 {
        shifted
    } else {
        history.tracks.len()
    };
    let tracks = &history.tracks[..count.min(MOST_TRACKS)];
    let title = format!(
        "{} through {}",
        history.gauge.name(),
        counted(history.entries.len() as u64, "run")
    );
    let details = match tracks[0].main_shift() {
        Some(first) => {
            let (name, input) = (
                brief(&tracks[0].name),
                history.entries[first.at].input.display(),
            );
            format!("{name} shifts at run {} ({input})", first.at + 1)
        }
        None => "no shift".to_owned(),
    };
    let mut figure = Figure::new(style, &title, &details);
    let label = |track: &Track| match track.basis {
        Basis::Fastest(_) => format!("{}, {}", brief(&track.name), track.basis.label()),
        _ => brief(&track.name),
    };
    let labels = Vec::from_iter(tracks.iter().map(label));
    let key = |(at, label): (usize, _)| (Key::Line(look(at).0, look(at).1), String::as_str(label));
    figure.legend(&Vec::from_iter(labels.iter().enumerate().map(key)));

    // Stray runs would flatten the levels, so they are drawn at the edge.
    let levels = tracks.iter().flat_map(|track| {
        let reference = reference(track);
        pieces(track)
            .into_iter()
            .map(move |(_, level)| 100.0 * level / reference)
    });
    let [least, most] = levels.fold([100.0_f64; 2], |[least, most], it| {
        [least.min(it), most.max(it)]
    });
    let margin = (0.5 * (most - least)).max(10.0);
    let (bottom, top) = ((least - margin).max(0.0), most + margin);
    let x = Scale::whole("Run", 0.5, history.entries.len() as f64 + 0.5);
    let y = Scale::linear("Against the first level", Unit::Percent, bottom, top);
    let is_off = |it: &Track| {
        it.values
            .iter()
            .any(|value| !(bottom..=top).contains(&(100.0 * value / reference(it))))
    };
    if tracks.iter().any(is_off) {
        figure.note("Runs beyond the scale are drawn at its edge");
    }
    let axes = Axes::new(&mut figure, x, y)?;
    axes.rule_across(&mut figure);
    for (at, track) in tracks.iter().enumerate().rev() {
        let ((colour, marker), reference) = (look(at), reference(track));
        let place =
            |run: f64, value: f64| axes.at(run, (100.0 * value / reference).clamp(bottom, top));
        for shift in &track.shifts {
            let run = shift.at as f64 + 0.5;
            figure.dashed(&[axes.at(run, bottom), axes.at(run, top)], 1.0, FAINT_INK);
        }
        for ([first, last], level) in pieces(track) {
            figure.line(
                &[place(first - 0.5, level), place(last + 0.5, level)],
                1.5,
                colour,
            );
        }
        for (run, &value) in (1..).zip(&track.values) {
            figure.marker(marker, place(f64::from(run), value), colour);
        }
    }
    Ok(figure)
}
