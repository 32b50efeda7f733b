//! Reads the `<metadata>` element in a text profile's heading.

use std::borrow::Cow;

use memchr::memchr;
use quick_xml::escape::unescape;

use crate::error::Fault;
use crate::limits::METADATA_ENTRIES;
use crate::text::{FORMAT_KEY, METRIC_KEY};

type Entry = (String, String);

/// The entries in `markup`. Those after the file's own are left out if they equal `last`.
pub(super) fn read_new(markup: &str, last: &mut String) -> Result<Vec<Entry>, Fault> {
    if markup.is_empty() {
        return Ok(Vec::new());
    }
    let mut markup = Markup(markup);
    markup.expect("<metadata>")?;
    let (mut entries, mut is_in_own) = (Vec::new(), true);
    while !markup.take("</metadata>") {
        let rest = markup.0;
        let entry = markup.attribute()?;
        if is_in_own && ![METRIC_KEY, FORMAT_KEY].contains(&entry.0.as_str()) {
            if rest == last && !rest.contains(METRIC_KEY) && !rest.contains(FORMAT_KEY) {
                break;
            }
            rest.clone_into(last);
            is_in_own = false;
        }
        entries.push(entry);
        METADATA_ENTRIES.check(entries.len())?;
    }
    Ok(entries)
}

/// What is left of the line. Metadata is most of a usual file, and its few plain elements are
/// taken several times as fast this way as by an XML parser.
struct Markup<'a>(&'a str);

impl<'a> Markup<'a> {
    fn take(&mut self, tag: &str) -> bool {
        let rest = self.0.trim_ascii_start().strip_prefix(tag);
        rest.map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, tag: &str) -> Result<(), Fault> {
        self.take(tag).then_some(()).ok_or_else(|| self.lacks(tag))
    }

    fn lacks(&self, awaited: &str) -> Fault {
        let found = super::row::quoted(self.0);
        format!("the metadata is damaged: {found} stands where {awaited} should").into()
    }

    /// Gives what comes before the delimiter, and moves past both.
    fn until(&mut self, delimiter: &str) -> Result<&'a str, Fault> {
        let (before, after) =
            (self.0.split_once(delimiter)).ok_or_else(|| self.lacks(delimiter))?;
        self.0 = after;
        Ok(before)
    }

    fn attribute(&mut self) -> Result<Entry, Fault> {
        self.expect("<attribute>")?;
        let (mut name, mut value, mut context) = <(String, String, String)>::default();
        while !self.take("</attribute>") {
            if self.take("<name>") {
                name = self.content("</name>")?;
            } else if self.take("<value>") {
                value = self.content("</value>")?;
            } else {
                self.expect("<")?;
                let element = self.until(">")?;
                if !element.ends_with('/') {
                    let content = self.content(&format!("</{element}>"))?;
                    context = if element == "timer_context" {
                        content
                    } else {
                        context
                    };
                }
            }
        }
        if !context.is_empty() {
            name = format!("{name} : {context}");
        }
        Ok((name, value))
    }

    /// The text up to the `end` tag. Elements inside it are kept as markup.
    fn content(&mut self, end: &str) -> Result<String, Fault> {
        let (mut text, mut depth) = (String::new(), 0_usize);
        loop {
            let tag = memchr(b'<', self.0.as_bytes()).ok_or_else(|| self.lacks(end))?;
            let (plain, rest) = self.0.split_at(tag);
            // A stray & is no reason to refuse the numbers.
            text.push_str(&unescape(plain).unwrap_or(Cow::Borrowed(plain)));
            self.0 = rest;
            if depth == 0 && self.take(end) {
                return Ok(text);
            } else if self.take("<![CDATA[") {
                text.push_str(self.until("]]>")?);
            } else if rest.starts_with("</") {
                depth = depth.checked_sub(1).ok_or_else(|| self.lacks(end))?;
                text.extend([self.until(">")?, ">"]);
            } else {
                let tag = self.until(">")?;
                depth += usize::from(!tag.ends_with('/'));
                text.extend([tag, ">"]);
            }
        }
    }
}
