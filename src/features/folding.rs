//! Folding ranges, from the text alone.

use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::syntax::lexer::{Lexer, TokenKind};
use cofferd_worker::syntax::tree::Tree;
use cofferd_worker::text::Span;

use crate::documents::Text;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{FoldingRange, FoldingRangeKind as Kind};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/foldingRange" => Some(serve),
        _ => None,
    },
    advertise: |_, server| server.lsp.folding_range_provider = Some(true.into()),
    ..Feature::EMPTY
};

/// A longer text is lexed on a helper thread.
const SHORT_TEXT: usize = 32 * 1024;

fn serve(session: &mut Session, params: Params) -> Outcome {
    let text = session.documents().get(session.document(params)?)?.text.clone();
    let has_lines_only = session.client().supports.only_line_folding;
    if text.as_str().len() <= SHORT_TEXT {
        return reply(&ranges(&text, has_lines_only));
    }
    let encode = move || serde_json::value::to_raw_value(&ranges(&text, has_lines_only));
    Step::errand(encode, |_, encoded| Step::raw(encoded.map_err(ResponseError::internal)?))
}

fn ranges(text: &Text, has_lines_only: bool) -> Vec<FoldingRange> {
    let mut folds = Folder::fold(text.as_str().as_bytes());
    folds.sort_by_key(|fold| fold.span);
    let ranges = folds.into_iter().filter_map(|Fold { span, kind, has_closer }| {
        let hides_closer = has_lines_only && has_closer;
        let end_line = text.lines().line_of(span.end).checked_sub(hides_closer.into())?;
        let start_line = Some(text.lines().line_of(span.start)).filter(|&line| line < end_line)?;
        let end_character = (!hides_closer).then(|| text.position(span.end).character);
        Some(FoldingRange {
            start_line,
            start_character: Some(text.position(span.start).character),
            end_line,
            end_character,
            kind: Some(kind),
            collapsed_text: None,
        })
    });
    ranges.collect()
}

struct Fold {
    span: Span,
    kind: Kind,
    /// Whether something on its last line, such as a brace, must stay in view.
    has_closer: bool,
}

#[derive(Default)]
struct Folder<'a> {
    text: &'a [u8],
    folds: Vec<Fold>,
    tree: Tree<'a>,
    /// Where each open `#pragma region` starts.
    regions: Vec<u32>,
    /// The comments or includes that the last token was one of.
    run: Option<Fold>,
}

impl<'a> Folder<'a> {
    fn fold(text: &'a [u8]) -> Vec<Fold> {
        // If each `#if` branch opens the same block, it folds from the last branch, so that it hides no other one.
        let mut folder = Self { text, tree: Tree::empty(text).following_last_branches(), ..Self::default() };
        for token in Lexer::new(text) {
            let (span, run) = (token.span, folder.run.take());
            match (token.kind, span.of_bytes(text)) {
                (TokenKind::Comment, comment) => {
                    let has_closer = matches!(comment, [b'/', b'*', .., b'*', b'/']);
                    let span = Span::new(span.start + 2, span.end - if has_closer { 2 } else { 0 });
                    folder.run = Some(Fold { span, kind: Kind::Comment, has_closer });
                }
                (TokenKind::Directive, _) => folder.directive(Directive::at(text, span)),
                (TokenKind::Literal, literal) if literal.contains(&b'\n') => {
                    folder.push(span.start + 1, span.end, Kind::Region)
                }
                _ => {}
            }
            folder.join_run(run, span.start);
            folder.tree.push(token);
        }
        for opener in std::mem::take(&mut folder.tree).nodes().filter(|it| it.is_opener()) {
            if let Some(closer) = opener.partner() {
                folder.push(opener.span().end, closer.span().start, Kind::Region);
            }
        }
        folder.folds.extend(folder.run);
        folder.folds
    }

    /// Joins the token at `start` to the run before it, or ends that run.
    fn join_run(&mut self, before: Option<Fold>, start: u32) {
        let Some(before) = before else { return };
        let breaks =
            memchr::memchr_iter(b'\n', Span::new(before.span.end, start).of_bytes(self.text)).count();
        match &mut self.run {
            Some(run) if run.kind == before.kind && (breaks <= 1 || run.kind == Kind::Imports) => {
                run.span.start = before.span.start;
            }
            _ => self.folds.push(before),
        }
    }

    fn push(&mut self, start: u32, end: u32, kind: Kind) {
        self.folds.push(Fold { span: Span::new(start, end), kind, has_closer: true });
    }

    fn directive(&mut self, directive: Directive) {
        let Directive { kind, span, .. } = directive;
        match kind {
            DirectiveKind::Include => {
                self.run = Some(Fold { span: Span::at(span.end), kind: Kind::Imports, has_closer: false })
            }
            DirectiveKind::Define => {
                let start = directive.words().next().map_or(span.end, |name| name.end);
                self.folds.push(Fold {
                    span: Span::new(start, span.end),
                    kind: Kind::Region,
                    has_closer: false,
                });
            }
            DirectiveKind::Else | DirectiveKind::Endif => {
                let Some(ended) = self.tree.conditionals().open().last() else { return };
                self.push(ended.start.span.end, span.start, Kind::Region);
            }
            DirectiveKind::Pragma => match directive.first_word() {
                Some(b"region") => self.regions.push(span.end),
                Some(b"endregion") => self
                    .regions
                    .pop()
                    .into_iter()
                    .for_each(|start| self.push(start, span.start, Kind::Region)),
                _ => {}
            },
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use cofferd_worker::text::Encoding;

    use super::*;

    fn lines(source: &str, has_lines_only: bool) -> Vec<(u32, u32)> {
        let found = ranges(&Text::new(source.into(), Encoding::Utf16), has_lines_only);
        found.iter().map(|range| (range.start_line, range.end_line)).collect()
    }

    #[test]
    fn brackets_comments_and_directives_fold() {
        let source = "#include <a>\n\n#include <b>\n// a\n// b\n\n// c\nvoid f(\"a\",\n int b) {\n \"}\";\n}\n\
                      /*\n\n*/\n#pragma region\n#define A \\\n 1\n#pragma endregion";
        assert_eq!(lines(source, false), [(0, 2), (3, 4), (7, 8), (8, 10), (11, 13), (14, 17), (15, 16)]);
        let with_lines_only = [(0, 2), (3, 4), (8, 9), (11, 12), (14, 16), (15, 16)];
        assert_eq!(lines(source, true), with_lines_only);
        assert_eq!(lines(&source.replace('\n', "\r\n"), true), with_lines_only);
    }

    #[test]
    fn adjacent_comments_of_both_styles_fold_as_one() {
        assert_eq!(
            lines("//! Brief.\n/*! More\n  and more. */\n\n/* a */\n// b\nint c;", false),
            [(0, 2), (4, 5)]
        );
    }

    #[test]
    fn branches_and_half_typed_code_leave_the_braces_paired() {
        let source = "{\n#if A\nif (a) {\n#else\nif (b) {\n#endif\nf(;\n}\n#if 0\n{\n#endif\n) }";
        assert_eq!(lines(source, false), [(0, 11), (1, 3), (3, 5), (4, 7), (8, 10)]);
    }
}
