//! Brings the ways in which demanglers, PDT and people spell a signature to one form.

use super::standard;
use crate::mangling::{ENTRY_BODY, REGION};

/// Spellings that carry no meaning for us, or have a shorter equal. Spaces are already squeezed.
const RESPELLINGS: &[(&str, &str)] = &[
    ("(anonymous namespace)::", " "),
    ("<unnamed>::", " "),
    ("[abi:cxx11]", ""),
    (
        "std::basic_string<char,std::char_traits<char>,std::allocator<char>>",
        "std::string",
    ),
    (
        "std::basic_ostream<char,std::char_traits<char>>",
        "std::ostream",
    ),
    (
        "std::basic_istream<char,std::char_traits<char>>",
        "std::istream",
    ),
    ("std::basic_string<char>", "std::string"),
    ("std::basic_ostream<char>", "std::ostream"),
    ("std::basic_istream<char>", "std::istream"),
    ("(void)", "()"),
];

const IGNORED_WORDS: &[&str] = &[
    "__restrict",
    "__restrict__",
    "class",
    "enum",
    "restrict",
    "struct",
    "typename",
    "union",
];

/// A function's name, or a pattern for it, in parts that have no spaces.
#[derive(Debug, Default)]
pub struct Signature {
    pub has_return_type: bool,
    /// With its scopes and template arguments.
    pub name: String,
    /// From the opening parenthesis on, with qualifiers such as `const`.
    pub parameters: Option<String>,
    /// The number of an OpenMP region, or the label of the body of Fortran entries.
    pub region: Option<String>,
    /// The names of types in template arguments and parameters, with their scopes.
    pub types: Vec<String>,
}

/// Divides a timer's name into the function and, if it has one, the file.
pub fn split_location(timer: &str) -> (&str, Option<&str>) {
    match timer.split_once("[{") {
        Some((name, location)) => (name.trim_end(), location.split_once('}').map(|it| it.0)),
        None => (timer, None),
    }
}

impl Signature {
    pub fn new(text: &str) -> Self {
        Self::parse(text, false)
    }

    /// Without the standard library's default template arguments.
    pub fn short(text: &str) -> Self {
        Self::parse(text, true)
    }

    fn parse(text: &str, drops_defaults: bool) -> Self {
        let text = text.split_once(" [clone ").map_or(text, |it| it.0);
        let (text, region) = match text.split_once(REGION.trim_start()) {
            Some((text, region)) => (text, Some(region.trim_matches([' ', ')']).to_owned())),
            None => (text, None),
        };
        let (text, region) = match text.trim_end().strip_suffix(ENTRY_BODY) {
            Some(procedure) => (procedure, region.or(Some(ENTRY_BODY.to_owned()))),
            None => (text, region),
        };
        let mut plain = standard::plain(&tokens(text));
        if drops_defaults {
            plain = standard::without_defaults(&plain);
        }
        let mut text = squeeze(&plain);
        for (spelling, usual) in RESPELLINGS {
            text = text.replace(spelling, usual);
        }
        let mut all = tokens(&text);
        // PDT marks C linkage with a last `C`.
        if matches!(all[..], [.., before, "C"] if before.ends_with([')', '#'])) {
            all.pop();
        }
        let (head, parameters) = all.split_at(parameters_start(&all).unwrap_or(all.len()));
        let (return_type, name) = head.split_at(name_start(head));
        let arguments = name.iter().skip_while(|&&token| token != "<");
        Self {
            has_return_type: !return_type.is_empty(),
            types: [arguments.copied().collect(), parameters.to_vec()]
                .iter()
                .flat_map(|tokens| type_names(tokens))
                .collect(),
            name: respell_types(name).concat(),
            parameters: (!parameters.is_empty()).then(|| respell_parameters(parameters)),
            region,
        }
    }

    /// The name with no template arguments at all.
    pub fn plain_name(&self) -> String {
        let (name, operator) =
            (self.name).split_at(self.name.find("operator").unwrap_or(self.name.len()));
        let tokens = tokens(name);
        let outside = depths(&tokens).filter(|&(at, depth)| depth == 0 && nesting(tokens[at]) == 0);
        outside
            .map(|(at, _)| tokens[at])
            .chain([operator])
            .collect()
    }
}

/// The number of parameters in a list.
pub fn arity(parameters: &str) -> usize {
    let tokens = tokens(parameters);
    let commas = depths(&tokens).filter(|&(at, depth)| depth == 1 && tokens[at] == ",");
    commas.count() + usize::from(!parameters.starts_with("()"))
}

pub fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_$#?".contains(letter)
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_in_word)
}

