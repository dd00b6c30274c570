//! Looks at the edited files for what else the new name means in them.

use cofferd_worker::protocol::names::{Roles, SymbolId};
use cofferd_worker::syntax::blocks::Blocks;
use cofferd_worker::syntax::file_kinds::{FileKind, is_implementation};
use cofferd_worker::syntax::keywords::is_cxx_keyword;
use cofferd_worker::syntax::lexer::{Lexer, TokenKind};
use cofferd_worker::syntax::spellings::{Access, Context, Spelling};

use super::words::{Decision, File};
use super::{Plan, hazards, search};
use crate::features::checker::consent::listed;
use crate::features::merged_index::MergedIndex;

/// Which symbol a bare word is of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Renamed,
    /// One that has the new name already.
    Other,
    /// The same, in code that no parse has seen.
    Uncompiled,
}

/// False only if `review` would find nothing.
pub(super) fn needs_review(plan: &Plan, name: &str) -> bool {
    is_cxx_keyword(name.as_bytes()) || plan.written_files().any(|file| search::spells(&file.text, name))
}

/// Adds the units that a check must try, and a caveat for the code that no check sees.
pub(super) fn review(index: &MergedIndex, plan: &mut Plan, name: &str) {
    let mut uncompiled = index.references(SymbolId::unresolved(name.as_bytes()));
    uncompiled.retain(|site| !site.roles.intersects(Roles::DEPENDENT | Roles::IN_MACRO));
    let (mut affected, mut clashes) = (std::mem::take(&mut plan.affected), Vec::new());
    for file in plan.written_files() {
        // The user's file is C, or the name would have been refused.
        let is_keyword = is_cxx_keyword(name.as_bytes()) && may_be_read_as_cxx(file);
        if is_keyword && !is_implementation(&file.path) {
            affected.headers.push(file.path.clone());
        } else if is_keyword || !plan.is_local && hazards::has_bare_word(file, name) {
            affected.files.push(file.path.clone());
        }
        let own = uncompiled.iter().filter(|site| site.range.path == file.path);
        let starts: Vec<_> = own.map(|site| file.offset(site.range.start)).collect();
        if !starts.is_empty() {
            clashes.extend(first_clash(file, name, &starts).map(|offset| file.shown_at(offset)));
        }
    }
    plan.affected = affected;
    if !clashes.is_empty() {
        plan.caveats.push(format!("code that is not compiled has another `{name}` at {}", listed(&clashes)));
    }
}

fn may_be_read_as_cxx(file: &File) -> bool {
    match is_implementation(&file.path) {
        true => FileKind::of(&file.path).language().is_some_and(|it| it.is_cxx()),
        false => search::spells(&file.text, "__cplusplus"),
    }
}

/// The first of the `uncompiled` spellings of `name` that would hide the renamed symbol, or be taken for it.
fn first_clash(file: &File, name: &str, uncompiled: &[u32]) -> Option<u32> {
    let renamed = file.words.iter().filter(|word| word.decision != Decision::Leave);
    let owner =
        |it: &Spelling| if uncompiled.contains(&it.span.start) { Owner::Uncompiled } else { Owner::Other };
    let mut words: Vec<_> = file.spellings(name).into_iter().map(|it| (it, owner(&it))).collect();
    words.extend(renamed.map(|word| (word.spelling, Owner::Renamed)));
    words.retain(|(it, _)| it.context == Context::Code && it.access == Access::Plain && !it.is_label);
    words.sort_by_key(|(it, _)| it.span);

    // Each declaration with where it is, and the depth of its block.
    let mut blocks = Blocks::<(Owner, u32, usize)>::default();
    let mut words = words.into_iter().peekable();
    for token in Lexer::new(&file.text).code().filter(|it| it.kind != TokenKind::Directive) {
        blocks.step(token.span.of_bytes(&file.text));
        while let Some((word, owner)) = words.next_if(|(it, _)| it.span.start < token.span.end) {
            let depth = blocks.depth() + usize::from(blocks.is_in_parentheses());
            match (owner, blocks.visible().next().copied()) {
                (Owner::Renamed, Some((Owner::Uncompiled, other, _))) => return Some(other),
                (Owner::Uncompiled, Some((Owner::Renamed, _, own_depth))) => {
                    let is_redeclared = word.may_declare && own_depth == depth;
                    // A use under a global may mean a member, which hides both.
                    let is_captured = !word.may_declare && own_depth > 0;
                    if is_redeclared || is_captured {
                        return Some(word.span.start);
                    }
                }
                _ => {}
            }
            if word.may_declare {
                blocks.declare((owner, word.span.start, depth));
            }
        }
    }
    None
}
