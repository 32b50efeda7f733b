//! Walks XML element by element, and keeps the line number for errors.

use std::fmt::Display;
use std::io::{BufReader, Read};
use std::str::FromStr;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::error::Fault;

/// TAU leaves a NUL or a stray byte between roots. A longer run is a hole in the file.
const MOST_STRAY_CHARACTERS: usize = 8;

pub(super) struct Tag(BytesStart<'static>);

impl Tag {
    pub(super) fn name(&self) -> &str {
        self.0.name().into_inner()
    }
}

pub(super) struct Cursor {
    reader: quick_xml::Reader<BufReader<Box<dyn Read + Send>>>,
    buffer: Vec<u8>,
    line: usize,
    depth: usize,
}

impl Cursor {
    pub(super) fn new(text: Box<dyn Read + Send>) -> Self {
        let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 18, text));
        reader.config_mut().expand_empty_elements = true;
        Self {
            reader,
            buffer: Vec::new(),
            line: 1,
            depth: 0,
        }
    }

    pub(super) fn line(&self) -> usize {
        self.line
    }

    pub(super) fn is_outside_roots(&self) -> bool {
        self.depth == 0
    }

    /// An error at the current line.
    pub(super) fn fault(&self, cause: impl Display) -> Fault {
        fault_at(self.line, cause)
    }

    /// Enters the next child of the current element. `None` at the element's end, or outside all
    /// elements at the end of the file.
    pub(super) fn child(&mut self) -> Result<Option<Tag>, Fault> {
        loop {
            let allowed = usize::from(self.is_outside_roots()) * MOST_STRAY_CHARACTERS;
            let is_stray = match self.event()? {
                Event::Start(tag) => return Ok(Some(Tag(tag.into_owned()))),
                Event::End(_) | Event::Eof => return Ok(None),
                Event::Text(text) => text.trim().chars().nth(allowed).is_some(),
                _ => false,
            };
            if is_stray {
                return Err(self.fault("text stands where an element should; the file is damaged"));
            }
        }
    }

    /// Leaves the current element and gives its text. Elements inside it are kept as markup.
    pub(super) fn text(&mut self) -> Result<String, Fault> {
        let (mut text, mut nested) = (String::new(), 0_usize);
        loop {
            let line = self.line;
            match self.event()? {
                Event::Text(part) => text.push_str(&part.xml10_content()),
                Event::CData(part) => text.push_str(&part.xml10_content()),
                Event::GeneralRef(name) => {
                    match (name.resolve_char_ref(), resolve_predefined_entity(&name)) {
                        (Ok(Some(character)), _) => text.push(character),
                        (_, Some(entity)) => text.push_str(entity),
                        _ => return Err(fault_at(line, format!("&{}; is no entity", &*name))),
                    }
                }
                Event::Start(tag) => {
                    nested += 1;
                    text.extend(["<", &tag, ">"]);
                }
                Event::End(tag) if nested > 0 => {
                    nested -= 1;
                    text.extend(["</", &tag, ">"]);
                }
                Event::End(_) | Event::Eof => return Ok(text),
                _ => {}
            }
        }
    }

    /// Leaves the current element, whatever it holds.
    pub(super) fn skip(&mut self) -> Result<(), Fault> {
        let depth = self.depth;
        while self.depth >= depth {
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
        let invalid = |_| self.fault(format!("{name}={value:?} is not valid in <{element}>"));
        value.parse().map_err(invalid)
    }

    fn event(&mut self) -> Result<Event<'_>, Fault> {
        self.buffer.clear();
        let event = self.reader.read_event_into(&mut self.buffer);
        let damaged = |cause| format!("the file is damaged or cut short: {cause}");
        let event = event.map_err(|cause| fault_at(self.line, damaged(cause)))?;
        match event {
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth -= 1,
            _ => {}
        }
        if !matches!(event, Event::End(_)) {
            self.line += newlines(&event);
        }
        if matches!(event, Event::Eof) && self.depth > 0 {
            let cause = "the file is cut short: it ends inside an element";
            return Err(fault_at(self.line, cause));
        }
        Ok(event)
    }
}

pub(super) fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

pub(super) fn fault_at(line: usize, cause: impl Display) -> Fault {
    format!("line {line}: {cause}").into()
}
