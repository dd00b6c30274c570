//! What the client said about itself in `initialize`.

use std::path::PathBuf;

use cofferd_worker::text::Encoding;
use serde::Deserialize;
use serde_json::Value;

use super::markup::Format;
use super::types::{CompletionItemKind, SymbolKind};

pub const ENCODINGS: [(&str, Encoding); 3] =
    [("utf-8", Encoding::Utf8), ("utf-16", Encoding::Utf16), ("utf-32", Encoding::Utf32)];

/// Takes a URI, a position and the locations. A client that has it says so among its experimental commands.
pub const SHOW_REFERENCES: &str = "editor.action.showReferences";

#[derive(Debug, Default)]
pub struct Client {
    pub supports: Supports,
    pub initialization_options: Value,
    pub encoding: Encoding,
    /// The workspace's folder, with symbolic links resolved.
    pub root: Option<PathBuf>,
}

/// The client's capabilities, as far as the server cares.
#[derive(Debug, Default)]
pub struct Supports {
    /// The one that it likes best. `None` if it gave no choice.
    pub encoding: Option<Encoding>,
    pub cancelling_stale_requests: bool,
    pub progress: bool,
    /// Progress bars that need not be created first.
    pub implicit_progress: bool,
    pub document_changes: bool,
    /// Edits that the editor asks the user about.
    pub change_annotations: bool,
    pub code_action_literals: bool,
    /// Code actions whose edit is asked for once the user has chosen one.
    pub late_action_edits: bool,
    pub disabled_actions: bool,
    pub prepare_rename: bool,
    pub related_information: bool,
    pub diagnostic_categories: bool,
    pub actions_in_diagnostics: bool,
    pub hover_format: Format,
    pub symbol_trees: bool,
    /// The kinds of symbol that came after the first version of LSP.
    pub later_symbol_kinds: bool,
    pub reference_containers: bool,
    pub only_line_folding: bool,
    pub inactive_regions: bool,
    pub token_refresh: bool,
    pub lens_refresh: bool,
    pub show_references: bool,
    pub snippets: bool,
    /// Completion items whose edits start before the word.
    pub edits_near_caret: bool,
    pub label_details: bool,
    pub completion_tags: bool,
    pub completion_kinds: Vec<CompletionItemKind>,
    pub completion_format: Format,
    pub signature_help: bool,
    pub parameter_offsets: bool,
    pub signature_format: Format,
}

