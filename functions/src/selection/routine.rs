//! Matches one entry of an include or exclude list with one function.

use std::sync::atomic::AtomicBool;

use super::glob;
use super::signature::{self, Signature};
use crate::mangling::Language;

/// Types that a symbol writes as a code, so that their names occur in none.
const ABBREVIATED_TYPES: &str = "__int128 _Complex bool char char16_t char32_t char8_t class \
    complex const decltype double enum false float int long nullptr short signed std::allocator \
    std::iostream std::istream std::nullptr_t std::ostream std::string struct true union unsigned \
    void volatile wchar_t";

/// A function, prepared for matching.
pub struct Subject {
    pub signature: Signature,
    short: Option<Signature>,
    plain_name: String,
    language: Language,
    linkage_name: String,
}

impl Subject {
    pub fn new(name: &str, language: Language, linkage_name: &str) -> Self {
        let signature = Signature::new(name);
        Self {
            plain_name: signature.plain_name(),
            signature,
            short: name.contains("std::").then(|| Signature::short(name)),
            language,
            linkage_name: linkage_name.to_owned(),
        }
    }
}

/// What is known of a function's surroundings. It is asked only when a name does not decide.
pub trait Context {
    /// The file that defines the function.
    fn file(&self) -> Option<String>;
    /// Whether a class or an enumeration of the program has this name.
    fn has_type(&self, name: &str) -> bool;
    /// Whether the function is Fortran's, which `bind(c)` hides from its symbol.
    fn is_fortran(&self) -> bool;
}

#[derive(Debug)]
pub struct Routine {
    /// As written.
    pub text: String,
    /// Whether a function that ran has matched.
    pub has_run: AtomicBool,
    signature: Signature,
    short: Signature,
    plain_name: String,
    lower_case_name: String,
    /// The file of an entry that was copied from a profile.
    file: Option<String>,
}

impl Routine {
    pub fn new(text: &str) -> Self {
        let (name, file) = signature::split_location(text);
        let name = name.trim_end_matches("[THROTTLED]");
        let signature = Signature::new(name);
        Self {
            text: text.to_owned(),
            has_run: AtomicBool::new(false),
            plain_name: signature.plain_name(),
            lower_case_name: signature.name.to_lowercase(),
            signature,
            short: Signature::short(name),
            file: file.map(|file| file.rsplit('/').next().unwrap_or(file).to_owned()),
        }
    }

    /// Whether it picks functions by their return type alone, which no symbol records.
    pub fn needs_return_type(&self) -> bool {
        self.signature.has_return_type && self.has_any_name() && !self.has_parameter_types()
    }

    fn has_any_name(&self) -> bool {
        self.signature.name.chars().all(|letter| letter == '#')
    }

    fn has_parameter_types(&self) -> bool {
        (self.signature.parameters.as_ref()).is_some_and(|list| !list.starts_with("(#)"))
    }

    /// Lower-case text that the symbol of any matching function has, which saves demangling it.
    pub fn hint(&self) -> String {
        let name = self.plain_name.split("operator").next().unwrap_or_default();
        let mut words = name.rsplit(|letter: char| !letter.is_alphanumeric());
        let word = words.find(|word| !word.is_empty());
        word.unwrap_or_default().to_ascii_lowercase()
    }

    pub fn matches(&self, subject: &Subject, context: &dyn Context) -> bool {
        let region = &self.signature.region;
        let is_named = match subject.language {
            _ if self.text == subject.linkage_name => true,
            Language::C => {
                self.matches_c(subject) || (self.matches_fortran(subject) && context.is_fortran())
            }
            Language::Mangled => self.matches_mangled(subject, context),
            Language::Fortran => self.matches_fortran(subject),
        };
        is_named
            && (region.is_none() || *region == subject.signature.region)
            && self.file.as_ref().is_none_or(|file| {
                (context.file()).is_none_or(|path| path.rsplit('/').next() == Some(file))
            })
    }

