//! Turns a comment into its text.

/// Takes the markers, decoration and common indentation off a comment. Empty if it says nothing.
pub fn clean(raw: &str) -> String {
    let raw = raw.trim();
    let is_block = raw.starts_with("/*");
    let mut lines: Vec<&str> = Vec::new();
    for (index, line) in raw.lines().map(str::trim_end).enumerate() {
        let line = line.strip_suffix("*/").filter(|_| is_block).map_or(line, |it| it.trim_end_matches('*'));
        let bare = line.trim_start();
        let opened = match (is_block, index) {
            (true, 0) => bare.strip_prefix('/').map(|it| it.trim_start_matches('*')),
            (true, _) => None,
            (false, _) => Some(bare.trim_start_matches('/')),
        };
        let line = match opened {
            Some(text) => text.strip_prefix("!<").or(text.strip_prefix(['!', '<'])).unwrap_or(text),
            None if bare.starts_with('*') => bare.trim_start_matches('*'),
            None => line,
        };
        let is_rule = line.len() > 3 && line.chars().all(|it| "/*-=# \t".contains(it));
        lines.push(if is_rule { "" } else { line.trim_end() });
    }
    let indentation = |line: &&str| line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    // The text after `/*` starts further right than its line shows.
    let aligned = lines.iter().skip(usize::from(is_block)).filter(|line| !line.is_empty());
    let common = aligned.map(indentation).min().unwrap_or(0);
    let lines: Vec<_> = lines.iter().map(|line| &line[common.min(indentation(line))..]).collect();
    lines.join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_and_decoration_go() {
        assert_eq!(clean("/// One.\r\n///   two\r\n"), "One.\n  two");
        assert_eq!(clean("/** One.\n *\n *  two **/"), "One.\n\ntwo");
        assert_eq!(clean("/*\n** One.\n**   two\n*/"), "One.\n  two");
        assert_eq!(clean("//!< One."), "One.");
        assert_eq!(clean("//-------\n//======="), "");
    }
}
