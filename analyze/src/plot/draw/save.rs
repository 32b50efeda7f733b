//! Writes a figure as SVG or PNG.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};
use rankprof_profile::whole_file::{Kind, WholeFile};

use super::Figure;
use super::render::{Medium, render};

/// plotters takes whole coordinates, so an SVG's own are this much finer than its pixels.
const SVG_ZOOM: f64 = 10.0;
const MOST_PIXELS: f64 = 100e6;
const METRES_PER_INCH: f64 = 0.0254;
/// Near the start of every file, so that no picture of the user's own is replaced.
const MAKER: &str = "Drawn by rankprof";
const PLOT: Kind = Kind {
    name: "earlier plot",
    recognises: |start| start.windows(MAKER.len()).any(|it| it == MAKER.as_bytes()),
};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum ImageFormat {
    Svg,
    Png,
}

impl ImageFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Png => "png",
        }
    }

    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let is_named = |format: &Self| extension.eq_ignore_ascii_case(format.extension());
        [Self::Svg, Self::Png].into_iter().find(is_named)
    }
}

/// The file appears whole or not at all, and replaces only an earlier plot.
pub fn save(figure: &Figure, format: ImageFormat, path: &Path, inputs: &[&Path]) -> Result<()> {
    let bytes = match format {
        ImageFormat::Svg => svg(figure)?.into_bytes(),
        ImageFormat::Png => png(figure)?,
    };
    let mut file = WholeFile::create(path, inputs, PLOT)?;
    file.write_all(&bytes)?;
    Ok(file.commit()?)
}

fn zoomed(figure: &Figure, zoom: f64) -> (u32, u32) {
    let (width, height) = figure.style.size;
    (
        (width * zoom).round() as u32,
        (height * zoom).round() as u32,
    )
}

fn svg(figure: &Figure) -> Result<String> {
    let (mut drawn, inner) = (String::new(), zoomed(figure, SVG_ZOOM));
    let canvas = SVGBackend::with_string(&mut drawn, inner).into_drawing_area();
    render(figure, &canvas, SVG_ZOOM, Medium::Vectors)?;
    drop(canvas);
    let (_, shapes) = drawn.split_once('\n').context("plotters wrote no SVG")?;
    // Text cannot match these, as its quotes are escaped.
    let shapes = shapes
        .replace(" opacity=\"1\"", "")
        .replace(" stroke=\"none\"", "");
    let ((width, height), (across, down)) = (figure.style.size, inner);
    // Without crisp edges, a viewer shows seams between cells.
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {across} {down}\" >\n<!-- {MAKER} -->\n\
         <style>rect{{shape-rendering:crispEdges}}</style>\n{shapes}"
    ))
}

fn png(figure: &Figure) -> Result<Vec<u8>> {
    let zoom = figure.style.zoom();
    let (width, height) = zoomed(figure, zoom);
    ensure!(
        f64::from(width) * f64::from(height) <= MOST_PIXELS,
        "a PNG of {width} by {height} pixels is too large; lower --dpi or --size"
    );
    let mut pixels = vec![0; 3 * width as usize * height as usize];
    let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
    render(figure, &canvas, zoom, Medium::Pixels)?;
    drop(canvas);

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Default);
    encoder.set_filter(png::FilterType::Up);
    let per_metre = (f64::from(figure.style.dpi) / METRES_PER_INCH).round() as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    encoder.add_text_chunk("Comment".to_owned(), MAKER.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(bytes)
}
