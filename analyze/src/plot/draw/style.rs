//! The options that every plot has.

const PIXELS_PER_INCH: f64 = 96.0;
const POINTS_PER_INCH: f64 = 72.0;
const UNITS: [(&str, f64); 4] = [
    ("in", PIXELS_PER_INCH),
    ("cm", PIXELS_PER_INCH / 2.54),
    ("mm", PIXELS_PER_INCH / 25.4),
    ("px", 1.0),
];
const MOST_INCHES: f64 = 100.0;

#[derive(Clone, Debug, clap::Args)]
pub struct Style {
    /// Width and height, in in, cm, mm or px
    #[arg(long, value_name = "WxH", default_value = "7.5x4.5in", value_parser = size)]
    pub(super) size: (f64, f64),
    /// The size of labels, in points
    #[arg(long, value_name = "PT", default_value = "9", value_parser = font_size)]
    pub(super) font_size: f64,
    /// The resolution of a PNG, in pixels an inch
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(48..=2400))]
    pub(super) dpi: u32,
    /// Your own title; '' leaves it out, for a figure that has a caption
    #[arg(long, value_name = "TEXT")]
    pub(super) title: Option<String>,
}

impl Style {
    /// In pixels.
    pub fn width(&self) -> f64 {
        self.size.0
    }

    /// The pixels of a PNG for each pixel of the figure.
    pub(super) fn zoom(&self) -> f64 {
        f64::from(self.dpi) / PIXELS_PER_INCH
    }
}

fn size(text: &str) -> Result<(f64, f64), String> {
    let text = text.to_lowercase().replace("px", "PX").replace('×', "x");
    let length = |text: &str, usual: f64| {
        let text = text.trim().to_lowercase();
        let with_unit = |&(name, pixels): &(&str, f64)| Some((text.strip_suffix(name)?, pixels));
        let (number, unit) = UNITS.iter().find_map(with_unit).unwrap_or((&text, usual));
        Some((number.trim().parse::<f64>().ok()? * unit, unit))
    };
    let parsed = text.split_once('x').and_then(|(width, height)| {
        let (height, unit) = length(height, 1.0)?;
        Some((length(width, unit)?.0.round(), height.round()))
    });
    let (width, height) = parsed.ok_or("write it as 3.4x2.6in, 12x8cm or 800x500px")?;
    let allowed = PIXELS_PER_INCH..=MOST_INCHES * PIXELS_PER_INCH;
    match allowed.contains(&width) && allowed.contains(&height) {
        true => Ok((width, height)),
        false => Err(format!(
            "each side must be from 1 to {MOST_INCHES} inches; a number without in, cm or mm is pixels"
        )),
    }
}

fn font_size(text: &str) -> Result<f64, String> {
    match text.trim().trim_end_matches("pt").trim().parse::<f64>() {
        Ok(points @ 4.0..=72.0) => Ok(points * PIXELS_PER_INCH / POINTS_PER_INCH),
        _ => Err("it must be a number from 4 to 72".to_owned()),
    }
}
