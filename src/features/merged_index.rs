//! All that is known about the project's symbols: the index, with the open documents laid over it.

use std::cell::Cell;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::names::{Occurrence, Roles, Symbol, SymbolId, SymbolKind};
use cofferd_worker::protocol::shortage::Shortage;
use cofferd_worker::text::FileRange;
use rustc_hash::FxHashSet;

use crate::documents::Text;
use crate::index::{Entry, ProjectSet, Reader, Site, nearness};
use crate::lsp::rpc::ResponseError;
use crate::session::{Outcome, Session, Step};

pub struct OpenFile {
    pub path: PathBuf,
    pub text: Text,
    pub analysis: Arc<Analysis>,
    /// The occurrences that declare, which a request may search once for each of many symbols.
    declaring: OnceLock<Vec<Occurrence>>,
}

impl OpenFile {
    fn site(&self, occurrence: &Occurrence) -> Site {
        let Occurrence { span, roles, container, .. } = *occurrence;
        let (start, end) = (self.text.point(span.start), self.text.point(span.end));
        Site { range: FileRange { path: self.path.clone(), start, end }, roles, container }
    }

    fn declaring(&self) -> &[Occurrence] {
        let all = self.analysis.occurrences.iter();
        self.declaring
            .get_or_init(|| all.filter(|it| it.roles.contains(Roles::DECLARATION)).copied().collect())
    }

    pub fn sites(&self, symbol: SymbolId, roles: Roles) -> impl Iterator<Item = Site> {
        let all =
            if roles.contains(Roles::DECLARATION) { self.declaring() } else { &self.analysis.occurrences };
        all.iter().filter(move |it| it.symbol == symbol && it.roles.contains(roles)).map(|it| self.site(it))
    }
}

/// A snapshot, for a helper thread.
pub struct MergedIndex {
    pub stored: Reader,
    open: Vec<OpenFile>,
    /// The projects of the file that it is seen from.
    origin: Cell<ProjectSet>,
}

/// Runs `work` on a helper thread, and gives `then` its result.
pub fn consult<T: Send + 'static>(
    work: impl FnOnce(&MergedIndex) -> T + Send + 'static,
    then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
) -> Outcome {
    Step::index_loaded(|session| {
        let open = open_files(session);
        let look = move |stored: &Reader| {
            let failed_before = stored.failed_opens();
            let found =
                work(&MergedIndex { stored: stored.clone(), open, origin: Cell::new(ProjectSet::ALL) });
            (stored.failed_opens() == failed_before).then_some(found)
        };
        Step::read_index(look, |session, found| match found {
            Some(found) => then(session, found),
            None => {
                session.note_shortage(Shortage::Descriptors);
                Err(ResponseError::failed(JobError::Lacks(Shortage::Descriptors)))
            }
        })
    })
}

/// Like [`consult`], for an answer that the user takes to be complete. If a part of the index is found damaged,
/// `work` is run again once that part is rebuilt.
pub fn consult_whole<T: Send + 'static>(
    work: impl Fn(&MergedIndex) -> T + Send + 'static,
    then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
) -> Outcome {
    let attempt = |_: &mut Session| {
        consult(
            move |index| (work(index), index.stored.is_damaged(), work),
            |session, (found, is_damaged, work)| {
                if is_damaged { consult_whole(work, then) } else { then(session, found) }
            },
        )
    };
    Step::index_loaded(|_| Step::index_repaired(attempt))
}

fn open_files(session: &Session) -> Vec<OpenFile> {
    let mut paths = FxHashSet::default();
    let known =
        session.documents().iter().filter(|it| it.is_analysed() || !it.analysis().occurrences.is_empty());
    let open = known.filter(|it| paths.insert(&it.path)).map(|document| OpenFile {
        path: document.path.clone(),
        text: document.text.clone(),
        analysis: document.analysis().clone(),
        declaring: OnceLock::new(),
    });
    open.collect()
}

impl MergedIndex {
    /// From now on it leaves out the symbols of other projects that merely have the same name as one of this file's.
    pub fn look_from(&self, origin: &Path) {
        self.origin.set(self.stored.projects_of(origin));
    }

    /// The projects in which a symbol is the one that is meant.
    pub fn projects_sharing(&self, symbol: SymbolId) -> ProjectSet {
        self.stored.projects_sharing(symbol, self.origin.get())
    }

    pub fn open_file(&self, path: &Path) -> Option<&OpenFile> {
        self.open.iter().find(|file| file.path.as_os_str() == path)
    }

    fn overlay(
        &self,
        mut stored: Vec<Site>,
        symbol: SymbolId,
        roles: Roles,
        origin: ProjectSet,
    ) -> Vec<Site> {
        let is_current = |site: &Site| self.open_file(&site.range.path).is_none();
        stored.retain(is_current);
        stored.extend(self.open.iter().flat_map(|file| file.sites(symbol, roles)));
        // A plain word has no declaration to tell its project by.
        let projects = self.stored.projects_sharing(symbol, origin);
        stored.retain(|it| {
            it.roles.contains(Roles::UNRESOLVED) || self.stored.projects_of(&it.range.path).meets(projects)
        });
        stored
    }