impl Supports {
    /// Each capability is read by itself, so one of an odd shape loses no other.
    pub fn read(capabilities: &Value) -> Self {
        let given = Given(capabilities);
        let symbol_kinds =
            ["/workspace/symbol/symbolKind/valueSet", "/textDocument/documentSymbol/symbolKind/valueSet"];
        let item = "/textDocument/completion/completionItem";
        let signature = "/textDocument/signatureHelp/signatureInformation";
        Self {
            encoding: given.encoding(),
            cancelling_stale_requests: given.has("/general/staleRequestSupport/cancel"),
            progress: given.has("/window/workDoneProgress"),
            implicit_progress: given.has("/window/implicitWorkDoneProgressCreate"),
            document_changes: given.has("/workspace/workspaceEdit/documentChanges"),
            change_annotations: given.has("/workspace/workspaceEdit/changeAnnotationSupport")
                && given.has("/workspace/workspaceEdit/documentChanges"),
            code_action_literals: given.has("/textDocument/codeAction/codeActionLiteralSupport"),
            disabled_actions: given.has("/textDocument/codeAction/disabledSupport"),
            late_action_edits: given.has("/textDocument/codeAction/codeActionLiteralSupport")
                && given.has("/textDocument/codeAction/dataSupport")
                && given.list("/textDocument/codeAction/resolveSupport/properties").contains(&"edit"),
            prepare_rename: given.has("/textDocument/rename/prepareSupport"),
            related_information: given.has("/textDocument/publishDiagnostics/relatedInformation"),
            diagnostic_categories: given.has("/textDocument/publishDiagnostics/categorySupport"),
            actions_in_diagnostics: given.has("/textDocument/publishDiagnostics/codeActionsInline"),
            hover_format: given.format("/textDocument/hover/contentFormat"),
            symbol_trees: given.has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            later_symbol_kinds: symbol_kinds.iter().any(|set| given.list(set).contains(&SymbolKind::Struct)),
            reference_containers: given.has("/textDocument/references/container"),
            only_line_folding: given.has("/textDocument/foldingRange/lineFoldingOnly"),
            inactive_regions: given.has("/textDocument/inactiveRegionsCapabilities/inactiveRegions"),
            token_refresh: given.has("/workspace/semanticTokens/refreshSupport"),
            lens_refresh: given.has("/workspace/codeLens/refreshSupport"),
            show_references: given.list("/experimental/commands/commands").contains(&SHOW_REFERENCES),
            snippets: given.has(&format!("{item}/snippetSupport")),
            edits_near_caret: given.has("/textDocument/completion/editsNearCursor"),
            label_details: given.has(&format!("{item}/labelDetailsSupport")),
            completion_tags: given.has(&format!("{item}/tagSupport")),
            completion_kinds: given.list("/textDocument/completion/completionItemKind/valueSet"),
            completion_format: given.format(&format!("{item}/documentationFormat")),
            signature_help: given.has("/textDocument/signatureHelp"),
            parameter_offsets: given.has(&format!("{signature}/parameterInformation/labelOffsetSupport")),
            signature_format: given.format(&format!("{signature}/documentationFormat")),
        }
    }
}

/// The capabilities as they came, to be looked up by JSON pointer.
struct Given<'a>(&'a Value);

impl<'a> Given<'a> {
    /// Some clients put clangd's extensions under `experimental`.
    fn get(&self, pointer: &str) -> Option<&'a Value> {
        let experimental = || self.0.get("experimental")?.pointer(pointer);
        self.0.pointer(pointer).or_else(experimental).filter(|value| !value.is_null())
    }

    /// Whether a capability is present, and not `false`.
    fn has(&self, pointer: &str) -> bool {
        self.get(pointer).is_some_and(|value| *value != false)
    }

    /// Those entries of a list that have the right type.
    fn list<T: Deserialize<'a>>(&self, pointer: &str) -> Vec<T> {
        let entries = self.get(pointer).and_then(Value::as_array).into_iter().flatten();
        entries.filter_map(|entry| T::deserialize(entry).ok()).collect()
    }

    fn format(&self, pointer: &str) -> Format {
        Format::preferred(self.list(pointer).into_iter())
    }

    /// clangd's own key wins over the standard one.
    fn encoding(&self) -> Option<Encoding> {
        let pointer =
            ["/offsetEncoding", "/general/positionEncodings"].into_iter().find(|it| self.has(it))?;
        let known = |offered: &str| ENCODINGS.iter().find(|(name, _)| *name == offered);
        Some(
            self.list(pointer).into_iter().find_map(known).map_or(Encoding::Utf16, |&(_, encoding)| encoding),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_capability_loses_no_other() {
        let supports = Supports::read(&json!({
            "window": 7,
            "general": {"positionEncodings": [null, "utf-7", "utf-8"]},
            "textDocument": {
                "hover": {"contentFormat": "markdown"},
                "rename": {"prepareSupport": true},
                "completion": {"completionItemKind": {"valueSet": ["all", -1, 22]}},
            },
            "experimental": {"textDocument": {"completion": {"editsNearCursor": true}}},
        }));
        assert!(supports.prepare_rename && supports.edits_near_caret && !supports.progress);
        assert_eq!((supports.encoding, supports.hover_format), (Some(Encoding::Utf8), Format::Plain));
        assert_eq!(supports.completion_kinds, [CompletionItemKind::Struct]);
    }
}
