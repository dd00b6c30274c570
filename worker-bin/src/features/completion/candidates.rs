//! Turns Clang's completions into candidates.

use crate::clang::completion::{Chunk, Completion, CompletionText, Completions, Contexts};
use crate::clang::{Cursor, Kind};
use crate::protocol::completion::{
    BLANK_END, BLANK_START, Candidate, CandidateKind, Sorts, Traits, may_match,
};
use crate::protocol::names::SymbolKind;
use crate::text::Lead;

// Clang's priorities. Members lie between locals and keywords. A declaration's is halved for a type like the
// expected one, and quartered for that very type. What a switch or an initializer list lacks is below them all.
const LOCAL_PRIORITY: u32 = 34;
const KEYWORD_PRIORITY: u32 = 40;
const CONSTANT_PRIORITY: u32 = 65;

fn fit(completion: Completion) -> Traits {
    let is_constant = matches!(completion.kind, Kind::EnumConstantDecl | Kind::MacroDefinition);
    match completion.text.priority() {
        priority if is_constant && priority == CONSTANT_PRIORITY / 4 => Traits::FITS,
        ..16 => Traits::FITS,
        16..33 => Traits::NEARLY_FITS,
        _ => Traits::empty(),
    }
}

/// What may be written after `lead`, less names in which `initial` cannot start a match.
pub fn collect(completions: &Completions, lead: Lead, initial: Option<u8>) -> Vec<Candidate> {
    // After an object that makes no sense, Clang lists what could start a statement.
    if matches!(lead, Lead::Member(_)) && !Contexts::MEMBER.contains(completions.contexts()) {
        return Vec::new();
    }
    let usable = completions.iter().filter(|it| it.kind != Kind::OverloadCandidate && it.text.is_usable());
    usable
        .filter(|completion| initial.is_none_or(|initial| may_match(&completion.text.name(), initial)))
        .map(|completion| candidate(completion, lead))
        .filter(|candidate| is_wanted(candidate, lead))
        .collect()
}

/// The members among `declarations` that may be written after `lead`.
pub fn of_declarations(declarations: Vec<Cursor>, lead: Lead) -> Vec<Candidate> {
    let completion =
        |it| Some(Completion { text: CompletionText::of(it)?, kind: it.kind(), needs_fix: false });
    let is_usable = |it: &Cursor| {
        !it.is_deleted()
            && (matches!(lead, Lead::Qualifier(_))
                || !matches!(
                    it.kind(),
                    Kind::TypedefDecl | Kind::TypeAliasDecl | Kind::TypeAliasTemplateDecl | Kind::EnumDecl
                ))
    };
    let candidates =
        declarations.into_iter().filter(is_usable).filter_map(completion).map(|it| candidate(it, lead));
    candidates.filter(|it| matches!(it.kind, CandidateKind::Symbol(_)) && is_wanted(it, lead)).collect()
}

/// A class's methods as the heads of their definitions, and its other members as they are.
pub fn collect_for_definition(completions: &Completions, lead: Lead) -> Vec<Candidate> {
    let defined = |completion: Completion| {
        let mut candidate = candidate(completion, lead);
        let CandidateKind::Symbol(kind) = candidate.kind else { return None };
        if kind.is_callable() {
            (candidate.kind, candidate.suffix) =
                (CandidateKind::Declarator, declarator(completion.text).into());
        }
        let is_own = candidate.prefix.is_empty() && !candidate.traits.contains(Traits::INHERITED);
        is_own.then_some(candidate)
    };
    completions.iter().filter_map(defined).collect()
}

/// A function's parameters without their defaults, and its qualifiers.
fn declarator(text: CompletionText) -> String {
    let piece = |chunk| match chunk {
        Chunk::Optional(group) => declarator(group),
        Chunk::Placeholder(text) | Chunk::Informative(text) | Chunk::Text(text) => {
            text.split(" = ").next().unwrap_or_default().to_owned()
        }
        _ => String::new(),
    };
    text.chunks().map(piece).collect()
}

