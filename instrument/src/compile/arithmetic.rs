//! Whether the rounding of gcc's code for x86-64 depends on what it inlines.

use super::request::{Request, Source};

#[rustfmt::skip]
const WITHOUT_FMA: &[&str] = &[
    "x86-64", "x86-64-v2", "k8", "nocona", "core2", "corei7", "nehalem", "westmere",
    "sandybridge", "ivybridge",
];

const REORDERING: &[&str] = &[
    "-Ofast",
    "-fassociative-math",
    "-ffast-math",
    "-freciprocal-math",
    "-funsafe-math-optimizations",
];

/// The pragmas and attributes with which C and C++ choose their own flags.
const CHOOSERS: &[&str] = &["optimize", "target", "target_clones"];

/// Whether gcc may fuse or reorder operations, or keep more bits than a type has.
pub fn is_loose(request: &Request) -> bool {
    let has_fma = (request.last_value("-march=")).is_some_and(|cpu| !WITHOUT_FMA.contains(&cpu))
        || request.has_flag_starting("-mfma")
        || request.has_flag_starting("-mavx512");
    let may_fuse = (request.last_value("-ffp-contract=")).is_none_or(|mode| mode == "fast");
    let uses_x87 = (request.last_value("-mfpmath=")).is_some_and(|unit| unit != "sse")
        || request.has_flag("-mno-sse")
        || request.has_flag("-mno-sse2");
    let of_c = request.sources.iter().filter(|source| !source.is_fortran);
    has_fma && may_fuse
        || uses_x87
        || REORDERING.iter().any(|flag| request.has_flag(flag))
        || (of_c.filter_map(Source::text)).any(|text| chooses_flags(&text))
}

fn chooses_flags(text: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut found = CHOOSERS.iter().flat_map(|word| text.match_indices(word));
    found.any(|(at, word)| {
        let before = text[..at].trim_end_matches('_');
        let after = text[at + word.len()..].trim_start_matches('_').trim_start();
        let is_marked = |marks: &[&str]| marks.iter().any(|it| before.trim_end().ends_with(it));
        // The argument is a string, unless a macro stands for it.
        let is_attribute = after.strip_prefix('(').is_some_and(|argument| {
            argument.trim_start().starts_with('"') || is_marked(&["((", "gnu::"])
        });
        !before.ends_with(is_in_name) && (is_attribute || is_marked(&["GCC"]))
    })
}

#[cfg(test)]
mod tests {
    use super::chooses_flags;

    #[test]
    fn pragmas_and_attributes_are_told_from_other_uses_of_their_words() {
        for text in [
            "# pragma GCC  target \"fma\"",
            "_Pragma(\"GCC optimize(\\\"Ofast\\\")\")",
            "__attribute__((hot, __target__ (\n\"fma\")))",
            "__attribute__((target_clones(CLONES)))",
            "[[gnu::optimize(LEVEL)]]",
        ] {
            assert!(chooses_flags(text), "{text}");
        }
        for text in [
            "#pragma omp target map(a)",
            "Ray(int at) : target(at) { puts(\"no target\"); }",
            "set_target(\"wall\"); optimize(mesh);",
        ] {
            assert!(!chooses_flags(text), "{text}");
        }
    }
}
