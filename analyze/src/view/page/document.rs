//! The HTML file around a page's data.

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use rankprof_profile::whole_file::Kind;
use serde::Serialize;
use sha2::{Digest, Sha256};

const START: &str = "<!doctype html>\n<!-- rankprof report -->\n";

pub(super) const KIND: Kind = Kind {
    name: "earlier report",
    recognises: |start| start.starts_with(START.as_bytes()),
};

macro_rules! joined {
    ($($file:literal),*) => {
        concat!($(include_str!(concat!("../../../page/", $file))),*)
    };
}

const STYLE: &str = joined!(
    "theme.css",
    "layout.css",
    "tables.css",
    "charts.css",
    "summary.css"
);

/// Each after those that it imports.
const MODULES: &str = joined!(
    "data.js",
    "state.js",
    "dom.js",
    "format.js",
    "colours.js",
    "controls.js",
    "table.js",
    "grid.js",
    "chart.js",
    "axes.js",
    "spread-charts.js",
    "details.js",
    "stack-chart.js",
    "tree-model.js",
    "tree-controls.js",
    "verdict.js",
    "summary-view.js",
    "timers-view.js",
    "tree-view.js",
    "flame-view.js",
    "heat-view.js",
    "matrix-view.js",
    "messages-view.js",
    "metadata-view.js",
    "main.js"
);

/// The data is gzipped JSON in Base64, so no text of a profile is ever parsed as HTML.
pub(super) fn around(data: &impl Serialize) -> Result<String> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::new(2));
    packed.write_all(&serde_json::to_vec(data)?)?;
    let data = BASE64_STANDARD.encode(packed.finish()?);

    // As one module, the files need no imports. HTML would change a checkout's CRLF under the hash.
    let lines = |text: &str| -> String {
        let mut in_import = false;
        let kept = text.lines().filter(|line| {
            let is_import = in_import || line.starts_with("import ");
            in_import = is_import && !line.ends_with(';');
            !is_import
        });
        kept.flat_map(|line| [line, "\n"]).collect()
    };
    let (script, style) = (lines(MODULES), lines(STYLE));
    let [script_hash, style_hash] =
        [&script, &style].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    Ok(format!(
        r#"{START}<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rankprof report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body>
<p id="waiting">This report needs JavaScript and a browser from 2023 or later. If it stays like this, the file is incomplete: copy it again.</p>
<script id="data" type="text/plain">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    ))
}
