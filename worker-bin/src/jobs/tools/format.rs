//! Formatting, by clang-format.

use std::path::Path;
use std::process::Command;

use quick_xml::events::Event;

use super::{child, edits};
use crate::jobs::JobContext;
use crate::protocol::changes::{FormatJob, FormatScope, Formatted};
use crate::protocol::job::JobError;
use crate::protocol::text::{Edit, Span};
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::lines::Lines;

const PROGRAM: &str = "clang-format";

/// clang-format reads all that it is given once for each branch of an `#if`, which takes minutes on some files.
const LONGEST_WHOLE_FILE: usize = 128 << 10;

pub fn format(job: &FormatJob, context: &JobContext) -> Result<Formatted, JobError> {
    let program = match child::find(PROGRAM, context) {
        Ok(program) => program,
        Err(advice) => return Ok(Formatted::NotInstalled(advice)),
    };
    let formatter = Formatter { program: &program, job, context };
    Ok(Formatted::Edits(match &job.scope {
        FormatScope::File => formatter.run(&job.text, &[])?,
        FormatScope::Ranges(ranges) => formatter.within(&job.text, ranges)?,
        FormatScope::NewLine(caret) => formatter.after_line_break(*caret)?,
        FormatScope::Edits(made) => {
            let (text, written) = edits::apply(&job.text, made);
            // The lines beside an insertion or a deletion are not the edit's to format.
            let code: Vec<_> = written.into_iter().filter_map(|span| trimmed(&text, span)).collect();
            edits::compose(&job.text, made, &formatter.within(&text, &code)?)
        }
    }))
}

fn trimmed(text: &str, span: Span) -> Option<Span> {
    let written = span.of(text);
    let start = span.end - written.trim_start().len() as u32;
    let end = span.start + written.trim_end().len() as u32;
    (start < end).then_some(Span::new(start, end))
}

/// The parts of the text that clang-format must see to format `ranges`, in order. A long file is cut at the
/// lines that close a top-level block, after which the indentation starts afresh.
fn excerpts(text: &str, ranges: &[Span]) -> Vec<Span> {
    let mut cuts = vec![0];
    if text.len() > LONGEST_WHOLE_FILE {
        let closers = Lexer::new(text.as_bytes()).filter(|token| token.span.of(text) == "}");
        cuts.extend(closers.filter_map(|token| {
            let around = text.get((token.span.start as usize).checked_sub(1)?..)?;
            let line =
                ["\n}\n", "\n}\r\n", "\n};\n", "\n};\r\n"].into_iter().find(|it| around.starts_with(it))?;
            Some(token.span.start - 1 + line.len() as u32)
        }));
    }
    let around = |range: &Span| {
        let end =
            cuts.get(cuts.partition_point(|&cut| cut <= range.end)).map_or(text.len() as u32, |&cut| cut);
        Span::new(cuts[cuts.partition_point(|&cut| cut <= range.start) - 1], end.max(range.end))
    };
    let mut excerpts: Vec<_> = ranges.iter().map(around).collect();
    excerpts.sort();
    excerpts.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    excerpts
}

struct Formatter<'a> {
    program: &'a Path,
    job: &'a FormatJob,
    context: &'a JobContext<'a>,
}

