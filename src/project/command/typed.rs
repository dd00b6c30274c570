//! Reads flags as people type them into `compile_flags.txt` and `CompileFlags.Add`.
//!
//! Each line or item is one argument, spaces and all, unless it can only mean something else.

use super::arguments::{self, Dialect, Meaning};
use super::filter::is_allowed;

/// `-I include` is a flag and its value, `-Wall -O2` is two flags, and ` # ` starts a comment.
pub fn typed_flags(line: &str) -> Vec<String> {
    if !line.starts_with('-') {
        return vec![line.into()];
    }
    let (mut flags, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, letter) in line.char_indices() {
        match letter {
            '"' | '\'' if quote.is_none_or(|opener| opener == letter) => quote = quote.xor(Some(letter)),
            ' ' | '\t' if quote.is_none() => {
                let (flag, rest) =
                    (line.get(start..at).unwrap_or_default(), line.get(at + 1..).unwrap_or_default());
                // In a macro with parameters, `#` is an operator.
                let is_comment = rest.starts_with("# ") && !flag.contains('(');
                if is_comment || starts_with_flag(rest) {
                    flags.extend(with_value(flag.trim_end()));
                    start = at + 1;
                }
                if is_comment {
                    return flags;
                }
            }
            _ => {}
        }
    }
    flags.extend(with_value(line.get(start..).unwrap_or_default()));
    flags
}

fn starts_with_flag(text: &str) -> bool {
    let word = [text.split([' ', '\t']).next().unwrap_or(text).to_owned()];
    let meaning = arguments::parse(&word, Dialect::Gcc).next().map(|argument| argument.meaning);
    match meaning {
        Some(Meaning::Valued(..)) => true,
        Some(Meaning::Plain(flag)) => is_allowed(flag) || matches!(flag, "-g" | "-c"),
        _ => false,
    }
}

/// One flag's words. Quotes belong to a macro's value, but no path has them.
fn with_value(text: &str) -> Vec<String> {
    let takes_value = |(flag, _): &(&str, &str)| arguments::valued_name(flag, Dialect::Gcc).is_some();
    let words = match text.split_once([' ', '\t']).filter(takes_value) {
        Some((flag, value)) => vec![flag.to_owned(), value.trim_start().to_owned()],
        None => vec![text.to_owned()],
    };
    let unquoted = arguments::parse(&words, Dialect::Gcc).find_map(|argument| match argument.meaning {
        Meaning::Valued(name, value) if name != "-D" => {
            let bare =
                ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))?;
            Some(vec![name.to_owned(), bare.to_owned()])
        }
        _ => None,
    });
    unquoted.unwrap_or(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_only_where_one_argument_makes_no_sense() {
        for (line, words) in [
            ("-std=c++17  -DLEVEL=2 -Wall", "-std=c++17|-DLEVEL=2|-Wall"),
            ("-isystem my sdk -D A=1 # why -Wall", "-isystem|my sdk|-D|A=1"),
            ("-I\"a -Wb\" -I 'c'", "-I|a -Wb|-I|c"),
            ("-Xclang -fblocks", "-Xclang|-fblocks"),
            ("-DFLAGS=\"-O2 -Wall # all\"", "-DFLAGS=\"-O2 -Wall # all\""),
            ("-DSTEP=1 -2", "-DSTEP=1 -2"),
            ("-DTEXT(x)= # x", "-DTEXT(x)= # x"),
            ("-I/My Code - old", "-I/My Code - old"),
            ("My Code -Wall", "My Code -Wall"),
        ] {
            assert_eq!(typed_flags(line).join("|"), words);
        }
    }
}
