//! Completes the members of an object whose type depends on a template parameter, where Clang finds none.

use std::cell::RefCell;

use super::{Completer, PROBE};
use super::{candidates, templates};
use crate::clang::completion::Options;
use crate::clang::{Access, Place, Unit};
use crate::features::dependent::Resolver;
use crate::parse;
use crate::protocol::completion::{Candidate, CompleteJob};
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::protocol::structure::{Focus, Part};
use crate::syntax::lexer::word_at;
use crate::syntax::tree::{Node, Tree};
use crate::text::{Lead, Span};

/// The members that were found for the parameters of generic lambdas, by [`parameter_key`].
#[derive(Default)]
pub struct ParameterMembers(RefCell<Vec<(Digest, Vec<Candidate>)>>);

const ANSWERS_KEPT: usize = 8;

pub fn members(completer: &Completer, job: &CompleteJob) -> Result<Vec<Candidate>, JobError> {
    let tree = Tree::new(completer.text(), Span::new(0, job.site.start));
    if !job.input.command.language.is_cxx() || !templates::is_generic(&tree) {
        return Ok(Vec::new());
    }
    let (key, mut kept) = (parameter_key(job), completer.parameter_members().0.borrow_mut());
    if let Some((_, found)) = kept.iter().find(|(known, _)| Some(*known) == key) {
        return Ok(found.clone());
    }
    let mut found =
        through_primary_template(completer, job, &templates::replacements(completer.text(), &tree))?;
    if found.is_empty() {
        found = through_declarations(job)?;
    }
    if found.is_empty() {
        found = through_instantiation(completer, job)?;
    }
    if let Some(key) = key.filter(|_| !found.is_empty()) {
        kept.insert(0, (key, found.clone()));
        kept.truncate(ANSWERS_KEPT);
    }
    Ok(found)
}

/// All that the members depend on, if the object is a lambda's parameter or a chain of its members. That leaves out
/// what is typed in the lambda before the object.
fn parameter_key(job: &CompleteJob) -> Option<Digest> {
    let (text, body) = (job.input.text.as_bytes(), job.input.focus.as_ref()?.region);
    let tree = Tree::new(text, Span::new(body.start, job.site.start));
    let is_access = |it: &Node| it.is_any(&[".", "->"]);
    let object = tree.last().filter(is_access)?.previous();
    let root = std::iter::successors(object, |name| name.previous().filter(is_access)?.previous())
        .last()
        .filter(|root| root.is_name())?;
    let is_root = |it: &Node| it.text() == root.text();
    let declares_root = |brace: &Node| {
        let head = brace.head();
        let has_parameter = |pair: &[Node]| pair[0].is("[") && pair[1].children().any(|it| is_root(&it));
        head.windows(2).any(has_parameter)
    };
    let lambda = tree.open_braces().into_iter().rfind(declares_root)?.span();
    // A use that is no member access may declare the name again.
    let mut uses = tree.nodes().filter(|it| it.span() > lambda && is_root(it));
    let is_same_variable = uses.all(|it| it.next().is_some_and(|next| is_access(&next)));
    let rest = Span::new(word_at(text, job.site.start).end, text.len() as u32);
    let parts = [Span::new(0, lambda.end), Span::new(root.span().start, job.site.start), rest];
    let texts = parts.map(|part| Digest::of_content(part.of_bytes(text)));
    is_same_variable.then(|| Digest::of(&(texts, &job.input.overlays)))
}

/// Parses the file with a member that no class has at the site.
fn probe(job: &CompleteJob, input: &ParseInput) -> Result<Option<(Unit, Vec<u8>)>, JobError> {
    let preamble = parse::preamble_of(input)?;
    let mut invocation = parse::invocation(input, preamble.as_deref());
    // Clang would search every name that it knows for one like the probe's.
    invocation.extra_flags.push(parse::NO_SPELL_CHECKING.into());
    let Some((_, text)) = invocation.unsaved.iter_mut().find(|(path, _)| *path == input.path) else {
        return Ok(None);
    };
    let whole = text.to_vec();
    let word = Span::new(job.site.start, word_at(&whole, job.site.start).end);
    let rest = whole.get(word.end as usize..).unwrap_or_default();
    let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    let ending = if line.is_empty() || line.starts_with(b"}") { ";" } else { "" };
    text.to_mut().splice(word.range(), format!("{PROBE}{ending}").bytes());
    Ok(Some((Unit::parse(&invocation)?, whole)))
}

