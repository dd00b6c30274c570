//! The nested ranges around a place.

use crate::clang::{Cursor, Kind};
use crate::features::names::is_instantiation;
use crate::parse::ParsedFile;
use crate::protocol::reading::SelectionQuery;
use crate::syntax::lexer::word_at;
use crate::text::Span;

/// For each caret: the spans around it from the outermost in, then an empty span at the caret itself.
pub fn query(file: &ParsedFile, _at: Span, query: &SelectionQuery) -> Vec<Span> {
    let mut found = Vec::new();
    for &caret in &query.carets {
        let word = word_at(file.text().as_bytes(), caret);
        let path = ancestors(file, if word.is_empty() { Span::at(caret) } else { word });
        let mut chain: Vec<Span> = Vec::new();
        for span in path.into_iter().map(|(_, span)| span).chain([word]).filter(|span| !span.is_empty()) {
            if chain.last().is_none_or(|&outer| outer != span && outer.covers(span)) {
                chain.push(span);
            }
        }
        found.extend(chain.into_iter().chain([Span::at(caret)]));
    }
    found
}

/// The nodes that cover `at` with their spans, from the outermost in.
pub fn ancestors(file: &ParsedFile, at: Span) -> Vec<(Cursor<'_>, Span)> {
    let mut outermost = file.top_level_near(at);
    outermost.retain(|&it| is_written(it));
    descend(file, outermost, at)
}

/// The end of [`ancestors`], from the declaration that holds `expression` in. This spares a walk over the file.
pub fn near_ancestors<'u>(file: &'u ParsedFile, expression: Cursor<'u>, at: Span) -> Vec<(Cursor<'u>, Span)> {
    let holder = expression.semantic_parent().filter(|_| expression.is_expression());
    Some(descend(file, holder.into_iter().collect(), at))
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| ancestors(file, at))
}

/// The outermost declarations that are written in the region.
pub fn declarations(file: &ParsedFile) -> Vec<Cursor<'_>> {
    let mut found = file.top_level();
    found.retain(|&it| is_written(it));
    found
}

/// Whether a top-level cursor is neither the preprocessor's nor an instantiation.
pub fn is_written(cursor: Cursor<'_>) -> bool {
    !matches!(cursor.kind(), Kind::MacroDefinition | Kind::MacroExpansion | Kind::InclusionDirective)
        && !is_instantiation(cursor)
}

fn descend<'u>(file: &'u ParsedFile, mut candidates: Vec<Cursor<'u>>, at: Span) -> Vec<(Cursor<'u>, Span)> {
    // The extent of a node in a long chain costs as much as the chain below it.
    const DEPTH_LIMIT: usize = 2000;
    let mut path = Vec::new();
    while path.len() < DEPTH_LIMIT {
        let placed = candidates.into_iter().filter_map(|cursor| Some((cursor, file.span(cursor.extent())?)));
        // A caret between two nodes belongs to the one after it.
        let covering = placed.filter(|(_, span)| span.covers(at));
        let Some(inner) = covering.min_by_key(|(_, span)| (!span.contains(at.start), span.len())) else {
            break;
        };
        path.push(inner);
        candidates = inner.0.children();
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    #[test]
    fn each_caret_gets_the_syntax_around_it() {
        let fixture = Fixture::new("«int f(int a) «{ «return «««a$0» * 2» + 1»»; }»»\n$0\n");
        let Fixture { files, .. } = &fixture;
        let found = query(&fixture.parse(), Span::at(0), &SelectionQuery { carets: files[0].carets.clone() });
        let carets = files[0].carets.iter().map(|&caret| Span::at(caret));
        assert_eq!(found, files[0].spans.iter().copied().chain(carets).collect::<Vec<_>>());
    }
}