fn is_wanted(candidate: &Candidate, lead: Lead) -> bool {
    use SymbolKind::*;
    let is_member_access = matches!(lead, Lead::Member(_));
    let CandidateKind::Symbol(kind) = candidate.kind else {
        return !(candidate.name.is_empty() || is_member_access && candidate.kind == CandidateKind::Keyword);
    };
    let is_operator = candidate.name.strip_prefix("operator").is_some_and(|rest| {
        rest.bytes().next().is_some_and(|next| !crate::syntax::lexer::is_word_byte(next))
    });
    // Clang qualifies a member that a derived class hides or overrides.
    let is_hidden = !candidate.prefix.is_empty() && matches!(kind, Method | Field);
    match lead {
        Lead::Qualifier(_) => !is_hidden,
        _ if is_operator || is_hidden || kind == Destructor => false,
        _ => !(is_member_access && (kind.is_record() || &*candidate.suffix == "::")),
    }
}

fn candidate(completion: Completion, lead: Lead) -> Candidate {
    let mut parts = Parts::default();
    parts.add(completion.text);
    let mut traits = fit(completion);
    traits.set(Traits::INHERITED, parts.is_inherited);
    traits.set(Traits::DEPRECATED, completion.text.is_deprecated());
    traits.set(Traits::OTHER_OPERATOR, completion.needs_fix);
    let is_local = [1, 2, 4].map(|divisor| LOCAL_PRIORITY / divisor).contains(&completion.text.priority())
        && !matches!(lead, Lead::Member(_) | Lead::Qualifier(_))
        && completion.text.parent().is_empty();
    traits.set(Traits::LOCAL, is_local);

    let mut name = parts.name.unwrap_or_default();
    // It has neither a kind nor a type, and only its priority tells it from a cast.
    let is_variable_template =
        parts.suffix.starts_with('<') && completion.text.priority() != KEYWORD_PRIORITY;
    let kind = match (lead, name.find('(')) {
        (Lead::Include(_), _) if name.ends_with('/') => CandidateKind::Folder,
        (Lead::Include(_), _) => CandidateKind::File,
        (_, Some(arguments)) if (name.clone() + &parts.suffix).ends_with(" override") => {
            parts.suffix.insert_str(0, &name.split_off(arguments));
            parts.signature.clone_from(&parts.suffix);
            CandidateKind::Declarator
        }
        _ => match symbol_kind(completion, lead) {
            Some(kind) => CandidateKind::Symbol(kind),
            None if parts.suffix.is_empty() => CandidateKind::Keyword,
            None if is_variable_template => CandidateKind::Symbol(SymbolKind::Variable),
            None => CandidateKind::Pattern,
        },
    };
    Candidate {
        name: name.into(),
        kind,
        traits,
        prefix: parts.prefix.into(),
        suffix: parts.suffix.into(),
        signature: parts.signature.into(),
        ty: parts.ty.into(),
        documentation: completion.text.comment().into(),
    }
}

/// Whether it is a method, or a function template that may be one.
pub fn is_method(completion: Completion) -> bool {
    let is_member = completion.text.priority() < KEYWORD_PRIORITY;
    completion.kind == Kind::CXXMethod || completion.kind == Kind::FunctionTemplate && is_member
}

