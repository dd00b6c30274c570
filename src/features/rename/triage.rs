//! Decides about each spelling of the old name from what the index knows, or says what to ask Clang.

use std::path::Path;

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolKind};
use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::syntax::file_kinds::is_implementation;
use cofferd_worker::syntax::spellings::{Access, Context, Spelling};
use cofferd_worker::text::Point;
use rustc_hash::FxHashMap;

use super::family::{Family, is_file_local, shown};
use super::search;
use super::words::Decision::{self, *};
use super::words::{File, Question, Word};
use crate::index::{Entry, Site};

/// What the index has recorded at one spelling.
#[derive(Default)]
pub struct Record<'a> {
    /// As an occurrence of the family.
    pub own: Option<&'a Site>,
    /// As a word without a certain meaning.
    pub unresolved: Option<Roles>,
    /// The function or class that such a word is in.
    pub around: Option<Symbol>,
}

/// By where they start.
pub type Records<'a> = FxHashMap<Point, Record<'a>>;

/// How well a symbol explains a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// It is a member of a class that the code around the word may derive from.
    Inherited,
    Visible,
    /// It is a member of the class around the word, or a macro, and so hides the rest.
    Innermost,
}

type Ruling = (Decision, Option<Question>);

pub struct Triage<'a> {
    family: &'a Family,
    file: &'a File,
    /// `None` if the file is not indexed.
    records: Option<&'a Records<'a>>,
    /// Whether a library's templates use the name.
    is_used_by_library: bool,
    /// Whether the file uses the name for something else, such as a local variable.
    has_others: bool,
    /// Whether code of the file that was not compiled may declare the name.
    may_declare: bool,
    /// The sources that the file includes, as it names them.
    included_sources: Vec<&'a Path>,
}

/// The words of a file.
pub fn words(
    family: &Family,
    file: &File,
    records: Option<&Records>,
    is_used_by_library: bool,
) -> Result<Vec<Word>, String> {
    let spellings = spellings(family, file, records)?;
    let record = |it: &Spelling| records?.get(&file.point(it.span.start));
    let is_uncompiled = |it: &Spelling| records.is_none() || record(it).is_some_and(|it| it.own.is_none());
    let triage = Triage {
        family,
        file,
        records,
        is_used_by_library,
        included_sources: included_sources(file),
        has_others: records.is_some()
            && spellings.iter().any(|it| it.context == Context::Code && record(it).is_none()),
        may_declare: spellings
            .iter()
            .any(|it| is_uncompiled(it) && may_declare(family, it, records.is_some())),
    };
    let word = |spelling: &Spelling| {
        let (decision, question) = triage.rule(spelling, record(spelling));
        Word { spelling: *spelling, decision, question }
    };
    Ok(spellings.iter().map(word).collect())
}

fn included_sources(file: &File) -> Vec<&Path> {
    let includes = Directive::all(&file.text).filter(|it| it.kind == DirectiveKind::Include);
    let names = includes.filter_map(|it| std::str::from_utf8(it.header()?.of_bytes(&file.text)).ok());
    names
        .map(|name| Path::new(name.trim_matches(['"', '<', '>'])))
        .filter(|it| is_implementation(it))
        .collect()
}

/// Without an index, nothing says whether a bare word is in a class.
pub fn may_declare(family: &Family, spelling: &Spelling, is_indexed: bool) -> bool {
    let may_be_field = !is_indexed && family.is_member() && spelling.access == Access::Plain;
    spelling.may_declare || may_be_field
}

/// Those that the text shows, and any more that Clang knows to be the family's.
fn spellings(family: &Family, file: &File, records: Option<&Records>) -> Result<Vec<Spelling>, String> {
    let name = &family.symbol.name;
    let mut spellings = file.spellings(name);
    let starts: rustc_hash::FxHashSet<_> = spellings.iter().map(|it| file.point(it.span.start)).collect();
    let own = records.into_iter().flat_map(|all| all.values()).filter_map(|record| record.own);
    for site in own.filter(|site| !starts.contains(&site.range.start)) {
        let span = file.word_at(site.range.start, name);
        let span = span.ok_or_else(|| format!("`{name}` is not spelled out at {}", shown(site)))?;
        spellings.push(Spelling::new(span, Context::Code));
    }
    spellings.sort_by_key(|it| it.span);
    Ok(spellings)
}

