//! Command lines as compilers read them: quotes, and response files.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Result, ensure};

/// More response files than this in one argument means that they include each other.
const MAX_RESPONSE_FILES: usize = 2000;

/// Splits by the rules of response files, which are not quite a shell's: a backslash escapes
/// anywhere, nothing is a comment, and an open quote ends with the text.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'\'' | b'"' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.extend(word);
    words.into_iter().map(OsString::from_vec).collect()
}

/// What follows a prefix.
pub fn after<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    Some(OsStr::from_bytes(
        word.as_bytes().strip_prefix(prefix.as_bytes())?,
    ))
}

/// The words that an argument stands for. A file that cannot be read is the compiler's to report.
pub fn expand(argument: &OsStr) -> Result<Vec<OsString>> {
    let (mut words, mut pending, mut files) = (Vec::new(), vec![argument.to_owned()], 0);
    while let Some(word) = pending.pop() {
        match after(&word, "@").and_then(|file| fs::read(file).ok()) {
            Some(text) => {
                files += 1;
                ensure!(files < MAX_RESPONSE_FILES, "{argument:?} includes itself");
                pending.extend(split(&text).into_iter().rev());
            }
            None => words.push(word),
        }
    }
    Ok(words)
}

/// The compiler's arguments.
#[derive(Default)]
pub struct Arguments(Vec<Argument>);

struct Argument {
    /// `None` once its words have changed.
    typed: Option<OsString>,
    words: Vec<OsString>,
}

impl Arguments {
    pub fn extend(&mut self, arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
        for typed in arguments {
            let words = expand(&typed)?;
            // A pipe, as in `@<(...)`, cannot be read a second time.
            let is_pipe = after(&typed, "@")
                .is_some_and(|file| fs::metadata(file).is_ok_and(|found| !found.is_file()));
            let typed = Some(typed).filter(|_| !is_pipe);
            self.0.push(Argument { typed, words });
        }
        Ok(())
    }

    pub fn words(&self) -> impl Iterator<Item = &OsStr> {
        (self.0.iter()).flat_map(|argument| argument.words.iter().map(OsString::as_os_str))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&OsStr) -> bool) {
        for argument in &mut self.0 {
            let before = argument.words.len();
            argument.words.retain(|word| keep(word));
            argument.typed.take_if(|_| argument.words.len() != before);
        }
    }

    /// What to pass on. A response file stays one unless it had to change, as it may be huge.
    pub fn to_pass(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().flat_map(|argument| match &argument.typed {
            Some(typed) => std::slice::from_ref(typed),
            None => &argument.words,
        })
    }
}
