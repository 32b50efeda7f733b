//! Statistics and Markdown tables.

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |", columns.join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len() - 1));
}

pub fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!(
        "| {name} | {} |",
        cells.into_iter().collect::<Vec<_>>().join(" | ")
    );
}

/// Nanoseconds, and how many floors that is.
pub fn against_floor([added, floor]: [f64; 2]) -> String {
    let decimals = usize::from(added < 10.0);
    format!("{added:.decimals$} ({:.2})", added / floor)
}

/// A median, and the order statistics that hold the true one with about 95% confidence.
pub struct Median {
    pub value: f64,
    low: f64,
    high: f64,
}

impl Median {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        let outside = (count as f64 / 2.0 - 0.98 * (count as f64).sqrt()).floor() as usize;
        let outside = outside.saturating_sub(1);
        Self {
            value: values[count / 2],
            low: values[outside],
            high: values[count - 1 - outside],
        }
    }

    pub fn with_interval(&self) -> String {
        format!("{:.1} ({:.1} to {:.1})", self.value, self.low, self.high)
    }
}
