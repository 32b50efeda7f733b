//! Wildcards.

/// Whether all of `text` matches. `any` stands for any run of characters, and `?` for one.
///
/// Only the latest wildcard is ever retried, so the time is at worst the product of the lengths.
pub fn matches(pattern: &str, any: char, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some(any) {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => continue,
            _ => {}
        }
        let Some((after_wildcard, rest)) = &mut retry else {
            return false;
        };
        if rest.next().is_none() {
            return false;
        }
        (pattern, text) = (after_wildcard.clone(), rest.clone());
    }
}

/// Whether a file pattern matches a path's base name or, if it has directories, the path's end.
pub fn matches_file(pattern: &str, path: &str) -> bool {
    let mut ends = (path.rmatch_indices('/').map(|(at, _)| &path[at + 1..])).chain([path]);
    if !pattern.contains('/') {
        return ends.next().is_some_and(|name| matches(pattern, '*', name));
    }
    let pattern = pattern.trim_start_matches("./").trim_start_matches("../");
    ends.any(|end| matches(pattern, '*', end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_text_must_match() {
        for (pattern, text, expected) in [
            ("a#c", "abcbc", true),
            ("a#c", "abcb", false),
            ("#", "", true),
            ("a?", "aé", true),
            ("a?", "a", false),
            ("a*", "ab", false),
            ("b", "ab", false),
        ] {
            assert_eq!(matches(pattern, '#', text), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn many_wildcards_end() {
        assert!(!matches(&("#a".repeat(200) + "b"), '#', &"a".repeat(2000)));
    }

    #[test]
    fn file_patterns_match_whole_components() {
        for (pattern, expected) in [
            ("s*.c", true),
            ("s*r.c", true),
            ("src*", false),
            ("src/*.c", true),
            ("../src/solver.c", true),
            ("rc/solver.c", false),
            ("*/src/*", true),
            ("/home/*.c", true),
            ("/src/*.c", false),
        ] {
            assert_eq!(
                matches_file(pattern, "/home/src/solver.c"),
                expected,
                "{pattern}"
            );
        }
    }
}
