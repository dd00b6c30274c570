//! The requests that a sweep sends.

use self::When::*;

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Once,
    /// For what starts clang-format.
    EachLine,
    EachCaret,
    /// For each item in the result of this method.
    After(&'static str),
}

/// Each request that an editor can send, with the capability that announces it.
pub const REQUESTS: &[(&str, &str, When)] = &[
    ("textDocument/hover", "hover", EachCaret),
    ("textDocument/definition", "definition", EachCaret),
    ("textDocument/declaration", "declaration", EachCaret),
    ("textDocument/typeDefinition", "typeDefinition", EachCaret),
    ("textDocument/implementation", "implementation", EachCaret),
    ("textDocument/references", "references", EachCaret),
    ("textDocument/documentHighlight", "documentHighlight", EachCaret),
    ("textDocument/symbolInfo", "", EachCaret),
    ("textDocument/completion", "completion", EachCaret),
    ("textDocument/signatureHelp", "signatureHelp", EachCaret),
    ("textDocument/prepareRename", "rename", EachCaret),
    ("textDocument/rename", "rename", EachCaret),
    ("textDocument/prepareCallHierarchy", "callHierarchy", EachCaret),
    ("callHierarchy/incomingCalls", "callHierarchy", After("textDocument/prepareCallHierarchy")),
    ("callHierarchy/outgoingCalls", "callHierarchy", After("textDocument/prepareCallHierarchy")),
    ("textDocument/prepareTypeHierarchy", "standardTypeHierarchy", EachCaret),
    ("typeHierarchy/supertypes", "standardTypeHierarchy", After("textDocument/prepareTypeHierarchy")),
    ("typeHierarchy/subtypes", "standardTypeHierarchy", After("textDocument/prepareTypeHierarchy")),
    ("textDocument/typeHierarchy", "typeHierarchy", EachCaret),
    ("typeHierarchy/resolve", "typeHierarchy", After("textDocument/typeHierarchy")),
    ("textDocument/selectionRange", "selectionRange", EachCaret),
    ("textDocument/ast", "ast", Once),
    ("textDocument/ast", "ast", EachCaret),
    ("textDocument/codeAction", "codeAction", EachCaret),
    ("workspace/executeCommand", "executeCommand", After("textDocument/codeAction")),
    ("textDocument/inlayHint", "inlayHint", EachCaret),
    ("clangd/inlayHints", "clangdInlayHints", Once),
    ("textDocument/semanticTokens/full", "semanticTokens", Once),
    ("textDocument/semanticTokens/full/delta", "semanticTokens", After("textDocument/semanticTokens/full")),
    ("textDocument/semanticTokens/range", "semanticTokens", EachCaret),
    ("textDocument/documentSymbol", "documentSymbol", Once),
    ("textDocument/documentLink", "documentLink", Once),
    ("textDocument/foldingRange", "foldingRange", Once),
    ("textDocument/switchSourceHeader", "", Once),
    ("textDocument/codeLens", "codeLens", Once),
    ("codeLens/resolve", "codeLens", After("textDocument/codeLens")),
    ("textDocument/formatting", "documentFormatting", Once),
    ("textDocument/rangeFormatting", "documentRangeFormatting", EachLine),
    ("textDocument/rangesFormatting", "documentRangeFormatting", EachLine),
    ("textDocument/onTypeFormatting", "documentOnTypeFormatting", EachLine),
    ("workspace/symbol", "workspaceSymbol", EachCaret),
    ("$/memoryUsage", "memoryUsage", Once),
    ("sync", "", Once),
];
