//! Keeps CSV, which spells names exactly, from steering a terminal.

use std::io::{self, Write};

use rankprof_analyze::printable;

/// Spells out the control characters in each line.
pub struct Tamed<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Tamed<W> {
    pub fn new(out: W) -> Self {
        let line = Vec::new();
        Self { out, line }
    }

    fn write_line(&mut self) -> io::Result<()> {
        let line = std::mem::take(&mut self.line);
        write!(self.out, "{}", printable(&String::from_utf8_lossy(&line)))
    }
}

impl<W: Write> Write for Tamed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (at, part) in bytes.split(|&byte| byte == b'\n').enumerate() {
            if at > 0 {
                self.write_line()?;
                writeln!(self.out)?;
            }
            self.line.extend_from_slice(part);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_line()?;
        self.out.flush()
    }
}
