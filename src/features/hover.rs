//! Lays out a hover's facts as clangd does, since some clients pick its parts out.

use std::path::Path;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Occurrence, Roles, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::reading::{Hover, HoverQuery, Layout, Passing, PassingMode, Seen, TypeName};
use cofferd_worker::syntax::comments::clean;
use cofferd_worker::text::Span;
use rustc_hash::FxHashSet;

use crate::documents::Document;
use crate::features::caret::occurrences_at;
use crate::features::comments;
use crate::index::{Among, Reader};
use crate::lsp::markup::{Break, Format, Markup};
use crate::lsp::rpc::Params;
use crate::lsp::types;
use crate::project::config::Config;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/hover" => Some(serve),
        _ => None,
    },
    advertise: |_, server| server.lsp.hover_provider = Some(true.into()),
    ..Feature::EMPTY
};

fn serve(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    ask(session, id, Span::at(offset), Needs::Corrected)
}

fn ask(session: &mut Session, id: DocumentId, at: Span, needs: Needs) -> Outcome {
    let query = HoverQuery { macro_limit: session.documents().get(id)?.config.hover.macro_contents_limit };
    Step::query_needing(needs, id, at, query, move |session, at, hover| {
        let document = session.documents().get(id)?;
        if hover.as_ref().is_some_and(|hover| hover.may_be_misnumbered) {
            return ask(session, id, at, Needs::Exact);
        }
        if hover.iter().flat_map(|hover| &hover.seen).any(|seen| misses_declaration(seen, document)) {
            return ask(session, id, at, Needs::Declarations);
        }
        let Some(mut hover) = hover else { return reply(&()) };
        complete(&mut hover, document);
        let (format, config) = (session.client().supports.hover_format, document.config.clone());
        let (range, elsewhere) = (Some(document.text.range(hover.span)), defined_elsewhere(&hover, document));
        let answer = move |hover| {
            reply(&types::Hover { contents: render(&hover, format, &config).into_content().into(), range })
        };
        let Some(symbol) = elsewhere else { return answer(hover) };
        let origin = document.path.clone();
        Step::peek_index(
            move |reader| comment_at_definition(reader, symbol, &origin).unwrap_or_default(),
            move |_, documentation| answer(Hover { documentation, ..hover }),
        )
    })
}

/// The symbol, if it has no comment here and another file may define it.
fn defined_elsewhere(hover: &Hover, document: &Document) -> Option<SymbolId> {
    let id =
        occurrences_at(document, hover.span.start).first().filter(|_| hover.documentation.is_empty())?.symbol;
    let symbol = document.analysis().symbols.iter().find(|symbol| symbol.id == id)?;
    let has_body = symbol.kind.is_callable() || symbol.kind == SymbolKind::Variable;
    (has_body && !symbol.flags.intersects(SymbolFlags::INTERNAL | SymbolFlags::SYSTEM)).then_some(id)
}

fn comment_at_definition(reader: &Reader, id: SymbolId, origin: &Path) -> Option<String> {
    let (symbol, site) = reader.foremost(id, Among::All)?;
    let (comment, path) = (symbol.details?.comment?, site.range.path);
    let is_same = reader.projects_sharing(id, reader.projects_of(origin)).meets(reader.projects_of(&path));
    let text = (is_same && path != origin).then(|| std::fs::read(&path).ok())??;
    Some(clean(&String::from_utf8_lossy(comment.of_bytes(&text))))
}

/// Another declaration may name the parameters otherwise, and have a comment, a value or a layout.
fn misses_declaration(seen: &Seen, document: &Document) -> bool {
    let is_declaration = |it: &&Occurrence| it.symbol == seen.symbol && it.roles.contains(Roles::DECLARATION);
    let mut declarations = document.analysis().occurrences.iter().filter(is_declaration);
    declarations.any(|it| !it.span.is_empty() && !seen.declarations.iter().any(|span| span.overlaps(it.span)))
}

/// Corrects what a worker could tell only by spelling.
fn complete(hover: &mut Hover, document: &Document) {
    let analysis = document.analysis();
    // A word that is only spelled like one of a header's names is no use of it.
    if !hover.provided.is_empty() {
        let used = analysis.symbols.iter().filter(|it| !it.flags.contains(SymbolFlags::MEMBER));
        let used: FxHashSet<_> = used.map(|it| it.name.as_str()).collect();
        hover.provided.retain(|name| used.contains(name.as_str()));
    }
}