impl Formatter<'_> {
    fn within(&self, text: &str, ranges: &[Span]) -> Result<Vec<Edit>, JobError> {
        let mut edits = Vec::new();
        for excerpt in excerpts(text, ranges) {
            let own = ranges.iter().filter(|&&range| excerpt.covers(range));
            let own: Vec<_> =
                own.map(|it| Span::new(it.start - excerpt.start, it.end - excerpt.start)).collect();
            for Edit { span, text } in self.lines_of(excerpt.of(text), &own)? {
                edits.push(Edit {
                    span: Span::new(span.start + excerpt.start, span.end + excerpt.start),
                    text,
                });
            }
        }
        Ok(edits)
    }

    fn lines_of(&self, text: &str, ranges: &[Span]) -> Result<Vec<Edit>, JobError> {
        let lines = Lines::new(text.as_bytes());
        // A selection of whole lines ends at the start of the next one.
        let last_line = |span: &Span| lines.line_of(span.end.saturating_sub(1).max(span.start)) + 1;
        let flag = |span: &Span| format!("--lines={}:{}", lines.line_of(span.start) + 1, last_line(span));
        self.run(text, &ranges.iter().map(flag).collect::<Vec<_>>())
    }

    fn run(&self, text: &str, flags: &[String]) -> Result<Vec<Edit>, JobError> {
        let mut command = Command::new(self.program);
        command.arg("--output-replacements-xml").arg("--assume-filename").arg(&self.job.path).args(flags);
        command.arg(format!("--fallback-style={}", self.job.fallback_style));
        if matches!(self.job.scope, FormatScope::NewLine(_) | FormatScope::Edits(_)) {
            command.arg("--sort-includes=false");
        }
        let finished = child::run(&mut command, text, self.context)?;
        if !finished.status.success() {
            return Err(finished.failure(PROGRAM));
        }
        let replacements = read_replacements(&finished.output, text)
            .ok_or_else(|| JobError::Failed(format!("{PROGRAM} gave an answer that cannot be read")))?;
        Ok(edits::compose(text, &[], &replacements))
    }

    /// Formats the line that the user finished and indents the new one, but never takes the break back.
    fn after_line_break(&self, caret: u32) -> Result<Vec<Edit>, JobError> {
        let text = &*self.job.text;
        let lines = Lines::new(text.as_bytes());
        let number = lines.line_of(caret);
        let line = lines.line(text.as_bytes(), number);
        let last = Lexer::new(text.as_bytes()).take_while(|token| token.span.start < line.start).last();
        let Some(last) = last.filter(|token| token.span.end < line.start) else { return Ok(Vec::new()) };
        let rest = line.of(text).trim_start();
        let indent = Span::new(line.start, line.end - rest.len() as u32);

        // A comment holds the break in place, and a name gives an empty line something to indent.
        let ends_statement = matches!(last.span.of(text), ";" | "}");
        let holds_break = ends_statement || matches!(last.kind, TokenKind::Comment | TokenKind::Directive);
        let is_in_list = !holds_break && !matches!(last.span.of(text), "{" | ")" | ":" | "else" | "do");
        let name = if is_in_list { "x" } else { "x;" };
        let props = [
            Edit { span: Span::at(last.span.end), text: if holds_break { "" } else { " //" }.into() },
            Edit { span: Span::at(indent.end), text: if rest.is_empty() { name } else { "" }.into() },
        ];
        let (propped, written) = edits::apply(text, &props);
        let finished = lines.line(text.as_bytes(), number - 1).start;
        let changes = self.within(&propped, &[Span::new(finished, written[1].start + 1)])?;

        let above: Vec<_> = changes.iter().filter(|it| it.span.end <= written[1].start).cloned().collect();
        let formatted = edits::apply(&propped[..written[1].start as usize], &above).0;
        let wanted = formatted.rsplit(['\n', '\r']).next().filter(|it| it.trim().is_empty());
        let is_finished = |edit: &Edit| finished <= edit.span.start && edit.span.end < last.span.end;
        let mut result: Vec<_> = above.into_iter().filter(is_finished).collect();
        result.extend(wanted.and_then(|wanted| edits::minimal(text, indent, wanted)));
        Ok(result)
    }
}

