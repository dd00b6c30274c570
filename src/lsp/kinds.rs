//! Our kinds of symbol as those that the client knows.

use cofferd_worker::protocol::names::SymbolKind;

use super::client::Client;
use super::types::SymbolKind as Kind;

pub fn symbol_kind(client: &Client, kind: SymbolKind) -> Kind {
    use SymbolKind::*;
    let has_later = client.supports.later_symbol_kinds;
    match kind {
        Module => Kind::Module,
        Using | Namespace | NamespaceAlias => Kind::Namespace,
        Macro if has_later => Kind::Null,
        Enumerator if has_later => Kind::EnumMember,
        Struct if has_later => Kind::Struct,
        TemplateParameter if has_later => Kind::TypeParameter,
        Class | Struct | Union | TypeAlias => Kind::Class,
        Method | StaticMethod => Kind::Method,
        StaticField => Kind::Property,
        Field => Kind::Field,
        Constructor | Destructor => Kind::Constructor,
        Enum | Enumerator => Kind::Enum,
        Concept => Kind::Interface,
        Function | Conversion => Kind::Function,
        Variable | Parameter | TemplateParameter | Label => Kind::Variable,
        Macro => Kind::String,
    }
}
