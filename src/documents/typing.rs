//! Holds back parses while keys come in quick succession, since the next key would outdate each at once.

use std::time::{Duration, Instant};

/// Keys that are closer than this are one burst.
const KEY_GAP: Duration = Duration::from_millis(180);
/// A parse that is quicker than this follows every key.
const QUICK_PARSE: Duration = Duration::from_millis(5);
/// During a burst, parses take one part in this many of the time.
const BURST_SHARE: u32 = 10;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Typing {
    last_key: Option<Instant>,
    /// When the burst began, or was last parsed. `None` between bursts.
    unparsed_since: Option<Instant>,
    parse_time: Duration,
}

impl Typing {
    /// An edit put `inserted` in place of `removed` bytes. A key that ends a statement or a line ends a burst.
    pub fn note_edit(&mut self, inserted: &str, removed: u32, now: Instant) {
        let is_key =
            inserted.chars().count() + removed as usize == 1 && !matches!(inserted, ";" | "}" | "\n");
        let is_burst = is_key && self.last_key.is_some_and(|last| now - last < KEY_GAP);
        self.unparsed_since = is_burst.then(|| self.unparsed_since.unwrap_or(now));
        self.last_key = is_key.then_some(now);
    }

    pub fn note_parse_start(&mut self, now: Instant) {
        self.unparsed_since = self.unparsed_since.and(Some(now));
    }

    pub fn note_parse_time(&mut self, time: Duration) {
        self.parse_time = time;
    }

    /// The time before which no parse should start unasked.
    pub fn holds_parses_until(&self) -> Option<Instant> {
        let interval = (self.parse_time * BURST_SHARE).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        let due = (self.last_key? + KEY_GAP).min(self.unparsed_since? + interval);
        (self.parse_time >= QUICK_PARSE).then_some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GAP: Duration = Duration::from_millis(100);

    /// The keys after which a parse starts before the next key does.
    fn parsed_keys(keys: &str, parse_time: Duration) -> String {
        let (mut typing, mut now, mut parsed) = (Typing::default(), Instant::now(), String::new());
        typing.note_parse_time(parse_time);
        for key in keys.chars() {
            typing.note_edit(&key.to_string(), 0, now);
            let start = typing.holds_parses_until().unwrap_or(now).max(now);
            now += GAP;
            if start < now {
                typing.note_parse_start(start);
                parsed.push(key);
            }
        }
        parsed
    }

    #[test]
    fn a_burst_is_parsed_at_its_start_at_intervals_and_at_the_end_of_its_statement() {
        assert_eq!(parsed_keys("abcdefghijklmn;", QUICK_PARSE), "agl;");
        assert_eq!(parsed_keys("abcdefghijklmn;", GAP), "al;");
        assert_eq!(parsed_keys("abc;", QUICK_PARSE / 2), "abc;");
    }

    #[test]
    fn a_burst_that_stops_is_parsed_after_one_gap_and_a_paste_at_once() {
        let (mut typing, now) = (Typing::default(), Instant::now());
        typing.note_parse_time(GAP);
        typing.note_edit("a", 0, now);
        typing.note_edit("", 1, now + GAP);
        assert_eq!(typing.holds_parses_until(), Some(now + GAP + KEY_GAP));
        typing.note_edit("pasted", 0, now + GAP);
        assert_eq!(typing.holds_parses_until(), None);
    }
}
