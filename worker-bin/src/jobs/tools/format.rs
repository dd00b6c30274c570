//! Formatting, by clang-format.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use quick_xml::events::Event;

use super::{Standby, child};
use crate::jobs::JobContext;
use crate::protocol::changes::{FormatJob, FormatScope, Formatted};
use crate::protocol::job::JobError;
use crate::reduce::excerpt::Sections;
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::lines::Lines;
use crate::text::{Edit, Span, edits};

const PROGRAM: &str = "clang-format";
const SETTINGS_FILES: [&str; 2] = [".clang-format", "_clang-format"];

/// Up to this length, clang-format reads a whole file in good time whatever its conditionals.
const QUICK_TO_READ: u32 = 128 << 10;
/// A longer file is formatted in parts.
const LONGEST_WHOLE_FILE: usize = 1 << 20;

pub fn format(standby: &Standby, job: &FormatJob, context: &JobContext) -> Result<Formatted, JobError> {
    let program = match child::find(PROGRAM, context) {
        Ok(program) => program,
        Err(advice) => return Ok(Formatted::NotInstalled(advice)),
    };
    let formatter = Formatter { program: &program, standby, job, context };
    Ok(Formatted::Edits(match &job.scope {
        FormatScope::File if job.takes_shortcuts && job.text.len() > LONGEST_WHOLE_FILE => {
            formatter.in_parts(QUICK_TO_READ)?
        }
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

struct Formatter<'a> {
    program: &'a Path,
    standby: &'a Standby,
    job: &'a FormatJob,
    context: &'a JobContext<'a>,
}

impl Formatter<'_> {
    fn in_parts(&self, length: u32) -> Result<Vec<Edit>, JobError> {
        let (sections, mut edits) = (Sections::of(&self.job.text), Vec::new());
        for part in sections.parts(length) {
            let excerpt = sections.around(&[part]);
            let found = self.run(&excerpt.text, &[])?.into_iter().filter_map(|edit| excerpt.restore(edit));
            let is_last = part.end as usize == self.job.text.len();
            edits.extend(
                found.filter(|it| part.start <= it.span.start && (is_last || it.span.start < part.end)),
            );
        }
        Ok(edits)
    }

    fn within(&self, text: &str, ranges: &[Span]) -> Result<Vec<Edit>, JobError> {
        if ranges.is_empty() {
            return Ok(Vec::new());
        }
        if !self.job.takes_shortcuts {
            return self.lines_of(text, ranges);
        }
        let excerpt = Sections::of(text).around(ranges);
        let found =
            self.lines_of(&excerpt.text, &ranges.iter().map(|&it| excerpt.find(it)).collect::<Vec<_>>())?;
        let edits: Vec<_> = found.into_iter().map(|edit| excerpt.restore(edit)).collect();
        // Two things depend on text outside the excerpt: a wrong indentation, which is corrected as far as it goes
        // on, and the spelling of `> >`. Then format the whole file, if that is quick.
        let is_in_doubt = edits.contains(&None) || excerpt.text.contains("> >");
        if is_in_doubt && excerpt.text.len() < text.len() && text.len() <= QUICK_TO_READ as usize {
            return self.lines_of(text, ranges);
        }
        Ok(edits.into_iter().flatten().collect())
    }

    fn lines_of(&self, text: &str, ranges: &[Span]) -> Result<Vec<Edit>, JobError> {
        let lines = Lines::new(text.as_bytes());
        // A selection of whole lines ends at the start of the next one.
        let last_line = |span: &Span| lines.line_of(span.end.saturating_sub(1).max(span.start)) + 1;
        let flag = |span: &Span| format!("--lines={}:{}", lines.line_of(span.start) + 1, last_line(span));
        self.run(text, &ranges.iter().map(flag).collect::<Vec<_>>())
    }

    fn run(&self, text: &str, flags: &[String]) -> Result<Vec<Edit>, JobError> {
        let mut flags = [flags, &["--output-replacements-xml".into()]].concat();
        flags.push(format!("--fallback-style={}", self.job.fallback_style));
        if matches!(self.job.scope, FormatScope::NewLine(_) | FormatScope::Edits(_)) {
            flags.push("--sort-includes=false".into());
        }
        let mut name = OsString::from("--assume-filename=");
        let configured = super::path_with_settings(&self.job.path, &SETTINGS_FILES);
        name.push(configured.as_ref().unwrap_or(&self.job.path));
        let arguments: Vec<_> = flags.into_iter().map(OsString::from).chain([name]).collect();
        let is_whole = |xml: &[u8]| xml.starts_with(b"<?xml") && xml.ends_with(b"</replacements>\n");
        let output = match self.standby.run(self.program, &arguments, text, is_whole, self.context)? {
            Some(output) => output,
            None => match child::run(Command::new(self.program).args(arguments), text, self.context)? {
                finished if finished.status.success() => finished.output,
                finished => return Err(finished.failure(PROGRAM)),
            },
        };
        let replacements = read_replacements(&output, text)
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
        let job = FormatJob {
            path,
            text,
            scope: scope(&marked),
            fallback_style: "Google".into(),
            takes_shortcuts: true,
        };
        match fixture::run(|context| format(&Standby::default(), &job, context)).0? {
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
        // Older versions of clang-format do not apply it to their standard input.
        if fixture::run(|context| context.installation.major >= 20).0 {
            assert_eq!(with(&[(".clang-format-ignore", "*.cpp"), ("a.cpp", "")]).unwrap(), "int  &a;\n");
        }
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
    fn excerpts_are_formatted_as_the_whole_file_is() {
        let functions =
            |count| "int* f(int* a) {\n  if (a) {\n    g( );\n  }\n\n  return  a;\n}\n\n".repeat(count);
        let (few, odd) = (functions(4), "void h(int *b,int *c) {\nk( );\n}\n\n".repeat(3));
        let source = format!(
            "#ifndef A\n#define A\nnamespace n {{\n{few}class C {{\npublic:\n{few}}};\n\n#if B\n{odd}#endif\n\
             // clang-format off\n{odd}// clang-format on\n{few}}}\n#endif\n"
        );
        let folder = tempfile::tempdir().unwrap();
        let style =
            "{DerivePointerAlignment: true, IndentPPDirectives: AfterHash, NamespaceIndentation: All}";
        std::fs::write(folder.path().join(".clang-format"), style).unwrap();
        for text in [source.replace('\n', "\r\n"), source] {
            let (path, scope) = (folder.path().join("a.h"), FormatScope::File);
            let job = FormatJob {
                path,
                text: text.as_str().into(),
                scope,
                fallback_style: "LLVM".into(),
                takes_shortcuts: true,
            };
            fixture::run(|context| {
                let (program, standby) = (&child::find(PROGRAM, context).unwrap(), &Standby::default());
                let formatter = Formatter { program, standby, job: &job, context };
                assert_eq!(formatter.in_parts(200), formatter.run(&text, &[]));
                for start in (0..text.len() as u32 - 30).step_by(131) {
                    let range = [Span::new(start, start + 30)];
                    assert_eq!(formatter.within(&text, &range), formatter.lines_of(&text, &range), "{start}");
                }
            });
        }
    }

    #[test]
    fn shortcuts_change_no_result() {
        let functions = "int f() {\n  return  1;\n}\n\n".repeat(20);
        let (text, middle) = (format!("namespace n {{\n{functions}}}\n"), Span::new(250, 290));
        assert!(Sections::of(&text).around(&[middle]).text.len() < text.len() / 2);
        let [on, off] = [true, false].map(|takes_shortcuts| {
            let (path, text, scope) =
                ("/a.cpp".into(), text.as_str().into(), FormatScope::Ranges(vec![middle]));
            let job = FormatJob { path, text, scope, fallback_style: "LLVM".into(), takes_shortcuts };
            fixture::run(|context| format(&Standby::default(), &job, context)).0.unwrap()
        });
        assert!(matches!(&on, Formatted::Edits(edits) if !edits.is_empty()));
        assert_eq!(on, off);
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