fn render(hover: &Hover, format: Format, config: &Config) -> Markup {
    let with_aka = |text: String, ty: &TypeName| match ty.aka.as_ref().filter(|_| config.hover.show_aka) {
        Some(aka) => format!("{text} (aka {aka})"),
        None => text,
    };
    let mut markup = Markup::new(format);
    markup.heading().text(&hover.kind).text(if hover.kind.is_empty() || hover.name.is_empty() {
        ""
    } else {
        " "
    });
    markup.code(&hover.name);
    if !hover.provider.is_empty() {
        markup.paragraph().text("provided by ").code(&hover.provider);
    }
    markup.add(Break::Rule);
    if let Some(ty) = &hover.returns {
        markup.paragraph().text("→ ").code(&with_aka(ty.written.clone(), ty));
    }
    if !hover.parameters.is_empty() {
        markup.paragraph().text("Parameters:");
    }
    for parameter in &hover.parameters {
        let default = parameter.default.as_ref().map(|value| format!(" = {value}")).unwrap_or_default();
        let declared = format!("{} {}", parameter.ty.written, parameter.name);
        markup.add(Break::Bullet).code(&with_aka(format!("{}{default}", declared.trim_end()), &parameter.ty));
    }
    if let Some(ty) = hover.ty.as_ref().filter(|_| hover.returns.is_none()) {
        markup.paragraph().text("Type: ").code(&with_aka(ty.written.clone(), ty));
    }
    if !hover.value.is_empty() {
        markup.paragraph().text("Value = ").code(&hover.value);
    }
    hover.layout.iter().for_each(|layout| write_layout(&mut markup, layout));
    hover.passing.iter().for_each(|passing| write_passing(&mut markup, passing));
    let as_parameter = comments::of_parameter(&hover.function_documentation, &hover.name);
    for comment in [&hover.documentation, &as_parameter] {
        comments::render(&mut markup, comment, config.comment_format);
    }
    if !hover.declaration.is_empty() {
        let scope = if hover.scope.is_empty() { String::new() } else { format!("// In {}\n", hover.scope) };
        markup.add(Break::Rule).code_block("cpp", &(scope + &hover.declaration));
    }
    write_provided(&mut markup, &hover.provided);
    markup
}

fn write_provided(markup: &mut Markup, names: &[String]) {
    const MOST_SHOWN: usize = 5;
    for (index, name) in names.iter().take(MOST_SHOWN).enumerate() {
        if index == 0 { markup.add(Break::Rule).text("provides ") } else { markup.text(", ") }.code(name);
    }
    if names.len() > MOST_SHOWN {
        markup.text(&format!(" and {} more", names.len() - MOST_SHOWN));
    }
}

fn write_layout(markup: &mut Markup, layout: &Layout) {
    let count = |number: u64, unit: &str| format!("{number} {unit}{}", if number == 1 { "" } else { "s" });
    let amount =
        |bits: u64| if bits.is_multiple_of(8) { count(bits / 8, "byte") } else { count(bits, "bit") };
    if let Some(offset) = layout.offset {
        let odd_bits =
            if offset.is_multiple_of(8) { String::new() } else { format!(" and {}", amount(offset % 8)) };
        markup.paragraph().text(&format!("Offset: {}{odd_bits}", count(offset / 8, "byte")));
    }
    let padding = match (layout.padding, layout.offset) {
        (0, _) => String::new(),
        (bits, Some(_)) => format!(" (+{} padding)", amount(bits)),
        (bits, None) => format!(" (with {} padding)", amount(bits)),
    };
    markup.paragraph().text(&format!(
        "Size: {}{padding}, alignment {}",
        amount(layout.size),
        amount(layout.alignment)
    ));
}

fn write_passing(markup: &mut Markup, passing: &Passing) {
    markup.paragraph().text(match passing.mode {
        PassingMode::Value if passing.parameter.is_empty() => "Passed by value",
        PassingMode::Value => "Passed",
        PassingMode::Reference => "Passed by reference",
        PassingMode::ConstReference => "Passed by const reference",
    });
    if !passing.parameter.is_empty() {
        markup.text(" as ").code(&passing.parameter);
    }
    if let Some(ty) = &passing.converted_to {
        markup.text(" (converted to ").code(ty).text(")");
    }
}
