//! `analyze plot`: what its files hold, read back from their shapes and pixels.

use std::collections::HashMap;

use quick_xml::events::Event;
use rankprof_profile::names;

use crate::diff::run_of;
use crate::scaling::strong_study;
use crate::support::{Builder, Scratch, job};

const BLUE: &str = "#0072B2";
const SKY: &str = "#56B4E9";
const BRIGHTEST: &str = "#FDE725";

struct Svg {
    texts: Vec<String>,
    /// The fill, then x, y, width and height.
    rectangles: Vec<(String, [f64; 4])>,
}

impl Svg {
    fn read(scratch: &Scratch, name: &str) -> Self {
        let text = String::from_utf8(scratch.read(name)).unwrap();
        let is_forbidden = |c: char| (c < ' ' && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
        assert!(
            !text.contains(is_forbidden) && !text.contains("NaN"),
            "{name}"
        );
        let (mut reader, mut texts, mut rectangles) =
            (quick_xml::Reader::from_str(&text), vec![], vec![]);
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) if tag.name().as_ref() == "text" => {
                    let start = reader.buffer_position() as usize;
                    let raw = text[start..].split('<').next().unwrap();
                    texts.push(
                        quick_xml::escape::unescape(raw.trim())
                            .unwrap()
                            .into_owned(),
                    );
                }
                Event::Empty(tag) if tag.name().as_ref() == "rect" => {
                    let attributes = tag.attributes().map(Result::unwrap);
                    let values: HashMap<_, _> = attributes.map(|it| (it.key.0, it.value)).collect();
                    let place =
                        ["x", "y", "width", "height"].map(|key| values[key].parse().unwrap());
                    rectangles.push((values["fill"].to_string(), place));
                }
                Event::Start(tag) => assert!(["svg", "style"].contains(&tag.name().as_ref())),
                Event::Eof => return Self { texts, rectangles },
                _ => {}
            }
        }
    }

    fn filled(&self, colour: &str) -> Vec<[f64; 4]> {
        let of_colour = self.rectangles.iter().filter(|(fill, _)| fill == colour);
        of_colour.map(|&(_, place)| place).collect()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(
            self.texts.iter().any(|it| it.contains(text)),
            "{text:?} in {:?}",
            self.texts
        );
    }
}

#[test]
fn every_chart_is_written_with_units_and_true_proportions() {
    let scratch = Scratch::of(&job());
    let written = scratch.ok("plot tauprofile.xml --timer MPI_Send");
    for (chart, label) in [
        ("stack", "Exclusive time (ms)"),
        ("timers", "Exclusive time, median (µs)"),
        ("histogram", "median: 250 µs"),
        ("calls", "8 calls, the longest 390 µs"),
        ("heatmap", "Share of the row's maximum (%)"),
        ("matrix", "Data sent (B)"),
    ] {
        assert!(written.contains(&format!("plots/{chart}.svg\n")));
        Svg::read(&scratch, &format!("plots/{chart}.svg")).says(label);
    }
    // After the legend's key come the ranks' layers of `solve`.
    let solve = &Svg::read(&scratch, "plots/stack.svg").filled(SKY)[1..];
    let times = Vec::from_iter(solve.iter().map(|bar| (8.0 * bar[3] / solve[3][3]).round()));
    assert_eq!(times, [1.0, 2.0, 3.0, 8.0]);
    // Rank 3 sends most, to rank 0: the bottom left cell, as in the page.
    let matrix = Svg::read(&scratch, "plots/matrix.svg");
    let [x, y, side, _] = *matrix.filled(BRIGHTEST).last().unwrap();
    let mut cells = matrix.rectangles[1..]
        .iter()
        .filter(|(_, it)| it[2].min(it[3]) > side / 2.0);
    assert_eq!(cells.clone().count(), 4);
    assert!(cells.all(|(_, cell)| cell[0] >= x && cell[1] <= y));
}

