//! The variables that every rank gets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rankprof_settings::SETTINGS;

use crate::setting_flags::SettingFlags;

#[derive(Clone)]
pub struct Variables(pub BTreeMap<String, OsString>);

/// Reads `NAME=VALUE` or `NAME`.
pub fn parse(text: OsString) -> Result<(String, OsString), &'static str> {
    let mut halves = text.as_bytes().splitn(2, |&byte| byte == b'=');
    let name = String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned();
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Err("a name has letters, digits and _, and starts with no digit");
    }
    let given = halves.next().map(|value| OsStr::from_bytes(value).into());
    let value = given.or_else(|| env::var_os(&name));
    Ok((name, value.ok_or("it is not set here; give NAME=VALUE")?))
}

impl Variables {
    /// The settings in our environment, which only Slurm would pass on, then `--env`, then the flags.
    pub fn gather(given: &[(String, OsString)], flags: &SettingFlags) -> Self {
        let is_setting = |name: &str| {
            SETTINGS.iter().any(|setting| setting.name == name)
                || name == "TAU_CONF"
                || (name.starts_with("COUNTER") && rankprof_settings::is_ours(name))
        };
        let inherited = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
            .filter(|(name, _)| is_setting(name));
        let flags = (flags.0.iter()).map(|(name, value)| (name.to_string(), value.clone()));
        Self(inherited.chain(given.to_vec()).chain(flags).collect())
    }

    /// Adds one of our own variables, unless it has a value already.
    pub fn inherit(&mut self, name: &str) {
        if let Some(value) = env::var_os(name) {
            self.0.entry(name.to_owned()).or_insert(value);
        }
    }

    pub fn environment(&self) -> impl Iterator<Item = (OsString, OsString)> {
        (self.0.iter()).map(|(name, value)| (name.into(), value.clone()))
    }
}
