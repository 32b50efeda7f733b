//! Fits a timer's name into a column, giving up what says least first.

use std::borrow::Cow;

use rankprof_profile::names::PATH_SEPARATOR;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const STEPS: [fn(&str) -> String; 4] = [
    |name| collapsed(name, '<', '>'),
    |name| collapsed(name, '(', ')'),
    without_location,
    without_outer_scopes,
];

/// Source locations are always made short, so that the names in one column look alike.
pub fn shorten(name: &str, width: usize) -> String {
    let mut frames: Vec<String> = name
        .split(PATH_SEPARATOR)
        .map(with_short_location)
        .collect();
    for step in STEPS {
        if frames.join(PATH_SEPARATOR).width() <= width {
            break;
        }
        frames = frames.iter().map(|frame| step(frame)).collect();
    }
    // Of a call path, the end says most.
    let mut path = frames.join(PATH_SEPARATOR);
    for first in 1..frames.len() {
        if path.width() > width {
            path = format!("…{PATH_SEPARATOR}{}", frames[first..].join(PATH_SEPARATOR));
        }
    }
    elide_middle(&path, width).into()
}

/// A timer's name without its file and line.
pub fn unlocated(name: &str) -> String {
    without_location(&with_short_location(name))
}

/// Rewrites `[{/path/file.c} {12,0}]` as `[file.c:12]`.
fn with_short_location(name: &str) -> String {
    let rewritten = name.rsplit_once(" [{").and_then(|(before, location)| {
        let (location, after) = location.split_once("}]")?;
        let (path, lines) = location.split_once("} {")?;
        let file = path.rsplit('/').next()?;
        let line = lines.split([',', '}']).next()?;
        Some(format!("{before} [{file}:{line}]{after}"))
    });
    rewritten.unwrap_or_else(|| name.to_owned())
}

/// Drops `[file.c:12]`, but no other tag, such as `[THROTTLED]`.
fn without_location(name: &str) -> String {
    let is_location = |tag: &&str| {
        let line = tag.strip_suffix(']').and_then(|tag| tag.rsplit_once(':'));
        line.is_some_and(|(_, line)| line.parse::<u32>().is_ok())
    };
    let parts: Vec<_> = name.split(" [").filter(|tag| !is_location(tag)).collect();
    parts.join(" [")
}

/// Replaces what the outermost brackets hold with `…`. Those of an operator's name are no pair.
fn collapsed(name: &str, open: char, close: char) -> String {
    let (mut short, mut depth, mut start) = (String::new(), 0_usize, 0);
    for (at, character) in name.char_indices() {
        let in_operator =
            || (name[..at].trim_end_matches(['<', '>', '=', '-'])).ends_with("operator");
        if character == open && (open == '(' || !in_operator()) {
            depth += 1;
            if depth == 1 {
                short.push_str(&name[start..=at]);
                start = at + 1;
            }
        } else if character == close && depth > 0 {
            depth -= 1;
            if depth == 0 && at > start {
                short.push('…');
                start = at;
            }
        }
    }
    short + &name[start..]
}

/// Keeps the class and the method of `type a::b::Class::method(…)`.
fn without_outer_scopes(name: &str) -> String {
    let head = &name[..name.rfind('(').unwrap_or(name.len())];
    match head.rmatch_indices("::").nth(1) {
        Some((at, _)) if !name.starts_with('[') => format!("…{}", &name[at + 2..]),
        _ => name.to_owned(),
    }
}

pub(super) fn elide_middle(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let fitting = |mut room: usize| {
        move |character: &char| {
            let left = room.checked_sub(character.width().unwrap_or(0));
            left.inspect(|&left| room = left).is_some()
        }
    };
    let room = width.saturating_sub(1);
    let head: String = text.chars().take_while(fitting(room - room / 2)).collect();
    let tail: Vec<char> = text.chars().rev().take_while(fitting(room / 2)).collect();
    format!("{head}…{}", String::from_iter(tail.iter().rev())).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cxx_name_loses_detail_step_by_step() {
        let name = "void cfd::mesh::Grid<std::vector<int>>::sweep(int, double) [{/s/g.cpp} {12,0}]";
        for (width, short) in [
            (
                72,
                "void cfd::mesh::Grid<std::vector<int>>::sweep(int, double) [g.cpp:12]",
            ),
            (60, "void cfd::mesh::Grid<…>::sweep(int, double) [g.cpp:12]"),
            (44, "void cfd::mesh::Grid<…>::sweep(…) [g.cpp:12]"),
            (36, "void cfd::mesh::Grid<…>::sweep(…)"),
            (20, "…Grid<…>::sweep(…)"),
            (9, "…Gri…p(…)"),
        ] {
            assert_eq!(shorten(name, width), short);
        }
    }

    #[test]
    fn operators_paths_and_wide_characters_survive() {
        assert_eq!(
            shorten("A<long>::operator<<(B<int>)", 24),
            "A<…>::operator<<(B<…>)"
        );
        assert_eq!(
            shorten("main => step => MPI_Send()", 23),
            "… => step => MPI_Send()"
        );
        assert_eq!(shorten("計算計算計算", 7), "計…算");
    }
}
