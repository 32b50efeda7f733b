//! Tells which timers of different runs are the same function, although lines and build
//! directories move. Two timers that one run tells apart are never taken for one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::subtree::unthrottled;

/// A timer's name, taken apart.
#[derive(Debug, PartialEq)]
struct Parts<'a> {
    /// Without the location, and with single spaces, as TAU's text profiles have them.
    function: String,
    file: Option<&'a str>,
    /// The numbers after the file: the line first.
    place: Vec<u32>,
}

impl<'a> Parts<'a> {
    fn of(name: &'a str) -> Self {
        let name = unthrottled(name);
        let located = |[open, between, close]: [&str; 3]| {
            let (before, rest) = name.rsplit_once(open)?;
            let (file, rest) = rest.split_once(between)?;
            let (place, after) = rest.split_once(close)?;
            Some((before, Some(file), place, after))
        };
        let (before, file, place, after) = located([" [{", "} {", "}]"])
            .or_else(|| located([" [OpenMP location: file:", " <", ">]"]))
            .unwrap_or((name, None, "", ""));
        let words = before.split_whitespace().chain(after.split_whitespace());
        let numbers = place.split(|c: char| !c.is_ascii_digit());
        Self {
            function: Vec::from_iter(words).join(" "),
            file,
            place: numbers.filter_map(|number| number.parse().ok()).collect(),
        }
    }
}

/// A function that some run had, where the latest of them had it.
struct Known {
    id: usize,
    file: Option<usize>,
    place: Vec<u32>,
}

/// The places that one run has for one function name, by file.
type Places<'p> = BTreeMap<Option<usize>, BTreeSet<&'p [u32]>>;

/// Gives numbers to the functions of one run after another.
#[derive(Default)]
pub(super) struct Matcher {
    /// By the last part of the path: each file's number and latest path.
    files: HashMap<String, Vec<(usize, String)>>,
    functions: HashMap<String, Vec<Known>>,
    last_id: usize,
}

impl Matcher {
    /// A number for each of one run's names, which is the same for the same function in any run.
    pub fn identify<'a>(&mut self, names: BTreeSet<&'a str>) -> HashMap<&'a str, usize> {
        let parts: Vec<_> = names.iter().map(|name| Parts::of(name)).collect();
        let files = self.identify_files(parts.iter().filter_map(|it| it.file).collect());
        let file_of = |parts: &Parts| parts.file.map(|file| files[file]);
        let mut namesakes: BTreeMap<&str, Places> = BTreeMap::new();
        for parts in &parts {
            let places = namesakes.entry(&parts.function).or_default();
            (places.entry(file_of(parts)).or_default()).insert(&parts.place);
        }
        let mut ids = HashMap::new();
        for (function, places) in namesakes {
            let known = self.functions.entry(function.to_owned()).or_default();
            let is_unique = known.len() == 1 && places.values().flatten().count() == 1;
            for (file, places) in places {
                // A build without debug information names no file.
                let matches = match is_unique && (file.is_none() || known[0].file.is_none()) {
                    true => vec![Some(0)],
                    false => match_places(known, file, &places),
                };
                for (place, at) in places.into_iter().zip(matches) {
                    let at = at.unwrap_or_else(|| {
                        self.last_id += 1;
                        let (id, place) = (self.last_id, Vec::new());
                        known.push(Known { id, file, place });
                        known.len() - 1
                    });
                    if file.is_some() {
                        (known[at].file, known[at].place) = (file, place.to_vec());
                    }
                    ids.insert((function, file, place), known[at].id);
                }
            }
        }
        let id_of = |parts: &Parts| ids[&(&*parts.function, file_of(parts), &*parts.place)];
        names.into_iter().zip(parts.iter().map(id_of)).collect()
    }

    fn identify_files<'a>(&mut self, paths: BTreeSet<&'a str>) -> HashMap<&'a str, usize> {
        let mut by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for path in paths {
            let name = path.rsplit('/').next().unwrap_or(path);
            by_name.entry(name).or_default().push(path);
        }
        let mut ids = HashMap::new();
        for (name, paths) in by_name {
            let known = self.files.entry(name.to_owned()).or_default();
            for (path, at) in paths.iter().zip(match_paths(known, &paths)) {
                let at = at.unwrap_or_else(|| {
                    self.last_id += 1;
                    known.push((self.last_id, String::new()));
                    known.len() - 1
                });
                known[at].1 = (*path).to_owned();
                ids.insert(*path, known[at].0);
            }
        }
        ids
    }
}

/// Pairs files of one name, those with the longest common ending first. A tie pairs nothing.
fn match_paths(known: &[(usize, String)], paths: &[&str]) -> Vec<Option<usize>> {
    let mut by_likeness: BTreeMap<usize, Vec<(usize, usize)>> = BTreeMap::new();
    for (new, path) in paths.iter().enumerate() {
        for (old, (_, other)) in known.iter().enumerate() {
            let ends = path.rsplit('/').zip(other.rsplit('/'));
            let likeness = match path == other {
                true => usize::MAX,
                false => ends.take_while(|(a, b)| a == b).count(),
            };
            by_likeness.entry(likeness).or_default().push((new, old));
        }
    }
    let (mut matches, mut is_taken) = (vec![None; paths.len()], vec![false; known.len()]);
    for mut pairs in by_likeness.into_values().rev() {
        pairs.retain(|&(new, old)| matches[new].is_none() && !is_taken[old]);
        for &(new, old) in &pairs {
            let mut rivals = pairs.iter().filter(|it| (it.0 == new) != (it.1 == old));
            if rivals.next().is_none() {
                (matches[new], is_taken[old]) = (Some(old), true);
            }
        }
    }
    matches
}

/// Pairs namesakes in one file, such as lambdas or loops: in order, if there are as many as
/// before, and else only those that have not moved.
fn match_places(
    known: &[Known],
    file: Option<usize>,
    places: &BTreeSet<&[u32]>,
) -> Vec<Option<usize>> {
    let mut in_file = Vec::from_iter((0..known.len()).filter(|&at| known[at].file == file));
    in_file.sort_by_key(|&at| &known[at].place);
    if in_file.len() == places.len() {
        return in_file.into_iter().map(Some).collect();
    }
    let unmoved = |place: &&[u32]| {
        in_file
            .iter()
            .copied()
            .find(|&at| known[at].place == *place)
    };
    places.iter().map(unmoved).collect()
}
