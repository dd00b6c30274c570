//! Kinds of symbol as the client numbers them.

use cofferd_worker::protocol::names::SymbolKind;

use super::client::Client;

/// The numbers that a client knows for kinds of symbol.
#[derive(Clone, Copy)]
pub struct Kinds {
    /// Whether it knows those that came after the first version of LSP.
    has_later: bool,
}

impl Kinds {
    pub fn of(client: &Client) -> Self {
        let sets =
            ["/workspace/symbol/symbolKind/valueSet", "/textDocument/documentSymbol/symbolKind/valueSet"];
        let mut known = sets.into_iter().filter_map(|set| client.capability(set)?.as_array()).flatten();
        Self { has_later: known.any(|number| *number == 23) }
    }

    pub fn number(self, kind: SymbolKind) -> u8 {
        use SymbolKind::*;
        match kind {
            Module => 2,
            Using => 3,
            Namespace | NamespaceAlias => 3,
            Macro if self.has_later => 21,
            Enumerator if self.has_later => 22,
            Struct if self.has_later => 23,
            TemplateParameter if self.has_later => 26,
            Class | Struct | Union | TypeAlias => 5,
            Method | StaticMethod => 6,
            StaticField => 7,
            Field => 8,
            Constructor | Destructor => 9,
            Enum | Enumerator => 10,
            Concept => 11,
            Function | Conversion => 12,
            Variable | Parameter | TemplateParameter | Label => 13,
            Macro => 15,
        }
    }
}