/// Reads `<replacement offset='1' length='2'>text</replacement>` elements. A file that the project
/// excludes from formatting has none.
fn read_replacements(xml: &str, text: &str) -> Option<Vec<Edit>> {
    let (mut reader, mut edits) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) if element.name().0 == "replacement" => {
                let number = |name: &str| element.try_get_attribute(name).ok()??.value.parse::<u32>().ok();
                let span = Span::new(number("offset")?, number("offset")?.checked_add(number("length")?)?);
                text.get(span.range())?;
                let content = reader.read_to_end(element.name()).ok()?;
                let escaped = xml.get(content.start as usize..content.end as usize)?;
                edits.push(Edit { span, text: quick_xml::escape::unescape(escaped).ok()?.into_owned() });
            }
            Event::Eof => return Some(edits),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{self, Marked};

    /// Formats marked text in a folder that holds `files`.
    fn run(
        source: &str,
        files: &[(&str, &str)],
        scope: fn(&Marked) -> FormatScope,
    ) -> Result<String, JobError> {
        let (folder, marked) = (tempfile::tempdir().unwrap(), Marked::new(source));
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let (path, text) = (folder.path().join("a.cpp"), marked.text.as_str().into());
        let job = FormatJob { path, text, scope: scope(&marked), fallback_style: "Google".into() };
        match fixture::run(|context| format(&job, context)).0? {
            Formatted::Edits(edits) => Ok(edits::apply(&marked.text, &edits).0),
            Formatted::NotInstalled(advice) => panic!("{advice}"),
        }
    }

    #[test]
    fn a_file_keeps_its_mark_its_line_ends_and_its_characters() {
        let source = "\u{feff}#include <b>\r\n#include <a>\r\nint  *é=f( \"😀<&\" );\r\nvoid g(){a;b;}\r\n";
        let expected = "\u{feff}#include <a>\r\n#include <b>\r\nint *é = f(\"😀<&\");\r\nvoid g() {\r\n  a;\r\n  b;\r\n}\r\n";
        let style = [(".clang-format", "BasedOnStyle: LLVM")];
        assert_eq!(run(source, &style, |_| FormatScope::File).unwrap(), expected);
    }

    #[test]
    fn the_style_file_beats_the_fallback_and_the_ignore_file_beats_both() {
        let with = |files| run("int  &a;\n", files, |_| FormatScope::File);
        assert_eq!(with(&[(".clang-format", "PointerAlignment: Middle")]).unwrap(), "int & a;\n");
        assert_eq!(with(&[(".clang-format-ignore", "*.cpp"), ("a.cpp", "")]).unwrap(), "int  &a;\n");
        let broken = with(&[(".clang-format", "Nonsense: 1")]).unwrap_err().to_string();
        assert!(broken.contains("/.clang-format") && broken.contains("Nonsense"), "{broken}");
    }

    #[test]
    fn ranges_leave_other_lines_alone() {
        let ranges = |marked: &Marked| FormatScope::Ranges(marked.spans.clone());
        let formatted = run("«int  a;\n»int  b;\nint«  »c;\nint  d;\n«»", &[], ranges).unwrap();
        assert!(formatted.starts_with("int a;\nint  b;\nint c;\n"), "{formatted}");
    }

    #[test]
    fn only_the_blocks_around_a_range_of_a_long_file_are_read() {
        let filler = "void  f() {\r\n}\r\n".repeat(LONGEST_WHOLE_FILE / 16);
        let source = format!("{filler}void g() {{\r\n«a ( );»\r\n}}\r\n{filler}«int  b;»\r\n");
        let marked = Marked::new(&source);
        let read: Vec<_> =
            excerpts(&marked.text, &marked.spans).iter().map(|it| it.of(&marked.text)).collect();
        assert_eq!(read, ["void g() {\r\na ( );\r\n}\r\n", "int  b;\r\n"]);
        let formatted = run(&source, &[], |marked| FormatScope::Ranges(marked.spans.clone())).unwrap();
        assert!(
            formatted == format!("{filler}void g() {{ a(); }}\r\n{filler}int b;\r\n"),
            "{}",
            formatted.replace(&filler, "")
        );
    }

    #[test]
    fn a_line_break_stays_and_is_indented() {
        for (typed, expected) in [
            ("void f() {\nint  a=1;\n$0\n}\n", "void f() {\n  int a = 1;\n  \n}\n"),
            ("void f(){\r\n$0\r\n}\r\n", "void f() {\r\n  \r\n}\r\n"),
            ("int a = call(1,\n$02);\n", "int a = call(1,\n             2);\n"),
            ("void f() {\n  if (a)\n$0\n}\n", "void f() {\n  if (a)\n    \n}\n"),
            ("auto  s = R\"(a\n$0b)\";\n", "auto  s = R\"(a\nb)\";\n"),
        ] {
            assert_eq!(run(typed, &[], |it| FormatScope::NewLine(it.carets[0])).unwrap(), expected);
        }
    }
}