fn symbol_kind(completion: Completion, lead: Lead) -> Option<SymbolKind> {
    let (priority, has_type) = (completion.text.priority(), || !completion.text.result_type().is_empty());
    let is_member = matches!(lead, Lead::Member(_)) || (LOCAL_PRIORITY..KEYWORD_PRIORITY).contains(&priority);
    Some(match completion.kind {
        Kind::StructDecl => SymbolKind::Struct,
        Kind::UnionDecl => SymbolKind::Union,
        Kind::ClassDecl | Kind::ClassTemplate | Kind::ClassTemplatePartialSpecialization => SymbolKind::Class,
        Kind::EnumDecl => SymbolKind::Enum,
        Kind::EnumConstantDecl => SymbolKind::Enumerator,
        Kind::FieldDecl | Kind::MemberRef => SymbolKind::Field,
        Kind::FunctionDecl => SymbolKind::Function,
        // A template with no type before its name is a constructor.
        Kind::FunctionTemplate if !has_type() => SymbolKind::Constructor,
        Kind::FunctionTemplate if is_member => SymbolKind::Method,
        Kind::FunctionTemplate => SymbolKind::Function,
        Kind::CXXMethod => SymbolKind::Method,
        Kind::Constructor => SymbolKind::Constructor,
        Kind::Destructor => SymbolKind::Destructor,
        Kind::ConversionFunction => SymbolKind::Conversion,
        Kind::VarDecl => SymbolKind::Variable,
        // Structured bindings and members of anonymous unions have no kind of their own.
        Kind::NotImplemented if priority != KEYWORD_PRIORITY && has_type() => {
            if matches!(lead, Lead::Member(_)) { SymbolKind::Field } else { SymbolKind::Variable }
        }
        Kind::ParmDecl => SymbolKind::Parameter,
        Kind::TypedefDecl | Kind::TypeAliasDecl | Kind::TypeAliasTemplateDecl => SymbolKind::TypeAlias,
        Kind::Namespace => SymbolKind::Namespace,
        Kind::NamespaceAlias => SymbolKind::NamespaceAlias,
        Kind::ConceptDecl => SymbolKind::Concept,
        Kind::MacroDefinition => SymbolKind::Macro,
        kind if kind.is_template_parameter() => SymbolKind::TemplateParameter,
        _ => return None,
    })
}

#[derive(Default)]
struct Parts {
    name: Option<String>,
    prefix: String,
    suffix: String,
    signature: String,
    ty: String,
    is_inherited: bool,
}

impl Parts {
    fn add(&mut self, text: CompletionText) {
        for chunk in text.chunks() {
            match (chunk, &mut self.name) {
                (Chunk::ResultType(ty), _) => self.ty = ty,
                (Chunk::Typed(name), None) => self.name = Some(name),
                (Chunk::Informative(_), None) => self.is_inherited = true,
                (Chunk::Text(text) | Chunk::Placeholder(text) | Chunk::Current(text), None) => {
                    self.prefix += &text
                }
                (Chunk::Informative(text), _) => self.signature += &text,
                (Chunk::Typed(text) | Chunk::Text(text), _) => {
                    self.signature += if text == "\n" { " " } else { &text };
                    self.suffix += &text;
                }
                (Chunk::Placeholder(text) | Chunk::Current(text), _) => {
                    self.signature += &text;
                    self.suffix.extend([BLANK_START].into_iter().chain(text.chars()).chain([BLANK_END]));
                }
                (Chunk::Optional(group), _) => {
                    let required = self.suffix.len();
                    self.add(group);
                    self.suffix.truncate(required);
                }
            }
        }
    }
}

/// The type that is wanted, which libclang only gives away through the priorities of values that have it.
pub fn expected_type(completions: &Completions) -> Option<String> {
    let fitting =
        completions.iter().filter(|&it| it.kind != Kind::OverloadCandidate && fit(it) == Traits::FITS);
    fitting.map(|completion| completion.text.result_type()).find(|ty| !ty.is_empty())
}

/// The sorts of name that the grammar allows.
pub fn sorts(contexts: Contexts) -> Sorts {
    let types = Sorts::all() - Sorts::VALUES;
    let table = [
        (Contexts::VALUE, Sorts::all()),
        (Contexts::TYPE, types),
        (Contexts::ENUM_TAG, Sorts::ENUMS),
        (Contexts::RECORD_TAG, Sorts::RECORDS),
        (Contexts::NAMESPACE, Sorts::NAMESPACES),
        (Contexts::QUALIFIER, Sorts::NAMESPACES | Sorts::RECORDS),
    ];
    table.into_iter().filter(|&(context, _)| contexts.intersects(context)).map(|(_, sorts)| sorts).collect()
}
