//! Ranks the candidates that match what was typed, and bundles those that are one item.

use cofferd_worker::protocol::completion::{Candidate, CandidateKind, Traits};
use cofferd_worker::protocol::names::SymbolKind;
use cofferd_worker::text::{Edit, Lead};
use rustc_hash::FxHashMap;

use super::fuzzy::Pattern;
use super::items::Style;
use super::unincluded::{Inclusion, Unincluded};
use super::word_list::WordList;
use super::{Question, unincluded};

/// Where a candidate comes from, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Near,
    Included,
    Unincluded,
}

struct Ranked<'a> {
    candidate: &'a Candidate,
    origin: Origin,
    inclusion: Option<&'a Inclusion>,
    /// How likely it is, whatever was typed.
    quality: f32,
    score: f32,
}

/// One item of the list.
pub struct Bundle<'a> {
    pub best: &'a Candidate,
    /// The other overloads that it stands for.
    pub others: Vec<&'a Candidate>,
    pub inclusion: Option<Inclusion>,
    pub quality: f32,
}

impl Bundle<'_> {
    pub fn include_edit(&self) -> Option<&Edit> {
        self.inclusion.as_ref()?.edit.as_ref()
    }
}

/// The best items in order, and whether there are more.
pub fn best<'a>(
    question: &Question,
    list: &'a WordList,
    unincluded: &'a [Unincluded],
    style: &Style,
    uses_of_name: impl Fn(&str) -> u32,
) -> (Vec<Bundle<'a>>, bool) {
    let near = list.near.iter().map(|candidate| (candidate, Origin::Near, None));
    let included =
        list.visible.iter().flat_map(|visible| visible.names()).map(|it| (it, Origin::Included, None));
    let unincluded = unincluded.iter().map(|it| (&it.candidate, Origin::Unincluded, it.inclusion.as_ref()));
    let pattern = Pattern::new(question.typed());
    let rank = |(candidate, origin, inclusion): (&'a Candidate, _, _)| {
        let likeness = pattern.score(&candidate.name)?;
        let usage = list.usage.weight(&candidate.name);
        is_shown(candidate, question, style, usage).then(|| {
            let popularity = (uses_of_name(&candidate.name) as f32).sqrt();
            let quality = prior(candidate, origin)
                * fitness(candidate, list)
                * (1.0 + familiarity(candidate) * usage.sqrt())
                * (1.0 + 2.0 * list.usage.relatedness(&candidate.name))
                * if suits(candidate, question.rest()) { 1.0 } else { 0.3 }
                * (1.0 + popularity / (popularity + 8.0));
            Ranked { candidate, origin, inclusion, quality, score: quality * likeness * likeness }
        })
    };
    let mut ranked: Vec<_> = near.chain(included).chain(unincluded).filter_map(rank).collect();
    drop_shadowed(&mut ranked);
    let order = |it: &Ranked<'a>| {
        (it.origin, it.candidate.name.len(), &it.candidate.name, it.candidate.signature.len())
    };
    ranked.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| order(a).cmp(&order(b))));
    let (mut bundles, is_cut) = bundle(ranked, style);
    for bundle in bundles.iter_mut().filter(|bundle| bundle.inclusion.is_none()) {
        bundle.inclusion = unincluded::of_visible(question, list, bundle.best, style);
    }
    (bundles, is_cut)
}

fn is_shown(candidate: &Candidate, question: &Question, style: &Style, usage: f32) -> bool {
    let typed = question.typed();
    let is_reserved = matches!(candidate.name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..])
        && !matches!(candidate.kind, CandidateKind::File | CandidateKind::Folder);
    let is_loose_macro = candidate.kind == CandidateKind::Symbol(SymbolKind::Macro)
        && !style.config.completion.fuzzy_macros
        && question.site.lead != Lead::Condition
        && !candidate.name.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    (!is_reserved || typed.starts_with('_') || usage > 0.0)
        && !is_loose_macro
        && (style.supports.edits_near_caret || !candidate.traits.contains(Traits::OTHER_OPERATOR))
}

/// How likely a candidate is for what it is and where it is declared.
fn prior(candidate: &Candidate, origin: Origin) -> f32 {
    let distance = match origin {
        Origin::Near if candidate.traits.contains(Traits::LOCAL) => 3.0,
        Origin::Near if candidate.traits.contains(Traits::INHERITED) => 1.3,
        Origin::Near => 1.5,
        Origin::Included => 1.0,
        Origin::Unincluded => 0.6,
    };
    let kind = match candidate.kind {
        CandidateKind::Declarator => 3.0,
        CandidateKind::Symbol(SymbolKind::Field | SymbolKind::Method) | CandidateKind::Keyword => 1.2,
        CandidateKind::Symbol(SymbolKind::Macro) => 0.6,
        CandidateKind::Symbol(SymbolKind::Constructor) | CandidateKind::Word => 0.4,
        CandidateKind::Symbol(SymbolKind::Destructor | SymbolKind::Conversion) => 0.2,
        _ => 1.0,
    };
    let is_operator = candidate.name.starts_with("operator") && candidate.kind != CandidateKind::Keyword;
    distance * kind * if is_operator { 0.2 } else { 1.0 }
}