/// Follows aliases, default arguments and bases, as they are written.
fn through_declarations(job: &CompleteJob) -> Result<Vec<Candidate>, JobError> {
    let Some((unit, _)) = probe(job, &job.input)? else { return Ok(Vec::new()) };
    let access =
        unit.file(&job.input.path).and_then(|file| unit.cursor_at(Place { file, offset: job.site.start }));
    let Some(access) = access.filter(|it| it.is_expression()) else { return Ok(Vec::new()) };
    let mut members = Resolver::new(&unit).beside(access);
    // Friends are not followed, but a class is its own.
    let is_within =
        |class| std::iter::successors(Some(access), |it| it.semantic_parent()).any(|it| Some(it) == class);
    members.retain(|it| {
        it.access().is_none_or(|access| access == Access::Public) || is_within(it.semantic_parent())
    });
    Ok(candidates::of_declarations(members, job.site.lead))
}

fn through_primary_template(
    completer: &Completer,
    job: &CompleteJob,
    replacements: &[(Span, String)],
) -> Result<Vec<Candidate>, JobError> {
    if replacements.is_empty() {
        return Ok(Vec::new());
    }
    let mut text = completer.text().to_vec();
    let after_site = text.len().saturating_sub(job.site.start as usize);
    for (span, replacement) in replacements.iter().rev() {
        text.splice(span.range(), replacement.bytes());
    }
    let completions = completer.within(&text, (text.len() - after_site) as u32, Options::all())?;
    Ok(candidates::collect(&completions, job.site.lead, None))
}

/// The members that the classes of all the file's instantiations have. Asked for a member that no class has,
/// each instantiation names its class in an error.
fn through_instantiation(completer: &Completer, job: &CompleteJob) -> Result<Vec<Candidate>, JobError> {
    const MOST_CLASSES: usize = 4;
    let Lead::Member(_) = job.site.lead else { return Ok(Vec::new()) };
    // A template may be instantiated anywhere, but a lambda in a plain function only there and in templates.
    let is_plain = |focus: &Focus| {
        !templates::is_generic(&Tree::new(completer.text(), Span::new(0, focus.region.start + 1)))
    };
    let mut focus = job.input.focus.clone().filter(is_plain);
    if let Some(focus) = &mut focus
        && Span::new(focus.region.end, job.input.text.len() as u32).of(&job.input.text).contains("template")
    {
        focus.part = Part::Declarations;
    }
    let Some((unit, whole)) = probe(job, &ParseInput { focus, ..job.input.clone() })? else {
        return Ok(Vec::new());
    };
    let mut classes: Vec<_> = unit.reports().filter_map(|it| lacking_class(&it.message())).collect();
    classes.sort();
    classes.dedup();
    let mut common: Option<Vec<Candidate>> = None;
    for class in classes.iter().take(MOST_CLASSES) {
        let text = [&whole, format!("\n;void {PROBE}({class} &object) {{ object.").as_bytes()].concat();
        let completions = completer.within(&text, text.len() as u32, Options::all() - Options::FIXES)?;
        let members = candidates::collect(&completions, job.site.lead, None);
        let common = common.get_or_insert_with(|| members.clone());
        common.retain(|known| members.iter().any(|member| member.name == known.name));
    }
    Ok(common.unwrap_or_default())
}

fn lacking_class(message: &str) -> Option<String> {
    let class = message.strip_prefix(&format!("no member named '{PROBE}' in '"))?.split('\'').next()?;
    Some(class.replace("(anonymous namespace)::", ""))
}
