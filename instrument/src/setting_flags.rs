//! One flag for each run-time setting.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgMatches, Args, Command, Error, FromArgMatches};
use rankprof_settings::{Description, FROM_FLAGS, SETTINGS};

/// The environment variables that stand for the flags that were given.
pub struct SettingFlags(pub Vec<(&'static str, OsString)>);

fn flag_for(setting: &'static Description) -> Arg {
    let checked = OsStringValueParser::new().try_map(|value| match setting.check(&value) {
        Ok(()) => Ok(value),
        Err(expected) => Err(format!("it must be {expected}")),
    });
    let default = Some(setting.default).filter(|default| !default.is_empty());
    let default = default.map(|default| format!(", default {default}"));
    let flag = Arg::new(setting.name)
        .long(setting.flag)
        .value_name(setting.value)
        .value_parser(checked)
        .help(format!(
            "{} [{}{}]",
            setting.help,
            setting.name,
            default.unwrap_or_default()
        ))
        .help_heading("Settings");
    if setting.is_switch() {
        // Without `=`, the program's name would be taken for the value.
        flag.num_args(0..=1)
            .require_equals(true)
            .default_missing_value("on")
    } else {
        flag
    }
}

impl Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(flag_for))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let given = |setting: &Description| {
            Some((
                setting.name,
                matches.get_one::<OsString>(setting.name)?.clone(),
            ))
        };
        let mut variables: Vec<_> = SETTINGS.iter().filter_map(given).collect();
        if !variables.is_empty() {
            let names: Vec<&str> = variables.iter().map(|&(name, _)| name).collect();
            variables.push((FROM_FLAGS, names.join(",").into()));
        }
        Ok(Self(variables))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
