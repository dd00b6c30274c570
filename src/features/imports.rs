//! Requests about the module's name in an `import` or `module` line, which Clang has no answers for.

use std::sync::Arc;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::syntax::tree::Tree;
use cofferd_worker::text::Span;

use crate::documents::Need;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    self, CompletionItem, CompletionItemKind, CompletionList, Location, Range, TextEdit,
};
use crate::modules;
use crate::modules::{Declarations, Providers};
use crate::project::Projects;
use crate::project::scan::ModuleLine;
use crate::session::{Feature, Handler, Outcome, Session, Step, reply};

/// It goes before the features whose methods it shares, and passes on what is not about a module's name.
pub const FEATURE: Feature = Feature { route, ..Feature::EMPTY };

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "textDocument/definition" => |session, params| locate(session, params, "textDocument/definition"),
        "textDocument/declaration" => |session, params| locate(session, params, "textDocument/declaration"),
        "textDocument/completion" => complete,
        _ => return None,
    })
}

fn pass_on(feature: Feature, method: &str, session: &mut Session, params: Params) -> Outcome {
    (feature.route)(method).ok_or_else(|| ResponseError::method_not_found(method))?(session, params)
}

fn locate(session: &mut Session, params: Params, method: &'static str) -> Outcome {
    let (id, offset) = session.caret(params)?;
    let lines = session.documents().get(id)?.module_lines();
    let Some((line, name)) = modules::imports(&lines).find(|(line, _)| line.span.contains(offset)) else {
        return pass_on(super::definition::FEATURE, method, session, params);
    };
    let (line, params) = (line.clone(), params.0.map(ToOwned::to_owned));
    Step::document(id, Need::Analysis, move |session| {
        if modules::is_declaration(&line, session.documents().get(id)?.analysis()) {
            return pass_on(super::definition::FEATURE, method, session, Params(params.as_deref()));
        }
        let Some(path) = session.documents().get(id)?.module_source(&name) else { return reply(&[(); 0]) };
        let (uri, encoding) = (session.uri(&path), session.client().encoding);
        let open = session.documents().at_path(&path).map(|open| {
            let lines = open.module_lines();
            lines.iter().find(|line| !line.is_import).map(|line| open.text.position(line.span.start))
        });
        let on_disk = move |projects: &Projects| {
            let start =
                projects.graph().source(&path)?.modules.iter().find(|line| !line.is_import)?.span.start;
            let text = std::fs::read(&path).ok()?;
            Some(types::position(
                cofferd_worker::syntax::lines::Lines::of_file(&text).point(&text, start),
                encoding,
            ))
        };
        Step::read_project(
            move |projects| open.unwrap_or_else(|| on_disk(projects)).unwrap_or_default(),
            |_, start| reply(&[Location { uri: uri.into(), range: Range { start, end: start } }]),
        )
    })
}

fn complete(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    let document = session.documents().get(id)?;
    let before = Span::new(0, offset).of(document.text.as_str());
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default().trim_start();
    let typed = line
        .strip_prefix("export ")
        .unwrap_or(line)
        .trim_start()
        .strip_prefix("import ")
        .map(str::trim_start);
    let is_name =
        |typed: &&str| typed.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '.' | ':'));
    let is_at_file_scope = || {
        let tree = Tree::new(before.as_bytes(), Span::new(0, offset));
        ModuleLine::may_start_at(&tree, offset - line.len() as u32)
    };
    let typed = typed.filter(|typed| is_name(typed) && is_at_file_scope());
    let Some(typed) = typed.map(|typed| Span::new(offset - typed.len() as u32, offset)) else {
        return pass_on(super::completion::FEATURE, "textDocument/completion", session, params);
    };
    let (range, path, known) =
        (document.text.range(typed), document.path.clone(), session.module_providers());
    Step::read_project(
        move |projects| known.unwrap_or_else(|| Arc::new(Providers::scan(projects, &path))),
        move |session, providers| {
            reply(&CompletionList {
                items: importable(session, id, &providers, range)?,
                ..Default::default()
            })
        },
    )
}

/// The whole modules but the file's own, and the partitions of its own.
fn importable(
    session: &Session,
    id: DocumentId,
    providers: &Providers,
    range: Range,
) -> Result<Vec<CompletionItem>, ResponseError> {
    let lines = session.documents().get(id)?.module_lines();
    let own = lines.iter().find(|line| !line.is_import).and_then(|line| line.name.split(':').next());
    let provided = Declarations::of(&lines).provides;
    let others = providers.names().filter(|name| Some(*name) != provided.as_deref() && Some(*name) != own);
    let spelled = others.filter_map(|name| match name.split_once(':') {
        Some((module, _)) => name.get(module.len()..).filter(|_| Some(module) == own),
        None => Some(name),
    });
    let item = |name: &str| CompletionItem {
        label: name.into(),
        kind: Some(CompletionItemKind::Module),
        filter_text: Some(name.into()),
        sort_text: Some(name.into()),
        text_edit: Some(TextEdit { range, new_text: name.into() }.into()),
        ..CompletionItem::default()
    };
    Ok(spelled.map(item).collect())
}
