//! Demangles C++ within bounds, since it runs on whatever thread first calls a function.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A longer symbol, or one with templates in templates, gets a stack of its own.
const SHALLOW_SYMBOL_BYTES: usize = 96;
/// Enough for expression templates. Each level of a template takes about six.
const MAX_RECURSION: u32 = 512;
const STACK_BYTES: usize = 2 << 20;
/// A name can be exponentially longer than its symbol. Past this, the symbol is the better name.
const MAX_NAME_BYTES: usize = 16 << 10;

pub fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix, a C function `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") {
        None
    } else if symbol.len() > SHALLOW_SYMBOL_BYTES || symbol.matches('I').count() > 1 {
        stacker::grow(STACK_BYTES, || demangle_here(symbol))
    } else {
        demangle_here(symbol)
    }
}

fn demangle_here(symbol: &str) -> Option<String> {
    let options = ParseOptions::default().recursion_limit(MAX_RECURSION);
    // Where the parser gives up, as it does on some of gcc's `enable_if`, the name is still good.
    let (parsed, _unread) = Symbol::with_tail_and_options(symbol.as_bytes(), &options).ok()?;
    let mut name = Bounded(String::new());
    let options = DemangleOptions::new().recursion_limit(MAX_RECURSION);
    parsed.structured_demangle(&mut name, &options).ok()?;
    Some(name.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_that_cannot_be_read_leaves_the_name() {
        let symbol = "_ZSt9__fill_a1IPbbEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_";
        assert_eq!(demangle(symbol).unwrap(), "std::__fill_a1<bool*, bool>");
    }

    #[test]
    fn deep_templates_need_little_stack() {
        for (depth, levels) in [(10, Some(10)), (50, Some(50)), (5000, None)] {
            let symbol = format!("_Z1f{}i{}", "1AI".repeat(depth), "E".repeat(depth));
            let thread = std::thread::Builder::new().stack_size(32 << 10);
            let name = thread
                .spawn(move || demangle(&symbol))
                .unwrap()
                .join()
                .unwrap();
            assert_eq!(name.map(|name| name.matches("A<").count()), levels);
        }
    }

    #[test]
    fn a_name_that_doubles_with_each_parameter_is_given_up() {
        let pairs = |count| {
            ('0'..='9')
                .chain('A'..='Z')
                .take(count)
                .map(|last| format!("S_IS{last}_S{last}_E"))
        };
        let symbol = |count| format!("_Z1f1PIiiE{}", pairs(count).collect::<String>());
        assert_eq!(
            demangle(&symbol(1)).unwrap(),
            "f(P<int, int>, P<P<int, int>, P<int, int> >)"
        );
        assert_eq!(demangle(&symbol(36)), None);
    }
}
