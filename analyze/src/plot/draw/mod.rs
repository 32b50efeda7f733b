//! What all plots are drawn with. It knows nothing of profiles.
//!
//! A [`Figure`] is a list of shapes. Titles, legends and axes each take their room from its edges,
//! and the data get the rest. Lengths are CSS pixels, 96 to the inch, with y going down.

mod axes;
mod colour_bar;
pub mod colours;
mod figure;
mod legend;
mod lines;
mod render;
mod save;
mod scale;
mod style;
mod text;

pub use self::axes::Axes;
pub use self::colour_bar::ColourBar;
pub use self::figure::{Align, Area, Figure};
pub use self::legend::{Key, Marker};
pub use self::lines::{Line, LineChart, Point, look};
pub use self::save::{ImageFormat, save};
pub use self::scale::Scale;
pub use self::style::Style;
