//! What a pack keeps in Parquet's key-value metadata.

use std::io::{BufWriter, Read};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use rankprof_profile::Definitions;
use rankprof_profile::error::Fault;

pub(super) const FORMAT_KEY: &str = "rankprof.format";
pub(super) const INDEX_KEY: &str = "rankprof.index";
pub(super) const STATISTICS_KEY: &str = "rankprof.statistics";

/// pyarrow refuses a footer with a string over 100 MB. Larger statistics are left out, and readers
/// compute them from the rows.
pub(super) const MOST_STATISTICS_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) definitions: Definitions,
    /// One for each of the file's row groups.
    pub(super) row_groups: Vec<RowGroup>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RowGroup {
    pub(super) holds: Part,
    pub(super) first_rank: u32,
    pub(super) last_rank: u32,
    pub(super) rows: usize,
    pub(super) bytes: Range<u64>,
    /// Parquet's own checksums are optional, and polars writes none.
    pub(super) crc32: u32,
}

/// A block of ranks has a row group for each of these that is not empty, in this order.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Threads,
    Metadata,
    Timers,
    UserEvents,
}

/// JSON, gzipped because call paths repeat themselves, in Base64 because the footer holds text.
pub(super) fn encode(value: &impl Serialize) -> Result<String, Fault> {
    let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(2)));
    serde_json::to_writer(&mut json, value)?;
    let gzip = json.into_inner().map_err(|error| error.into_error())?;
    Ok(BASE64.encode(gzip.finish()?))
}

pub(super) fn decode<T: DeserializeOwned>(key: &str, text: &str) -> Result<T, Fault> {
    let decode = || -> Result<T, Fault> {
        let mut json = Vec::new();
        GzDecoder::new(&BASE64.decode(text)?[..]).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    };
    decode().map_err(|cause| format!("footer: {key} is damaged: {cause}").into())
}
