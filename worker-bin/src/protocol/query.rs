//! The table of questions about one place in a parsed file.

use serde::{Deserialize, Serialize};

use super::analysis::ParseId;
use super::changes::{TweakEdits, TweakOffer, TweakQuery, TweaksQuery};
use super::completion::{Callee, CalleeQuery};
use super::input::DocumentId;
use super::names::{JumpsQuery, RenameFacts, RenameQuery, Target, TargetsQuery};
use super::reading::{AstNode, AstQuery, Hover, HoverQuery, SelectionQuery};
use crate::text::{Span, Spanned};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueryJob {
    pub document: DocumentId,
    pub parse: ParseId,
    /// The caret or selection, in the offsets of that parse.
    pub at: Span,
    pub query: Query,
}

/// Which parse can answer a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Any that has seen the code around the place as it is now: a focused one, or an older full one.
    Nearby,
    /// The same, and one that has recovered from any misspelling before the place as the exact parse does.
    Corrected,
    /// The same, and one that has read all of the file's declarations.
    Declarations,
    /// A full parse of the current text.
    Exact,
}

/// One row of the table, for callers that want the answer in its own type.
pub trait TypedQuery: Into<Query> {
    type Answer: Spanned;
    const NEEDS: Needs;

    /// `None` if the answer is to another kind of query.
    fn answer(answer: Answer) -> Option<Self::Answer>;
}

macro_rules! queries {
    ($($variant:ident($needs:ident): $query:ty => $answer:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Query {
            $($variant($query),)*
        }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Answer {
            $($variant(Box<$answer>),)*
        }

        impl Spanned for Answer {
            fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
                match self {
                    $(Answer::$variant(answer) => answer.visit_spans(visit),)*
                }
            }
        }

        $(
            impl From<$query> for Query {
                fn from(query: $query) -> Query {
                    Query::$variant(query)
                }
            }

            impl TypedQuery for $query {
                type Answer = $answer;
                const NEEDS: Needs = Needs::$needs;

                fn answer(answer: Answer) -> Option<$answer> {
                    if let Answer::$variant(answer) = answer { Some(*answer) } else { None }
                }
            }
        )*
    };
}

queries! {
    Hover(Corrected): HoverQuery => Option<Hover>,
    Targets(Corrected): TargetsQuery => Vec<Target>,
    Jumps(Nearby): JumpsQuery => Vec<Span>,
    Tweaks(Nearby): TweaksQuery => Vec<TweakOffer>,
    Callee(Nearby): CalleeQuery => Callee,
    Selection(Exact): SelectionQuery => Vec<Span>,
    Ast(Exact): AstQuery => Option<AstNode>,
    Rename(Exact): RenameQuery => RenameFacts,
    Tweak(Exact): TweakQuery => TweakEdits,
}
