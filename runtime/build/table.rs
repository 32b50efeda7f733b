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