/// Words, which may have wildcards, and single marks.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let word = rest
            .find(|letter| !is_in_word(letter))
            .unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn squeeze(tokens: &[&str]) -> String {
    let mut text = String::new();
    for token in tokens {
        // After `>` too, since respelling may turn what ends there into a word.
        if is_word(token) && text.ends_with(|last| is_in_word(last) || last == '>') {
            text.push(' ');
        }
        text.push_str(token);
    }
    text
}

pub fn nesting(token: &str) -> i32 {
    match token {
        "(" | "<" | "[" | "{" => 1,
        ")" | ">" | "]" | "}" => -1,
        _ => 0,
    }
}

/// Each token's position, and the number of brackets that are open before it.
fn depths(tokens: &[&str]) -> impl Iterator<Item = (usize, i32)> {
    let before =
        |depth: &mut i32, token: &&str| Some(std::mem::replace(depth, *depth + nesting(token)));
    tokens.iter().scan(0, before).enumerate()
}

fn parameters_start(tokens: &[&str]) -> Option<usize> {
    let close = tokens.iter().rposition(|&token| token == ")")?;
    let is_qualifier = |token: &&str| is_word(token) || *token == "&";
    tokens[close + 1..].iter().all(is_qualifier).then_some(())?;
    let mut depth = 0;
    let open = tokens[..=close].iter().rposition(|&token| {
        depth += i32::from(token == ")") - i32::from(token == "(");
        depth == 0
    })?;
    (!tokens[..close].ends_with(&["operator", "("])).then_some(open)
}

/// Where the return type ends.
fn name_start(head: &[&str]) -> usize {
    let mut start = 0;
    for (at, depth) in depths(head).skip(1) {
        let (before, token) = (head[at - 1], head[at]);
        if before == "operator" {
            break;
        }
        // `>#` goes on with the name, and so does the `const` of a method that holds a lambda.
        let follows_type = is_word(before)
            || ["*", "&"].contains(&before)
            || ([">", ")"].contains(&before) && !token.starts_with('#') && token != "const");
        if depth == 0 && is_word(token) && follows_type {
            start = at;
        }
    }
    start
}

fn type_names(tokens: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (at, token) in tokens
        .iter()
        .enumerate()
        .filter(|(_, token)| is_word(token))
    {
        match (&tokens[..at], names.last_mut()) {
            ([.., scope, ":", ":"], Some(name)) if is_word(scope) => name.extend(["::", token]),
            ([.., ":", ":"], _) => {}
            _ => names.push((*token).to_owned()),
        }
    }
    names
}

/// Writes `const` before its type, and each integer type in its shortest way.
fn respell_types<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut respelled: Vec<&str> = Vec::new();
    let mut type_starts = vec![0];
    for (at, &token) in tokens.iter().enumerate() {
        let (last, next) = (
            respelled.last().copied().unwrap_or_default(),
            tokens.get(at + 1),
        );
        match (last, token) {
            (_, word) if IGNORED_WORDS.contains(&word) && tokens.len() > 1 => {}
            ("long" | "short" | "unsigned", "int") => {}
            (_, "signed") if next != Some(&"char") => {}
            ("long" | "short", "unsigned") => {
                let size = respelled
                    .iter()
                    .rev()
                    .take_while(|&&word| word == last)
                    .count();
                respelled.insert(respelled.len() - size, token);
            }
            (_, "const") if is_word(last) || last == ">" => {
                respelled.insert(type_starts.last().copied().unwrap_or(0), token);
            }
            _ => respelled.push(token),
        }
        if nesting(token) < 0 || token == "," {
            type_starts.pop();
        }
        if nesting(token) > 0 || token == "," {
            type_starts.push(respelled.len());
        }
    }
    respelled
}

/// Also drops what is no part of a function's type: a parameter's own `const` and array bound.
fn respell_parameters(tokens: &[&str]) -> String {
    let tokens = respell_types(tokens);
    let (mut text, mut start) = (String::new(), 0);
    for (at, depth) in depths(&tokens) {
        if (depth, tokens[at]) == (0, "(") || (depth == 1 && [",", ")"].contains(&tokens[at])) {
            text += &match &tokens[start..at] {
                [kind @ .., "[", "]"] | [kind @ .., "[", _, "]"] if !kind.contains(&"(") => {
                    kind.concat() + "*"
                }
                [pointer @ .., "const"] => pointer.concat(),
                ["const", value @ ..] if is_by_value(value) => value.concat(),
                other => other.concat(),
            };
            text += tokens[at];
            start = at + 1;
        }
    }
    text + &tokens[start..].concat()
}

fn is_by_value(kind: &[&str]) -> bool {
    (kind.last()).is_some_and(|&last| last == ">" || (is_word(last) && !last.ends_with('#')))
}