#[test]
fn one_outlier_among_thousands_shows_in_small_files() {
    let mut times = vec![100; 4096];
    times[3000] = 300;
    let scratch = Scratch::of(&run_of(&[("solve", &times)], 1));
    scratch.ok("plot tauprofile.xml");
    let stack = Svg::read(&scratch, "plots/stack.svg");
    stack.says("Rank (busiest of every 32)");
    let [before, outlier, after] = stack.filled(BLUE)[1..] else {
        panic!("equal neighbours were not joined");
    };
    assert!(outlier[3] > 2.5 * before[3] && outlier[2] > 30.0);
    let place = before[2] / (before[2] + outlier[2] + after[2]);
    assert!((place * 4096.0 - 2976.0).abs() < 4.0, "{place}");
    let heat_map = Svg::read(&scratch, "plots/heatmap.svg");
    assert!(
        heat_map
            .filled(BRIGHTEST)
            .iter()
            .any(|it| (20.0..60.0).contains(&it[2]))
    );
    let histogram = Svg::read(&scratch, "plots/histogram.svg");
    histogram.says("most on rank 3000: 300 µs");
    assert!(histogram.filled(SKY)[1][3] > 100.0);
    assert!(scratch.read("plots/heatmap.svg").len() < 30_000);
}

#[test]
fn a_heavy_pair_in_a_binned_matrix_is_framed_and_named() {
    for (bytes, sides) in [(9000, 4), (150, 0)] {
        let mut job = Builder::default();
        for rank in 0..1000 {
            let to = |peer| format!("Message size sent to node {peer}");
            job.thread(rank, 0)
                .timer("~", 1, 5, 5)
                .event(&to((rank + 1) % 1000), 1, 100);
            if rank == 777 {
                job.event(&to(12), 1, bytes);
            }
        }
        let scratch = Scratch::of(&job);
        scratch.ok("plot tauprofile.xml --chart matrix");
        let matrix = Svg::read(&scratch, "plots/matrix.svg");
        assert_eq!(matrix.filled("#D55E00").len(), sides);
        if sides > 0 {
            matrix.says("framed: 9 kB from 777 to 12");
        }
    }
}

#[test]
fn the_heat_map_has_tiny_timers_only_if_asked() {
    let scratch = Scratch::of(&run_of(&[("solve", &[90_000; 2]), ("tiny", &[1; 2])], 1));
    for (top, is_shown) in [("", false), (" --top 9", true)] {
        scratch.ok(&format!("plot tauprofile.xml --chart heatmap{top}"));
        let texts = Svg::read(&scratch, "plots/heatmap.svg").texts;
        assert_eq!(texts.iter().any(|it| it == "tiny"), is_shown);
    }
}

#[test]
fn a_timer_that_is_large_on_one_rank_only_is_among_the_top() {
    let mut stray = [1; 64];
    stray[9] = 900;
    let scratch = Scratch::of(&run_of(&[("solve", &[100; 64]), ("stray", &stray)], 1));
    scratch.ok("plot tauprofile.xml --top 3");
    for chart in ["timers", "heatmap", "histogram"] {
        Svg::read(&scratch, &format!("plots/{chart}.svg")).says("stray");
    }
}

#[test]
fn any_name_stays_text_and_long_ones_stay_apart() {
    let long = |argument| {
        let nested = "std::map<std::string, std::vector<int>>, ".repeat(30);
        format!("void mesh::Grid<{nested}{argument}>::sweep(int) [{{/src/g.cpp}} {{12,0}}]")
    };
    let (int, float) = (long("int"), long("float"));
    let odd = "</text><script>&\"]]>\u{7f}計";
    let run = run_of(
        &[(odd, &[90, 80]), (&int, &[50, 40]), (&float, &[40, 30])],
        1,
    );
    let scratch = Scratch::of(&run);
    scratch.ok("plot tauprofile.xml --title <b>&\u{1}\u{ffff}");
    for chart in ["stack", "timers", "heatmap"] {
        let svg = Svg::read(&scratch, &format!("plots/{chart}.svg"));
        svg.says("<b>&\\u{1}");
        svg.says("</text><script>&\"]]>");
        let sweeps = Vec::from_iter(svg.texts.iter().filter(|it| it.contains("::sweep(")));
        assert!(sweeps.len() == 2 && sweeps[0] != sweeps[1], "{sweeps:?}");
    }
}

