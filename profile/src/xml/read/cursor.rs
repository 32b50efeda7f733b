//! Walks XML element by element, and knows the line for an error.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use super::pieces::newlines;
use crate::error::Fault;

pub(super) const ROOT: &str = "profile_xml";
/// TAU leaves a NUL or a stray byte between roots. A longer run is a hole in the file.
const MOST_STRAY_CHARACTERS: usize = 8;

pub(super) struct Tag<'a>(BytesStart<'a>);

impl Tag<'_> {
    pub(super) fn name(&self) -> &str {
        self.0.name().into_inner()
    }
}

/// A place in the file. Its line is counted only for an error.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    first_line: usize,
    before: &'a [u8],
}

impl Place<'_> {
    pub(super) fn line(self) -> usize {
        self.first_line + newlines(self.before)
    }
}

pub(super) struct Cursor<'a> {
    reader: quick_xml::Reader<&'a [u8]>,
    text: &'a str,
    first_line: usize,
    depth: usize,
    has_ended: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str, first_line: usize, starts_in_root: bool) -> Self {
        let mut reader = quick_xml::Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_unmatched_ends = true;
        Self {
            reader,
            text,
            first_line,
            depth: starts_in_root.into(),
            has_ended: false,
        }
    }

    pub(super) fn place(&self) -> Place<'a> {
        let read = (self.reader.buffer_position() as usize).min(self.text.len());
        Place {
            first_line: self.first_line,
            before: &self.text.as_bytes()[..read],
        }
    }

    pub(super) fn is_in_root(&self) -> bool {
        self.depth > 0
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// An error at the current line.
    pub(super) fn fault(&self, cause: impl Display) -> Fault {
        fault_at(self.place().line(), cause)
    }

    /// Enters the next child of the current element. `None` at the element's end, or at the end of
    /// the text, which may come between the children of a root.
    pub(super) fn child(&mut self) -> Result<Option<Tag<'a>>, Fault> {
        self.reader.config_mut().trim_text_start = true;
        loop {
            let allowed = usize::from(!self.is_in_root()) * MOST_STRAY_CHARACTERS;
            let is_stray = match self.event()? {
                Event::Start(tag) => return Ok(Some(Tag(tag))),
                Event::End(_) | Event::Eof => return Ok(None),
                Event::Text(text) => text.trim_ascii().chars().nth(allowed).is_some(),
                _ => false,
            };
            if is_stray {
                return Err(self.fault("text stands where an element should; the file is damaged"));
            }
        }
    }

    /// Leaves the current element and gives its text. Elements inside it are kept as markup.
    pub(super) fn text(&mut self) -> Result<Cow<'a, str>, Fault> {
        self.reader.config_mut().trim_text_start = false;
        let (mut text, mut nested) = (Cow::Borrowed(""), 0_usize);
        loop {
            match self.event()? {
                Event::Text(part) => text += part.xml10_content(),
                Event::CData(part) => text += part.xml10_content(),
                Event::GeneralRef(name) => {
                    match (name.resolve_char_ref(), resolve_predefined_entity(&name)) {
                        (Ok(Some(character)), _) => text.to_mut().push(character),
                        (_, Some(entity)) => text += entity,
                        _ => return Err(self.fault(format!("&{:.24}; is no entity", &*name))),
                    }
                }
                Event::Start(tag) => {
                    nested += 1;
                    text.to_mut().extend(["<", &tag, ">"]);
                }
                Event::End(tag) if nested > 0 => {
                    nested -= 1;
                    text.to_mut().extend(["</", &tag, ">"]);
                }
                Event::End(_) | Event::Eof => return Ok(text),
                _ => {}
            }
        }
    }

    /// Leaves the current element, whatever it holds.
    pub(super) fn skip(&mut self) -> Result<(), Fault> {
        let depth = self.depth;
        while self.depth >= depth && !self.has_ended {
            self.event()?;
        }
        Ok(())
    }

    /// The value of an attribute that must be there.
    pub(super) fn attribute<T: FromStr>(&self, tag: &Tag, name: &str) -> Result<T, Fault> {
        let element = tag.name();
        let attribute = (tag.0.try_get_attribute(name))
            .map_err(|cause| self.fault(format!("in <{element}>, {cause}")))?
            .ok_or_else(|| self.fault(format!("<{element}> lacks the attribute {name}")))?;
        let value = attribute.value.trim();
        let invalid = |_| {
            self.fault(format!(
                "{name}={} is not valid in <{element}>",
                quoted(value)
            ))
        };
        value.parse().map_err(invalid)
    }

    #[inline(always)]
    fn event(&mut self) -> Result<Event<'a>, Fault> {
        let event = match self.reader.read_event() {
            Ok(event) => event,
            Err(cause) => {
                let cause = cause.to_string();
                return Err(self.fault(format!("the file is damaged or cut short: {cause:.200}")));
            }
        };
        match (&event, self.depth) {
            (Event::Start(_), _) => self.depth += 1,
            // The parser has not seen the start of a root that began before the text.
            (Event::End(tag), depth @ ..=1) if depth == 0 || tag.name().into_inner() != ROOT => {
                return Err(self.fault("the file is damaged: an element ends that never began"));
            }
            (Event::End(_), _) => self.depth -= 1,
            (Event::Eof, 2..) => return Err(self.fault(CUT_SHORT)),
            (Event::Eof, _) => self.has_ended = true,
            _ => {}
        }
        Ok(event)
    }
}

pub(super) const CUT_SHORT: &str = "the file is damaged or cut short: an element does not end";

pub(super) fn fault_at(line: usize, cause: impl Display) -> Fault {
    format!("line {line}: {cause}").into()
}

/// The start of a word, since one in a damaged file may have any length.
pub(super) fn quoted(word: &str) -> String {
    format!("{:?}", &word[..word.floor_char_boundary(24)])
}