/// How much a nearby use tells. Keywords are everywhere.
fn familiarity(candidate: &Candidate) -> f32 {
    if matches!(candidate.kind, CandidateKind::Keyword | CandidateKind::Pattern) { 1.5 } else { 3.0 }
}

/// False if the text after the caret could hardly follow the candidate.
fn suits(candidate: &Candidate, rest: &str) -> bool {
    let CandidateKind::Symbol(kind) = candidate.kind else { return !rest.starts_with("::") };
    match rest.as_bytes() {
        [b':', b':', ..] => !kind.is_variable() && !kind.is_callable() && kind != SymbolKind::Enumerator,
        [b'.' | b'[', ..] | [b'-', b'>', ..] => kind.is_variable() || kind.is_callable(),
        _ => true,
    }
}

fn fitness(candidate: &Candidate, list: &WordList) -> f32 {
    let mut traits = candidate.traits;
    if list.expected_type.as_deref().is_some_and(|expected| bare(expected) == bare(&candidate.ty)) {
        traits |= Traits::FITS;
    }
    let fit = match candidate.kind {
        CandidateKind::Symbol(SymbolKind::Enumerator) => 12.0,
        CandidateKind::Symbol(kind) if kind.is_variable() || kind.is_callable() => 3.0,
        _ => 1.5,
    };
    let factors = [
        (Traits::FITS, fit),
        (Traits::NEARLY_FITS, 1.3),
        (Traits::OTHER_OPERATOR, 0.6),
        (Traits::DEPRECATED, 0.1),
    ];
    factors.into_iter().filter(|&(it, _)| traits.contains(it)).map(|(_, factor)| factor).product()
}

fn bare(ty: &str) -> &str {
    ty.trim_start_matches("const ").trim_end_matches([' ', '&'])
}

/// Drops what a nearer candidate hides or repeats. `ranked` come nearest first.
fn drop_shadowed(ranked: &mut Vec<Ranked>) {
    let mut nearest: FxHashMap<(&str, &str), (Origin, CandidateKind, Traits)> = FxHashMap::default();
    ranked.retain(|&Ranked { candidate, origin, .. }| {
        if candidate.kind == CandidateKind::Word {
            return true;
        }
        let entry = nearest.entry((&candidate.prefix, &candidate.name));
        let &mut (first, kind, traits) = entry.or_insert((origin, candidate.kind, candidate.traits));
        let hides = traits.contains(Traits::LOCAL)
            || matches!(kind, CandidateKind::Symbol(SymbolKind::Field | SymbolKind::Method));
        first == origin || origin == Origin::Included && !hides
    });
    ranked.retain(|it| {
        it.candidate.kind != CandidateKind::Word || !nearest.contains_key(&("", &it.candidate.name))
    });
}

fn bundle<'a>(ranked: Vec<Ranked<'a>>, style: &Style) -> (Vec<Bundle<'a>>, bool) {
    let (mut bundles, mut is_cut): (Vec<Bundle>, _) = (Vec::new(), false);
    let mut places = FxHashMap::default();
    for Ranked { candidate, inclusion, quality, .. } in ranked {
        let (group, signature) = match candidate.kind {
            CandidateKind::Symbol(kind) if kind.is_callable() && style.is_bundled => (None, ""),
            CandidateKind::Pattern if !style.has_patterns() => (Some(CandidateKind::Keyword), ""),
            kind => (Some(kind), &*candidate.signature),
        };
        let header = inclusion.map(|inclusion| &inclusion.header);
        let key = (
            &candidate.name,
            &candidate.prefix,
            group,
            signature,
            header,
            candidate.traits.contains(Traits::OTHER_OPERATOR),
        );
        if let Some(bundle) = places.get(&key).and_then(|&place| bundles.get_mut(place)) {
            let bundle: &mut Bundle = bundle;
            let is_new = [&bundle.best]
                .into_iter()
                .chain(&bundle.others)
                .all(|it| it.signature != candidate.signature);
            bundle.others.extend((group.is_none() && is_new).then_some(candidate));
        } else if bundles.len() < style.limit {
            places.insert(key, bundles.len());
            bundles.push(Bundle {
                best: candidate,
                others: Vec::new(),
                inclusion: inclusion.cloned(),
                quality,
            });
        } else {
            is_cut = true;
        }
    }
    (bundles, is_cut)
}