impl Triage<'_> {
    fn rule(&self, word: &Spelling, record: Option<&Record>) -> Ruling {
        let (own, unresolved) = record.map_or((None, None), |it| (it.own, it.unresolved));
        let around = record.and_then(|it| it.around.as_ref());
        if let Some(site) = own {
            let is_certain =
                !site.roles.intersects(Roles::DEPENDENT | Roles::INFERRED) && unresolved.is_none();
            return match word.context {
                Context::Code if !is_certain && self.best(&self.family.rivals, word, None) != Fit::None => {
                    // It names several overloads, or an instantiation may find another.
                    (
                        if site.roles.contains(Roles::DEPENDENT) { Leave } else { Edit },
                        Some(Question::Template),
                    )
                }
                _ => (Edit, None),
            };
        }
        let is_known_other = self.records.is_some() && unresolved.is_none();
        let is_dependent = unresolved.is_some_and(|it| it.contains(Roles::DEPENDENT));
        match word.context {
            Context::Assembly | Context::Mnemonic | Context::AssemblyLabel => (self.in_assembly(word), None),
            Context::Pragma => (self.in_pragma(word), None),
            _ if is_known_other => (Leave, None),
            Context::MacroName => (self.as_macro_name(word), None),
            _ if self.best(&self.family.members, word, around) == Fit::None => (Leave, None),
            Context::MacroBody if self.records.is_some() => self.in_macro_body(word),
            _ if is_dependent && (word.access != Access::Plain || word.is_called) => self.in_template(word),
            _ => self.uncompiled(word, around),
        }
    }

    fn has_rival(&self, word: &Spelling) -> bool {
        let is_library_member = self.is_used_by_library && self.family.is_member();
        is_library_member || self.family.rivals.iter().any(|it| self.fit(it, word, None) != Fit::None)
    }

    fn has_own_sites(&self) -> bool {
        self.records.is_some_and(|all| all.values().any(|record| record.own.is_some()))
    }

    /// A template may be given a local class, which the index does not have, so even a unique name is asked about.
    fn in_template(&self, word: &Spelling) -> Ruling {
        (if self.has_rival(word) { Leave } else { Edit }, Some(Question::Template))
    }

    fn in_macro_body(&self, word: &Spelling) -> Ruling {
        let is_expanded = self.family.expansions().next().is_some();
        let is_near = self.family.is_declared_in(&self.file.path) || self.has_own_sites();
        let is_ambiguous = self.has_rival(word) || word.may_declare && !self.family.has_macro();
        match (is_ambiguous, is_near) {
            (_, true) if self.family.has_macro() => (Edit, None),
            // The macro may be used only in code that no parse has seen.
            (true, true) => (Doubt, Some(Question::MacroBody)),
            (_, false) if !is_expanded && !self.family.has_macro() => (Leave, None),
            (true, false) => (Leave, Some(Question::MacroBody)),
            (false, _) => (Edit, None),
        }
    }

    fn uncompiled(&self, word: &Spelling, around: Option<&Symbol>) -> Ruling {
        let own = self.best(&self.family.members, word, around);
        let other = self.best(&self.family.rivals, word, around);
        // C often names a variable after its struct.
        let may_be_local = self.has_others && word.access != Access::Tag;
        let is_unique = !self.has_rival(word) && !may_be_local;
        match (own, other) {
            _ if self.may_declare => {
                let is_declaring = may_declare(self.family, word, self.records.is_some());
                let is_alternative = self.family.is_declared_in(&self.file.path);
                let is_likely = is_unique && (is_alternative || !is_declaring);
                (if is_likely { Edit } else { Doubt }, Some(Question::Uncompiled))
            }
            (Fit::Innermost, other) if other < own => (Edit, None),
            (own, Fit::Innermost) if own < other => (Leave, None),
            _ if is_unique => (Edit, Some(Question::UnlessUnique)),
            _ => (Doubt, Some(Question::Uncompiled)),
        }
    }

    /// As in `#ifdef name`, or a `#define` in a branch that is not taken.
    fn as_macro_name(&self, word: &Spelling) -> Decision {
        let family = self.family;
        let is_rival =
            |it: &Entry| it.symbol.kind == SymbolKind::Macro && self.fit(it, word, None) != Fit::None;
        let has_rival = family.rivals.iter().any(is_rival);
        let is_confined = !family.is_declared_in_header() && !family.is_linked();
        if family.is_member() {
            Leave
        } else if family.is_declared_in(&self.file.path) {
            Edit
        } else if is_confined && is_implementation(&self.file.path) || has_rival && !family.has_macro() {
            Leave
        } else if family.has_macro() && !has_rival && !word.may_declare {
            Edit
        } else {
            Doubt
        }
    }

    fn in_pragma(&self, word: &Spelling) -> Decision {
        let is_ambiguous = self.has_others || self.has_rival(word) || self.may_declare;
        match self.best(&self.family.members, word, None) {
            Fit::None => Leave,
            _ if self.has_others && !self.has_own_sites() => Leave,
            _ if is_ambiguous => Doubt,
            _ => Edit,
        }
    }

    fn in_assembly(&self, word: &Spelling) -> Decision {
        let (family, is_assembly_file) = (self.family, search::is_assembly(&self.file.path));
        let Symbol { kind, scope, .. } = &family.symbol;
        if family.has_macro() && is_assembly_file {
            return if self.has_rival(word) { Doubt } else { Edit };
        }
        let is_address = matches!(kind, SymbolKind::Function | SymbolKind::Variable) && scope.is_empty();
        let is_reachable = self.has_own_sites() || family.is_linked() && !self.has_others;
        // Two definitions of one name are two symbols, or one of them is for another platform.
        let is_label = self.file.text.get(word.span.end as usize) == Some(&b':');
        let is_defined_twice = is_label && family.sites.iter().any(|it| it.roles.contains(Roles::DEFINITION));
        let is_overloaded =
            family.rivals.iter().any(|it| it.symbol.kind == *kind && self.fit(it, word, None) != Fit::None);
        match word.context == Context::Assembly && is_address && is_reachable {
            true if is_defined_twice || is_overloaded => Doubt,
            true => Edit,
            false => Leave,
        }
    }

    fn best(&self, entries: &[Entry], word: &Spelling, around: Option<&Symbol>) -> Fit {
        entries.iter().map(|it| self.fit(it, word, around)).max().unwrap_or(Fit::None)
    }

    /// `around` is the function or class that the word is in, if that is known.
    fn fit(&self, entry: &Entry, word: &Spelling, around: Option<&Symbol>) -> Fit {
        let (Entry { symbol, declarations }, path) = (entry, &self.file.path);
        let is_member = symbol.flags.contains(SymbolFlags::MEMBER);
        let is_included =
            |source: &Path| self.included_sources.iter().any(|it| it.file_name() == source.file_name());
        let is_elsewhere = |Site { range, .. }: &Site| {
            is_implementation(&range.path) && range.path != *path && !is_included(&range.path)
        };
        // A header's template or macro can come to mean what only its user declares.
        let is_out_of_sight = is_file_local(symbol)
            && is_implementation(path)
            && !declarations.is_empty()
            && declarations.iter().all(is_elsewhere);
        match (word.access, around) {
            _ if is_out_of_sight => Fit::None,
            _ if symbol.kind == SymbolKind::Macro => Fit::Innermost,
            (Access::Member, _) if !is_member => Fit::None,
            (Access::Tag, _) if !symbol.kind.is_record() && symbol.kind != SymbolKind::Enum => Fit::None,
            (Access::Plain, Some(around))
                if is_member && word.context == Context::Code && !word.may_declare =>
            {
                let is_in_class = around.kind.is_record() || around.flags.contains(SymbolFlags::MEMBER);
                match format!("{}{}::", around.scope, around.name).starts_with(&symbol.scope) {
                    true => Fit::Innermost,
                    false if is_in_class => Fit::Inherited,
                    // A macro such as `offsetof` takes a member's bare name.
                    false if symbol.kind == SymbolKind::Field => Fit::Inherited,
                    false => Fit::None,
                }
            }
            _ => Fit::Visible,
        }
    }
}
