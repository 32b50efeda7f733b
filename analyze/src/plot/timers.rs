//! The top timers, each with its spread over ranks.

use anyhow::Result;

use super::Drawn;
use super::draw::colours::{INK, ORANGE, SKY};
use super::draw::{Area, Axes, Key, Scale};
use super::one_run::OneRun;

pub(super) fn draw(run: &OneRun) -> Result<Drawn> {
    let spread = |of| run.subject.population.spread(of, run.quantity);
    let mut rows = Vec::from_iter(
        run.visible(run.quantity)
            .into_iter()
            .filter_map(|of| Some((of, spread(of)?))),
    );
    let has_spread = rows.iter().any(|(_, spread)| spread.count > 1);
    let remark = has_spread.then(|| format!("over the {}s that ran each timer", run.noun()));
    let mut figure = run.figure("Top timers", remark);
    let colour = |of| {
        if run.subject.timer(of).is_mpi() {
            ORANGE
        } else {
            SKY
        }
    };
    let mut keys = vec![(SKY, "outside MPI"), (ORANGE, "MPI")];
    keys.retain(|&(own, _)| rows.iter().any(|(of, _)| colour(of) == own));
    let mut keys = Vec::from_iter(keys.into_iter().map(|(own, name)| (Key::Patch(own), name)));
    keys.extend(has_spread.then_some((Key::Whisker, "min to max")));
    figure.legend(&keys);

    let label = match rows[0].1.median {
        _ if !has_spread => run.quantity_name(),
        Some(_) => format!("{}, median", run.quantity_name()),
        None => format!("{}, mean", run.quantity_name()),
    };
    let most = rows
        .iter()
        .map(|(_, spread)| spread.max)
        .fold(0.0, f64::max);
    let x = Scale::up_to(&label, run.unit(), most);
    rows.truncate(Axes::most_rows(&figure, &x));
    let names = Vec::from_iter(rows.iter().map(|(of, _)| run.name(of)));
    let axes = Axes::with_rows(&mut figure, x, &names)?;
    axes.rule_up(&mut figure);
    let half = (0.37 * axes.area.height() / rows.len() as f64).min(figure.em);
    for ((of, spread), row) in rows.iter().rev().zip((1..).map(f64::from)) {
        let (middle, y) = axes.at(spread.median.unwrap_or(spread.mean()), row);
        figure.rectangle(
            Area::spanning([axes.x(0.0), middle], [y - half, y + half]),
            colour(of),
        );
        if has_spread {
            figure.whisker([spread.min, spread.max].map(|x| axes.at(x, row)), INK);
        }
    }
    Ok(Ok(figure))
}