    /// Every occurrence, declarations too. Those of one file are together and in order.
    pub fn references(&self, symbol: SymbolId) -> Vec<Site> {
        self.overlay(self.stored.references(symbol), symbol, Roles::empty(), self.origin.get())
    }

    /// Where a name is a word without a certain meaning, in some of the files.
    pub fn words(&self, name: &str, is_wanted: impl Fn(&Path) -> bool) -> Vec<Site> {
        let word = SymbolId::unresolved(name.as_bytes());
        let mut sites =
            self.stored.references_in(word, |path| self.open_file(path).is_none() && is_wanted(path));
        let open = self.open.iter().flat_map(|file| file.sites(word, Roles::empty()));
        sites.extend(open.filter(|site| is_wanted(&site.range.path)));
        sites
    }

    /// Wanted occurrences, among which are the `enough` that are nearest to `origin`.
    pub fn references_near(
        &self,
        symbol: SymbolId,
        origin: &Path,
        enough: usize,
        is_wanted: impl Fn(&Site) -> bool,
    ) -> Vec<Site> {
        let projects = self.projects_sharing(symbol);
        let is_wanted =
            |site: &Site| is_wanted(site) && self.stored.projects_of(&site.range.path).meets(projects);
        let counts = |site: &Site| is_wanted(site) && self.open_file(&site.range.path).is_none();
        let mut sites = self.stored.references_near(symbol, origin, enough, counts);
        sites.extend(self.open.iter().flat_map(|file| file.sites(symbol, Roles::empty())).filter(&is_wanted));
        sites
    }

    /// `None` if no known file declares it.
    pub fn symbol(&self, id: SymbolId) -> Option<Entry> {
        self.symbol_among(id, self.origin.get())
    }

    /// As it is known to some projects, such as those that share its base.
    pub fn symbol_among(&self, id: SymbolId, projects: ProjectSet) -> Option<Entry> {
        let (stored, declarations) = self.stored.symbol(id).map(|it| (it.symbol, it.declarations)).unzip();
        let declarations = self.overlay(declarations.unwrap_or_default(), id, Roles::DECLARATION, projects);
        let is_in =
            |file: &&OpenFile| declarations.iter().any(|site| site.range.path.as_os_str() == file.path);
        let open =
            self.open.iter().filter(is_in).flat_map(|file| &file.analysis.symbols).filter(|it| it.id == id);
        // A buffer that defines a class has the last word on its bases.
        let is_defined_here = declarations
            .iter()
            .any(|it| it.roles.contains(Roles::DEFINITION) && self.open_file(&it.range.path).is_some());
        let symbol = match (open.max_by_key(|it| it.bases.len()), stored) {
            (Some(open), Some(stored)) if !is_defined_here && open.bases.is_empty() => stored,
            (open, stored) => open.cloned().or(stored)?,
        };
        (!declarations.is_empty()).then_some(Entry { symbol, declarations })
    }

    /// Where these symbols are declared, if `accept` takes them. Each open document is read once for all of them.
    pub fn declarations(
        &self,
        ids: &FxHashSet<SymbolId>,
        accept: impl Fn(&Symbol) -> bool,
    ) -> Vec<(SymbolId, Site)> {
        let mut found = Vec::new();
        for entry in ids.iter().filter_map(|&id| self.stored.symbol(id)).filter(|it| accept(&it.symbol)) {
            let sites = entry.declarations.into_iter().filter(|it| self.open_file(&it.range.path).is_none());
            found.extend(sites.map(|site| (entry.symbol.id, site)));
        }
        for file in &self.open {
            let wanted = file.analysis.symbols.iter().filter(|it| ids.contains(&it.id) && accept(it));
            let wanted: FxHashSet<_> = wanted.map(|it| it.id).collect();
            let declaring = file.declaring().iter().filter(|it| wanted.contains(&it.symbol));
            found.extend(declaring.map(|it| (it.symbol, file.site(it))));
        }
        found
    }

    /// A symbol that some open document at least refers to, or that the index has.
    pub fn describe(&self, id: SymbolId) -> Option<Symbol> {
        let declared = self.symbol(id).map(|entry| entry.symbol);
        declared.or_else(|| self.open_symbols().find(|symbol| symbol.id == id).cloned())
    }

