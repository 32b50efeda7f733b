//! Writes a profile in one of TAU's formats.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::losses::Losses;
use rankprof_profile::statistics::Run;
use rankprof_profile::whole_file::{Kind, WholeDirectory, WholeFile, directory_of};
use rankprof_profile::{Error, ppk, text, xml};

use super::reading::Reading;
use crate::view::heading;

/// Any other XML or `.ppk` file may be the only copy of a run.
pub const XML: Kind = Kind {
    name: "XML file that analyze exported",
    recognises: xml::is_exported,
};
const PPK: Kind = Kind {
    name: ".ppk that analyze packed",
    recognises: |start| start.starts_with(ppk::write::FIRST_BYTES),
};

pub struct Written {
    pub run: Run,
    losses: Losses,
}

impl Written {
    /// What the profile lacked, and what the format could not hold.
    pub fn warnings(&self) -> Vec<String> {
        let gaps = heading::gaps(&self.run).into_iter();
        gaps.chain(self.losses.sentences()).collect()
    }
}

/// Beside the file that `output` leads to, where there must be room anyway. A pipe has no such place.
fn scratch_for(output: Option<&Path>) -> PathBuf {
    let file = output.filter(|path| path.is_file() || !path.exists());
    file.map_or_else(env::temp_dir, |file| {
        directory_of(&fs::canonicalize(file).unwrap_or(file.into())).to_owned()
    })
}

pub fn write_xml(input: Input, output: Option<&Path>, out: &mut dyn Write) -> Result<Written> {
    let mut writer = xml::Writer::new(xml::Maker::Export, &scratch_for(output));
    let reading = Reading::start(input, Wanted::ALL)?;
    let read = reading.render(xml::Piece::of, |piece| writer.add(piece))?;
    Ok(Written {
        losses: writer.finish(&read.definitions, out)?,
        run: read.run,
    })
}

pub fn write_ppk(input: Input, path: &Path) -> Result<Written> {
    let mut file = WholeFile::create(path, &[input.path()], PPK)?;
    let mut writer = ppk::write::Writer::new(&scratch_for(Some(path)));
    let reading = Reading::start(input, Wanted::ALL)?;
    let read = reading.render(ppk::write::Piece::of, |piece| writer.add(piece))?;
    let losses = writer.finish(&read.definitions, &mut file)?;
    file.commit()?;
    Ok(Written {
        losses,
        run: read.run,
    })
}

pub fn write_text(input: Input, path: &Path) -> Result<Written> {
    let directory = WholeDirectory::create(path)?;
    let reading = Reading::start(input, Wanted::ALL)?;
    let named = |cause: io::Error| io::Error::new(cause.kind(), Error::new(path, cause));
    let metrics = text::directories(&reading.definitions().metrics);
    for name in metrics.iter().filter(|name| !name.is_empty()) {
        fs::create_dir(directory.draft().join(name)).map_err(named)?;
    }
    let mut losses = Losses::default();
    let read = reading.render(
        |block| {
            let mut content = Vec::new();
            for (metric, name) in metrics.iter().enumerate() {
                for thread in &block.threads {
                    content.clear();
                    text::write_thread(&block.definitions, thread, metric, &mut content)?;
                    let file = directory
                        .draft()
                        .join(name)
                        .join(text::file_name(thread.id));
                    let written = File::create_new(file).and_then(|mut it| it.write_all(&content));
                    written.map_err(named)?;
                }
            }
            Ok(text::losses_in_rows(&block.threads))
        },
        |lost| {
            losses.absorb(&lost);
            Ok(())
        },
    )?;
    directory.commit()?;
    losses.absorb(&text::losses_in_names(&read.definitions));
    Ok(Written {
        losses,
        run: read.run,
    })
}
