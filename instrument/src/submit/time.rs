//! A time limit. The schedulers spell it differently: `1:30` is 90 seconds to Slurm and PBS, and
//! 90 minutes to Cobalt.

use std::fmt;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

#[derive(Clone, Copy)]
pub struct TimeLimit {
    seconds: u64,
}

impl TimeLimit {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim().to_ascii_lowercase();
        if text.matches(':').count() == 1 && !text.contains('-') {
            return Err("schedulers disagree on what that means; write it like 1h30m or 01:30:00");
        }
        match seconds(&text) {
            None => Err("it must be minutes, or like 1h30m, 01:30:00 or 2-00:00:00"),
            Some(seconds) if (1..=365 * DAY).contains(&seconds) => Ok(Self { seconds }),
            Some(_) => Err("it must be from a second to a year"),
        }
    }

    pub fn minutes(self) -> u64 {
        self.seconds.div_ceil(MINUTE)
    }
}

fn seconds(text: &str) -> Option<u64> {
    let times = |digits: &str, unit| Some(u64::from(digits.trim().parse::<u32>().ok()?) * unit);
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    if let [hours, minutes, seconds] = clock.split(':').collect::<Vec<_>>()[..] {
        let parts = [(days, DAY), (hours, HOUR), (minutes, MINUTE), (seconds, 1)];
        return parts
            .iter()
            .map(|&(digits, unit)| times(digits, unit))
            .sum();
    }
    let units = [('d', DAY), ('h', HOUR), ('m', MINUTE), ('s', 1)];
    let with_unit = |part: &str| {
        (units.iter()).find_map(|&(letter, unit)| times(part.strip_suffix(letter)?, unit))
    };
    let parts = text.split_inclusive(char::is_alphabetic);
    times(text, MINUTE).or_else(|| parts.map(with_unit).sum())
}

/// As `HH:MM:SS`, which all of them read alike.
impl fmt::Display for TimeLimit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (hours, rest) = (self.seconds / HOUR, self.seconds % HOUR);
        write!(out, "{hours:02}:{:02}:{:02}", rest / MINUTE, rest % MINUTE)
    }
}