    pub fn open_symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.open.iter().flat_map(|file| &file.analysis.symbols)
    }

    /// The symbols with exactly this name. Those that are only referred to have no declarations.
    pub fn named(&self, name: &str) -> Vec<Entry> {
        let mut seen = FxHashSet::default();
        let stored = self.stored.named(name).into_iter().filter_map(|entry| self.symbol(entry.symbol.id));
        let open = self.open_symbols().filter(|symbol| symbol.name == name).map(|symbol| {
            self.symbol(symbol.id)
                .unwrap_or_else(|| Entry { symbol: symbol.clone(), declarations: Vec::new() })
        });
        stored.chain(open).filter(|entry| seen.insert(entry.symbol.id)).collect()
    }

    /// The classes that derive directly from a class, or the methods that directly override a method.
    pub fn derived(&self, base: SymbolId) -> Vec<Entry> {
        let projects = self.projects_sharing(base);
        let mut ids = self.stored.linked(base, |path| self.stored.projects_of(path).meets(projects));
        ids.extend(self.open_symbols().filter(|symbol| symbol.bases.contains(&base)).map(|symbol| symbol.id));
        ids.sort_unstable();
        ids.dedup();
        let mut derived: Vec<_> = ids
            .into_iter()
            .filter_map(|id| self.symbol_among(id, projects))
            .filter(|it| it.symbol.bases.contains(&base))
            .collect();
        derived.sort_by(|a, b| (&a.symbol.scope, &a.symbol.name).cmp(&(&b.symbol.scope, &b.symbol.name)));
        derived
    }

    /// For a function pointer, the functions that are stored in it. For a function, those pointers.
    pub fn stored_with(&self, id: SymbolId) -> Vec<SymbolId> {
        let projects = self.projects_sharing(id);
        let is_shared = |path: &Path| self.stored.projects_of(path).meets(projects);
        let mut ids = self.stored.linked(id, |path| is_shared(path) && self.open_file(path).is_none());
        for symbol in
            self.open.iter().filter(|file| is_shared(&file.path)).flat_map(|it| &it.analysis.symbols)
        {
            ids.extend(symbol.holders.iter().filter(|_| symbol.id == id));
            ids.extend(symbol.holders.contains(&id).then_some(symbol.id));
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// The pointers through which a function may be called.
    pub fn holders(&self, id: SymbolId) -> Vec<SymbolId> {
        let is_function = |it: Symbol| matches!(it.kind, SymbolKind::Function | SymbolKind::StaticMethod);
        if self.describe(id).is_some_and(is_function) { self.stored_with(id) } else { Vec::new() }
    }

    /// All that derives from `base`, the nearer first.
    pub fn descendants(&self, base: SymbolId) -> Vec<Entry> {
        let (mut found, mut seen) = (Vec::<Entry>::new(), FxHashSet::from_iter([base]));
        let (mut next, mut done) = (Some(base), 0);
        while let Some(base) = next {
            found.extend(self.derived(base).into_iter().filter(|it| seen.insert(it.symbol.id)));
            (next, done) = (found.get(done).map(|it| it.symbol.id), done + 1);
        }
        found
    }

    /// `symbol`, and then all that it derives from or overrides.
    pub fn with_ancestors(&self, symbol: SymbolId) -> Vec<SymbolId> {
        let (mut found, mut done) = (vec![symbol], 0);
        while let Some(&next) = found.get(done) {
            let bases = self.describe(next).map(|symbol| symbol.bases).unwrap_or_default();
            let new: Vec<_> = bases.into_iter().filter(|base| !found.contains(base)).collect();
            found.extend(new);
            done += 1;
        }
        found
    }

    /// A file's occurrences that have `roles`, and if it is given, that `container`. In order.
    pub fn in_file(&self, path: &Path, roles: Roles, container: Option<SymbolId>) -> Vec<(SymbolId, Site)> {
        let is_wanted =
            |own: Roles, within| own.contains(roles) && (container.is_none() || within == container);
        match self.open_file(path) {
            Some(file) => {
                let wanted = file.analysis.occurrences.iter().filter(|it| is_wanted(it.roles, it.container));
                wanted.map(|it| (it.symbol, file.site(it))).collect()
            }
            None => self
                .stored
                .in_file(path)
                .into_iter()
                .filter(|(_, it)| is_wanted(it.roles, it.container))
                .collect(),
        }
    }
}

/// Puts the sites in `origin` first, and then those whose folders have most in common with its. Generated
/// files come last.
pub fn sort_nearest_first(sites: &mut [Site], origin: &Path) {
    sites.sort_by_cached_key(|Site { range, roles, .. }| {
        (
            roles.contains(Roles::GENERATED),
            Reverse(nearness(&range.path, origin)),
            range.path.clone(),
            range.start,
        )
    });
}

/// The nearest definition, or else the nearest declaration.
pub fn foremost(entry: &Entry, origin: &Path) -> Option<Site> {
    let mut sites = entry.declarations.clone();
    sort_nearest_first(&mut sites, origin);
    sites.into_iter().min_by_key(|site| !site.roles.contains(Roles::DEFINITION))
}

/// Whether an occurrence is known to be of its symbol.
pub fn is_certain(site: &Site) -> bool {
    !site.roles.contains(Roles::UNRESOLVED)
}