    /// A C symbol has no types, so the name decides.
    fn matches_c(&self, subject: &Subject) -> bool {
        let (pattern, name) = (&self.signature.name, &subject.signature.name);
        let pattern = pattern.split('(').next().unwrap_or_default();
        matches(pattern, name) && !(self.has_any_name() && self.has_parameter_types())
    }

    fn matches_fortran(&self, subject: &Subject) -> bool {
        if self.signature.has_return_type
            || (self.signature.parameters.as_ref()).is_some_and(|list| list != "()")
        {
            return false;
        }
        let name = subject.signature.name.to_lowercase();
        let scopes = name.match_indices("::").map(|(at, _)| &name[at + 2..]);
        // Only full debug information says what procedure contains another.
        let has_unknown_host = subject.linkage_name == name;
        let is_external = subject.linkage_name.strip_suffix('_') == Some(&name);
        (scopes.chain([&*name])).any(|name| matches(&self.lower_case_name, name))
            || (is_external && matches(&self.signature.name, &subject.linkage_name))
            || (has_unknown_host && self.lower_case_name.rsplit("::").next() == Some(&name))
    }

    /// Whether it has the name of this C++ function, and other parameters.
    pub fn is_overload_of(&self, subject: &Subject, context: &dyn Context) -> bool {
        subject.language == Language::Mangled
            && self.signature.parameters.is_some()
            && !self.has_any_name()
            && matches(&self.plain_name, &subject.plain_name)
            && !self.matches_mangled(subject, context)
    }

    /// In full too, since a wildcard or a template parameter may stand for a default argument.
    fn matches_mangled(&self, subject: &Subject, context: &dyn Context) -> bool {
        let has_plain_name = matches(&self.plain_name, &subject.plain_name);
        let agree = |pattern, found| Self::agree(pattern, found, has_plain_name, context);
        agree(&self.signature, &subject.signature)
            || (subject.short.as_ref()).is_some_and(|short| agree(&self.short, short))
    }

    fn agree(
        pattern: &Signature,
        found: &Signature,
        has_plain_name: bool,
        context: &dyn Context,
    ) -> bool {
        let found_parameters = found.parameters.as_deref().unwrap_or("()");
        let has_name = |name: &str| {
            matches(name, &found.name) || (has_plain_name && !pattern.name.contains('<'))
        };
        let Some(parameters) = &pattern.parameters else {
            return has_name(&pattern.name)
                || (pattern.name.contains('#')
                    && matches(&pattern.name, &[&found.name, found_parameters].concat()));
        };
        if has_name(&pattern.name) && matches(parameters, found_parameters) {
            return true;
        }
        if !has_plain_name
            || !(parameters.contains('#')
                || signature::arity(parameters) == signature::arity(found_parameters))
        {
            return false;
        }
        // The source has typedefs and template parameters where the symbol has what they stand for.
        let is_alias = |name: &&String| {
            let last = name.rsplit("::").next().unwrap_or_default();
            !last.starts_with(|first: char| first.is_ascii_digit())
                && !name.contains(['#', '?'])
                && !ABBREVIATED_TYPES.split(' ').any(|known| known == *name)
                && !context.has_type(last)
        };
        let aliases: Vec<&String> = pattern.types.iter().filter(is_alias).collect();
        let loosen = |text: &str| {
            let is_in_name = |letter| signature::is_in_word(letter) || letter == ':';
            let loosened = text
                .split_inclusive(|letter| !is_in_name(letter))
                .map(|piece| {
                    let name = piece.trim_end_matches(|letter| !is_in_name(letter));
                    let bare = name.strip_prefix("const");
                    let alias = aliases
                        .iter()
                        .find(|alias| **alias == name || Some(alias.as_str()) == bare);
                    alias.map_or(piece.to_owned(), |alias| piece.replace(*alias, "#"))
                });
            loosened.collect::<String>()
        };
        has_name(&loosen(&pattern.name)) && matches(&loosen(parameters), found_parameters)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    glob::matches(pattern, '#', text)
}
