//! Takes out of a C++ signature's tokens what compilers spell out and people do not.

use super::signature::nesting;

const INLINE_NAMESPACES: &[&str] = &["__1", "__cxx11", "__debug", "__ndk1", "_V2"];
const INTEGER_WORDS: &[&str] = &["char", "int", "long", "short", "signed", "unsigned"];

/// Templates of `std` with the same number of required arguments and the same defaults for the rest.
#[rustfmt::skip]
const DEFAULTS: &[(&str, usize, &[&str])] = &[
    ("deque forward_list list vector", 1, &["allocator"]),
    ("multiset set", 1, &["less", "allocator"]),
    ("map multimap", 2, &["less", "allocator"]),
    ("unordered_multiset unordered_set", 1, &["hash", "equal_to", "allocator"]),
    ("unordered_map unordered_multimap", 2, &["hash", "equal_to", "allocator"]),
    ("queue stack", 1, &["deque"]),
    ("priority_queue", 1, &["vector", "less"]),
    ("unique_ptr", 1, &["default_delete"]),
    ("basic_fstream basic_ifstream basic_iostream basic_istream basic_istringstream basic_ofstream \
      basic_ostream basic_ostringstream basic_string basic_string_view basic_stringstream",
     1, &["char_traits", "allocator"]),
];

/// Drops inline namespaces, and writes `3UL` and `(unsigned long)3` as `3`.
pub fn plain<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let is_number = |token: &str| token.starts_with(|first: char| first.is_ascii_digit());
    let mut kept: Vec<&str> = Vec::new();
    for &token in tokens {
        if (is_number(token) || token == "-")
            && let [before @ .., ")"] = &kept[..]
            && let Some(open) = before.iter().rposition(|it| !INTEGER_WORDS.contains(it))
            && matches!(before[..=open], [.., "<" | ",", "("])
        {
            kept.truncate(open);
        }
        kept.push(match is_number(token) {
            true => token.trim_end_matches(['u', 'U', 'l', 'L']),
            false => token,
        });
        if matches!(kept[..], [.., ":", name, ":", ":"] if INLINE_NAMESPACES.contains(&name)) {
            kept.truncate(kept.len() - 3);
        }
    }
    kept
}

/// Drops the template arguments that are the standard library's defaults.
pub fn without_defaults<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    // For each open bracket, its position and those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for &token in tokens {
        if nesting(token) > 0 {
            open.push(vec![kept.len()]);
        } else if let (",", Some(marks)) = (token, open.last_mut()) {
            marks.push(kept.len());
        } else if nesting(token) < 0
            && let Some(mut marks) = open.pop()
        {
            while ends_with_default(&kept, &marks) == Some(true) {
                kept.truncate(marks.pop().unwrap_or_default());
            }
        }
        kept.push(token);
    }
    kept
}

/// `marks` has the position of the token before each argument.
fn ends_with_default(tokens: &[&str], marks: &[usize]) -> Option<bool> {
    let [.., "std", ":", ":", template, "<"] = tokens[..=*marks.first()?] else {
        return None;
    };
    let (_, required, defaults) =
        (DEFAULTS.iter()).find(|(names, ..)| names.split(' ').any(|name| name == template))?;
    let default = *defaults.get(marks.len().checked_sub(required + 1)?)?;
    let ["std", ":", ":", name, "<", argument @ .., ">"] = &tokens[marks.last()? + 1..] else {
        return None;
    };
    let first = &tokens[marks[0] + 1..marks[1]];
    // A map's allocator is for pairs, and the standard allows it no other argument.
    Some(*name == default && (default == "allocator" || argument == first))
}
