//! Includes that the file does not use, and that it still compiles without.

use std::cell::OnceCell;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::pragmas::Pragmas;
use super::{Check, is_same_header, words};
use crate::clang::{Kind, Visit};
use crate::features::tweaks::traits;
use crate::headers::standard;
use crate::protocol::analysis::Include;
use crate::protocol::changes::KnownHeader;
use crate::protocol::diagnostic::{Diagnostic, Fix, Severity, Source, Tag};
use crate::protocol::names::SymbolFlags;
use crate::syntax::lexer::Lexer;
use crate::text::{Edit, Span};

/// Headers that the language itself uses, each with a sign that a file may need it.
const LANGUAGE_SUPPORT: [(&str, &str); 6] = [
    ("new", "new"),
    ("typeinfo", "typeid"),
    ("initializer_list", "{"),
    ("compare", "<=>"),
    ("coroutine", "co_"),
    ("tuple", "auto"),
];

/// What the file takes from its headers.
struct Uses {
    /// The headers that declare what it refers to.
    needed: FxHashSet<u32>,
    /// For each word that it spells, the headers that declare such a name. One of them will do.
    spelled: Vec<Vec<u32>>,
    /// Those with a macro that a directive among the includes spells.
    tested: FxHashSet<u32>,
    standard: FxHashSet<&'static str>,
    /// The headers that define the types of its expressions. Finding them takes a walk.
    types: OnceCell<FxHashSet<u32>>,
}

pub fn find(check: &Check, bound: u32) -> Vec<Diagnostic> {
    let (text, graph) = (check.file.text(), &check.graph);
    // A file of nothing but includes is there to pass them on.
    if Lexer::new(text.as_bytes()).code().next().is_none() {
        return Vec::new();
    }
    let leading = check.analysis.includes.iter().filter(|include| include.span.start < bound);
    let roots: Vec<_> =
        leading.filter_map(|include| Some((include, graph.find(include.target.as_ref()?)?))).collect();
    let (uses, pragmas) = (Uses::of(check, bound), Pragmas::of(text.as_bytes()));
    let used: FxHashSet<_> = uses.needed.iter().chain(uses.spelled.iter().flatten()).copied().collect();
    let ranks_without = |removed: &[usize]| {
        graph.ranks(
            roots.iter().map(|&(_, header)| header).enumerate().filter(|(rank, _)| !removed.contains(rank)),
        )
    };
    let (before, mut removed) = (OnceCell::new(), Vec::new());
    for (rank, &(include, header)) in roots.iter().enumerate() {
        if !pragmas.keeps(include.directive.start) && looks_unused(check, &uses, &used, include, header) {
            // Each is judged with those before it gone, so that all can be removed together.
            removed.push(rank);
            if !uses.survive(check, before.get_or_init(|| ranks_without(&[])), &ranks_without(&removed)) {
                removed.pop();
            }
        }
    }
    removed.into_iter().map(|rank| finding(check, roots[rank].0)).collect()
}

fn looks_unused(check: &Check, uses: &Uses, used: &FxHashSet<u32>, include: &Include, number: u32) -> bool {
    let (file, graph, name) = (check.file, &check.graph, check.name_of(include));
    let (header, language) = (graph.header(number), file.input.command.language);
    if !header.is_guarded && !header.is_system
        || header.is_always_kept
        || check.ignores(&header.path.to_string_lossy())
    {
        return false;
    }
    let names_this = |&it: &u32| {
        graph.header(it).public_name.as_ref().is_some_and(|it| it.trim_matches(['"', '<', '>']) == name)
    };
    if graph.with_exports(number).iter().any(|it| used.contains(it)) || used.iter().any(names_this) {
        return false;
    }
    if header.is_system && standard::is_header(language, name) {
        // `<cstdlib>` stands for `<stdlib.h>`, which declares more than the standard lists.
        let is_wrapped = |&it: &u32| {
            graph.header(it).path.file_name().is_some_and(|it| is_same_header(name, &it.to_string_lossy()))
        };
        return !uses.standard.iter().any(|provider| is_same_header(name, provider))
            && !used.iter().any(is_wrapped);
    }
    let is_angled = include.span.of(file.text()).starts_with('<');
    header.is_guarded
        && (check.policy.angled || !is_angled)
        && header.path.file_stem() != file.path().file_stem()
}

impl Uses {
    fn of(check: &Check, bound: u32) -> Self {
        let (graph, text, language) =
            (&check.graph, check.file.text().as_bytes(), check.file.input.command.language);
        let declaring = check.names.declaring_files.values().flatten();
        let system = check.names.symbols.iter().filter(|symbol| symbol.flags.contains(SymbolFlags::SYSTEM));
        let mut standard: FxHashSet<_> =
            system.flat_map(|it| check.standard_providers(it)).map(|it| it.header).collect();
        let mut spelled = Vec::new();
        for word in words::of(text) {
            let declarers = graph.declarers(word);
            if declarers.iter().any(|&header| graph.header(header).is_system) {
                let name = str::from_utf8(word.text).unwrap_or_default();
                let scopes = [""].into_iter().chain(word.may_be_standard.then_some("std::"));
                standard.extend(
                    scopes.flat_map(|scope| standard::find(language, scope, name)).map(|it| it.header),
                );
            }
            spelled.extend(Some(declarers).filter(|declarers| !declarers.is_empty()));
        }
        let tested = words::of(Span::new(0, bound).of_bytes(text))
            .into_iter()
            .flat_map(|word| graph.declarers(word))
            .collect();
        Self {
            needed: declaring.filter_map(|path| graph.find(path)).collect(),
            spelled,
            tested,
            standard,
            types: OnceCell::new(),
        }
    }