#[test]
fn a_png_has_the_size_asked_for_and_text_without_system_fonts() {
    let scratch = Scratch::of(&job());
    scratch.ok("plot tauprofile.xml --chart stack -o a.PNG --size 10.16x7.62cm --dpi 100");
    let bytes = scratch.read("a.PNG");
    let mut reader = png::Decoder::new(&bytes[..]).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (400, 300));
    let inked = pixels[..3 * 400 * 24].iter().filter(|&&level| level < 100);
    assert!(inked.count() > 500);
    assert!(
        pixels
            .chunks(3)
            .filter(|it| *it == [0x00, 0x72, 0xb2])
            .count()
            > 2000
    );
}

#[test]
fn a_chart_without_data_says_what_would_record_it() {
    let mut partial = Builder::default();
    partial
        .thread(1, 0)
        .metadata(names::WORLD_SIZE, 2)
        .timer("~", 1, 0, 0)
        .unavailable("cycles");
    let scratch = Scratch::of(&partial);
    let all = scratch.output("plot tauprofile.xml");
    assert_eq!(all.stdout, b"plots/stack.svg\nplots/timers.svg\n");
    assert!(
        String::from_utf8(all.stderr)
            .unwrap()
            .contains("TAU_COMM_MATRIX=1")
    );
    Svg::read(&scratch, "plots/stack.svg").says("Partial profile: 1 rank missing");
    scratch.fails("plot tauprofile.xml --chart matrix", "TAU_COMM_MATRIX=1");
    scratch.fails(
        "plot tauprofile.xml --chart calls",
        "`instrument run` records them",
    );
    scratch.fails(
        "plot tauprofile.xml --chart stack --metric cycles",
        "cycles is unavailable",
    );
}

#[test]
fn mistakes_are_refused_and_only_a_plot_is_replaced() {
    let scratch = Scratch::of(&job());
    scratch.write("mine.svg", "<svg/>");
    for (arguments, cause) in [
        ("--chart stack -o mine.svg", "is no earlier plot"),
        ("-o one.svg", "choose it with --chart"),
        ("--chart stack -o a.pdf", ".svg or .png"),
        ("--chart stack -o a.svg --format png", "disagree"),
        ("--chart scaling", "at least two sizes"),
        ("--timer nothing", "no timer is named"),
        ("--size 7x4", "without in, cm or mm is pixels"),
        ("--size 1x1in --font-size 30", "no room"),
        (
            "--size 90x90in --dpi 600 --chart stack -o a.png",
            "too large",
        ),
    ] {
        scratch.fails(&format!("plot tauprofile.xml {arguments}"), cause);
    }
    scratch.fails("plot heatmap tauprofile.xml", "--chart heatmap");
    assert_eq!(scratch.files(), ["mine.svg", "tauprofile.xml"]);
    scratch.ok("plot tauprofile.xml --chart stack -o a.svg");
    scratch.ok("plot tauprofile.xml --chart matrix -o a.svg --size 400pxx300px");
    Svg::read(&scratch, "a.svg").says("Receiver");
}

#[test]
fn several_runs_give_the_charts_of_scaling() {
    let scratch = strong_study();
    scratch.ok("plot 2 4 8 -o study");
    for (chart, label) in [
        ("scaling", "ideal"),
        ("efficiency", "load balance"),
        ("losses", "save"),
    ] {
        Svg::read(&scratch, &format!("study/{chart}.svg")).says(label);
    }
}
