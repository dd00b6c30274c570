//! Declares the copy and move members that a class has implicitly, as it has them.

use super::selection::{Node, Selection};
use super::{Proposal, Verdict, classes, require, traits};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind};
use crate::text::Edit;

/// How many levels of members are looked into.
const DEEPEST: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
struct Member {
    moves: bool,
    assigns: bool,
}

const MEMBERS: [Member; 4] = [
    Member { moves: false, assigns: false },
    Member { moves: true, assigns: false },
    Member { moves: false, assigns: true },
    Member { moves: true, assigns: true },
];

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let class = classes::selected(selection)
        .filter(|it| selection.standard() >= 11 && !classes::is_union(it.cursor))?;
    let declared = class.cursor.children();
    let missing = MEMBERS.into_iter().filter(|it| it.among(&declared).is_none());
    // Where a copy serves for a move, declaring the move would change what runs.
    let is_implicit = |it: &Member| {
        !it.moves || has_implicit_moves(&declared) || it.copying().is_deleted(class.cursor, DEEPEST)
    };
    let missing: Vec<_> = missing.filter(is_implicit).collect();
    let kinds = match (missing.iter().any(|it| !it.moves), missing.iter().any(|it| it.moves)) {
        (true, true) => "copy/move",
        (true, false) => "copy",
        (false, true) => "move",
        (false, false) => return None,
    };
    Some(Proposal::written(format!("Declare implicit {kinds} members"), declare(selection, class, &missing)))
}

fn declare<'u>(selection: &Selection<'u>, class: Node<'u>, missing: &[Member]) -> Verdict<Vec<Edit>> {
    classes::require_room_for_constructor(selection, class)?;
    let name = class.cursor.spelling();
    let has_constructor = class.cursor.children().into_iter().any(traits::is_constructor);
    let ends_aggregate = selection.standard() >= 20 && classes::is_aggregate(class.cursor);
    require(
        !ends_aggregate || classes::brace_lists(selection.text, &name).is_empty(),
        "The class could no longer be initialised with a list of its fields.",
    )?;
    // Declaring a constructor takes away the implicit default one.
    let mut lines = Vec::new();
    if !has_constructor && classes::has_implicit_default_constructor(class.cursor) {
        lines.push(format!("{name}() = default;"));
    }
    for member in missing {
        let parameter = if member.moves { format!("{name} &&") } else { format!("const {name} &") };
        let head = if member.assigns { format!("{name} &operator=") } else { name.clone() };
        let definition = if member.is_deleted(class.cursor, DEEPEST) { "delete" } else { "default" };
        lines.push(format!("{head}({parameter}) = {definition};"));
    }
    Ok(vec![classes::add_public(selection, class, &lines.join("\n"))])
}

fn has_implicit_moves(declared: &[Cursor<'_>]) -> bool {
    MEMBERS.iter().all(|it| it.among(declared).is_none())
        && !declared.iter().any(|it| it.kind() == Kind::Destructor)
}

impl Member {
    fn copying(self) -> Self {
        Self { moves: false, ..self }
    }

    fn among<'u>(self, declared: &[Cursor<'u>]) -> Option<Cursor<'u>> {
        let is_assignment = |it: Cursor<'u>| {
            let parameter = it.arguments().next().filter(|_| it.spelling() == "operator=")?.ty()?.canonical();
            let class = parameter.non_reference().declaration()?;
            let moves = parameter.kind() == TypeKind::RValueReference;
            Some(class.spelling() == it.semantic_parent()?.spelling() && moves == self.moves)
        };
        declared.iter().copied().find(|&it| match self {
            Self { assigns: true, .. } => it.kind() == Kind::CXXMethod && is_assignment(it) == Some(true),
            Self { moves: true, .. } => it.is_move_constructor(),
            Self { moves: false, .. } => it.is_copy_constructor(),
        })
    }

    /// Whether a class certainly cannot do this. In doubt `= default` is right, since it may also mean deleted.
    fn is_deleted(self, class: Cursor<'_>, depth: u32) -> bool {
        let declared = traits::members(class);
        match self.among(&declared) {
            Some(member) => {
                member.is_deleted() || member.access() == Some(Access::Private) && depth < DEEPEST
            }
            None if self.moves && !has_implicit_moves(&declared) => self.copying().is_deleted(class, depth),
            None if !self.moves && MEMBERS.iter().any(|it| it.moves && it.among(&declared).is_some()) => true,
            None => {
                let parts = class.ty().map(traits::parts).unwrap_or_default();
                // A move that a part forbids falls back on the copy.
                let forbids = |member: Self| parts.iter().any(|&part| member.is_deleted_for(part, depth));
                forbids(self) && forbids(self.copying())
            }
        }
    }

    fn is_deleted_for(self, part: Type<'_>, depth: u32) -> bool {
        let part = part.canonical();
        let class = part.declaration().filter(|_| traits::is_record(part) && depth > 0);
        self.assigns && (part.is_reference() || part.is_const())
            || class.is_some_and(|it| self.is_deleted(it, depth - 1))
    }
}