    /// Whether the file still compiles when its headers come in with the includes ranked `after`.
    fn survive(&self, check: &Check, before: &[Option<usize>], after: &[Option<usize>]) -> bool {
        let graph = &check.graph;
        let stays = |&header: &u32| before[header as usize] == after[header as usize];
        let is_lost = |&header: &u32| !stays(&header) && after[header as usize].is_none();
        let is_supported = |(header, rank): (&KnownHeader, &Option<usize>)| {
            let comes_first =
                |needed: &u32| stays(needed) || after[*needed as usize].is_some_and(|it| Some(it) < *rank);
            rank.is_none() || header.relies_on.iter().all(comes_first)
        };
        if !self.tested.iter().all(stays) || !graph.headers.iter().zip(after).all(is_supported) {
            return false;
        }
        let all = 0..graph.headers.len() as u32;
        if all.clone().any(|it| graph.header(it).is_ambient && !stays(&it)) {
            return false;
        }
        let lost: Vec<_> = all.filter(is_lost).collect();
        let is_implicit = |&number: &u32| {
            let header = graph.header(number);
            header.is_always_kept || header.is_system && supports_language(check, &header.path)
        };
        // What is included further down was not recorded, and may need anything.
        let has_late_includes =
            check.analysis.includes.last().is_some_and(|it| it.span.start >= check.file.region.start);
        lost.is_empty()
            || !has_late_includes
                && !lost.iter().any(|it| self.needed.contains(it) || is_implicit(it))
                && !self.spelled.iter().any(|declarers| declarers.iter().all(is_lost))
                && !lost.iter().any(|it| self.types.get_or_init(|| type_homes(check)).contains(it))
    }
}

fn supports_language(check: &Check, header: &Path) -> bool {
    LANGUAGE_SUPPORT.iter().any(|(name, sign)| header.ends_with(name) && check.file.text().contains(sign))
}

/// Code can need a class whole without naming it: to convert a pointer, or to destroy what a function returns.
fn type_homes(check: &Check) -> FxHashSet<u32> {
    let mut classes = FxHashSet::default();
    for root in check.file.top_level().into_iter().filter(|it| it.is_declaration()) {
        root.ty().into_iter().for_each(|ty| traits::classes_in(ty, &mut |class| classes.insert(class)));
        root.walk(|cursor, _| {
            let is_typed = cursor.kind() != Kind::UnexposedExpr && !cursor.is_statement();
            cursor
                .ty()
                .into_iter()
                .filter(|_| is_typed)
                .for_each(|ty| traits::classes_in(ty, &mut |class| classes.insert(class)));
            Visit::Enter
        });
    }
    let own =
        classes.iter().filter(|class| !class.location().is_in_system_header()).filter_map(|class| class.ty());
    let owned: Vec<_> = own
        .flat_map(|ty| ty.fields())
        .filter_map(|field| field.ty())
        .flat_map(traits::owned_classes)
        .collect();
    let definitions =
        classes.into_iter().chain(owned).filter_map(|class| class.definition()?.location().expansion());
    definitions
        .filter_map(|place| check.file.unit.with_path(place.file, |path| check.graph.find(path)))
        .collect()
}

fn finding(check: &Check, include: &Include) -> Diagnostic {
    let text = check.file.text();
    let (before, from) = text.split_at(include.directive.start as usize);
    // The directive's token takes in a comment after it, even one of several lines.
    let length = Lexer::new(from.as_bytes()).next().map_or(0, |token| token.span.end as usize);
    let line_start = before.trim_end_matches([' ', '\t']);
    let is_alone = line_start.is_empty() || line_start.ends_with(['\n', '\u{feff}']);
    let line_end = from[length..].find('\n').map_or(from.len(), |end| length + end + 1);
    let span = if is_alone {
        line_start.len()..before.len() + line_end
    } else {
        before.len()..before.len() + length
    };
    let name = check.name_of(include).rsplit('/').next().unwrap_or_default();
    let message = format!("included header {name} is not used directly");
    Diagnostic {
        code: Some("unused-includes".into()),
        tag: Some(Tag::Unnecessary),
        fixes: vec![Fix {
            title: "remove #include directive".into(),
            edits: vec![Edit { span: span.into(), text: String::new() }],
        }],
        ..Diagnostic::new(include.directive, Severity::Warning, Source::Includes, message)
    }
}
