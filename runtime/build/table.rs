//! Parses the table of MPI functions. Its head describes the syntax.

use std::collections::BTreeSet;

/// One line of the table.
pub struct Row {
    /// Without `MPI_`.
    pub name: String,
    pub parameters: Vec<Parameter>,
    marks: Vec<String>,
    /// A method call that finds the message's size.
    pub rule: Option<String>,
    /// What the size's user event is called, unless the message has one receiver.
    pub operation: Option<String>,
}

pub struct Parameter {
    pub name: String,
    pub is_text: bool,
}

impl Row {
    pub fn is(&self, mark: &str) -> bool {
        self.marks.iter().any(|own| own == mark)
    }

    pub fn has(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|own| own.name == parameter)
    }

    pub fn makes_request(&self) -> bool {
        self.parameters
            .last()
            .is_some_and(|last| last.name == "request")
            && !["starts", "frees", "uses"].iter().any(|mark| self.is(mark))
    }

    /// What its status tells the size of.
    pub fn transfer(&self) -> Option<&'static str> {
        let kinds = [
            ("receives", "Receive"),
            ("reads", "Read"),
            ("writes", "Write"),
        ];
        kinds
            .into_iter()
            .find_map(|(mark, kind)| self.is(mark).then_some(kind))
    }

    /// The parameter for which we may pass statuses of our own.
    pub fn status(&self) -> Option<&'static str> {
        let is_read = self.is("completes") || self.transfer().is_some();
        ["status", "statuses"]
            .into_iter()
            .find(|name| is_read && self.has(name))
    }

    /// The C symbols that this line stands for.
    pub fn c_names(&self) -> Vec<String> {
        let mut names = vec![format!("MPI_{}", self.name)];
        names.extend(self.is("large").then(|| format!("MPI_{}_c", self.name)));
        names.extend(self.is("mpix").then(|| format!("MPIX_{}", self.name)));
        names
    }
}

/// The operations that the rows name, in order.
pub fn operations(rows: &[Row]) -> Vec<&str> {
    let named = rows.iter().filter_map(|row| row.operation.as_deref());
    Vec::from_iter(BTreeSet::from_iter(named))
}

pub fn parse(table: &str) -> Vec<Row> {
    let lines = table.lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|line| parse_row(line).unwrap_or_else(|| panic!("malformed line: {line}")))
        .collect()
}

fn parse_row(line: &str) -> Option<Row> {
    let (name, rest) = line.split_once('(')?;
    let (parameters, rest) = rest.split_once(')')?;
    let mut parts = rest.split(" -> ").flat_map(|part| part.split(" as "));
    // Further arguments are passed on as far as they come in registers.
    let parameters = parameters.replace("...", "second, third, fourth, fifth, sixth");
    let parameters = parameters.split_terminator(", ").map(|spelled| Parameter {
        name: spelled.trim_end_matches('$').to_owned(),
        is_text: spelled.ends_with('$'),
    });
    Some(Row {
        name: name.to_owned(),
        parameters: parameters.collect(),
        marks: parts.next()?.split_whitespace().map(String::from).collect(),
        rule: parts.next().map(String::from),
        operation: parts.next().map(String::from),
    })
}
