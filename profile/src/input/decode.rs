//! Turns bytes into text without making two names one.

use std::borrow::Cow;

/// UTF-8, with each byte that is none taken as Latin-1. U+FFFD in their place would give two
/// different timers one name.
pub(crate) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text.into()
}

/// A trimmed name with one space for each run of them, as ParaProf shows it.
pub(crate) fn single_spaced(name: &str) -> Cow<'_, str> {
    if !name.contains("  ") {
        return name.into();
    }
    let words = name.split(' ').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_no_utf8_are_latin1() {
        let bytes = ["é𝛑€".as_bytes(), b"caf\xe9 \xe8\xf0\x9d"].concat();
        assert_eq!(text_of(&bytes), "é𝛑€café èð\u{9d}");
    }
}
