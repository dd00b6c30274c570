//! Completes the members of an object whose type depends on a template parameter, where Clang finds none.

use super::{Completer, PROBE};
use super::{candidates, templates};
use crate::clang::completion::Options;
use crate::clang::{Access, Place, Unit};
use crate::features::dependent::Resolver;
use crate::parse;
use crate::protocol::completion::{Candidate, CompleteJob};
use crate::protocol::input::ParseInput;
use crate::protocol::job::JobError;
use crate::syntax::lexer::word_at;
use crate::syntax::tree::Tree;
use crate::text::{Lead, Span};

pub fn members(completer: &Completer, job: &CompleteJob) -> Result<Vec<Candidate>, JobError> {
    let tree = Tree::new(completer.text(), Span::new(0, job.site.start));
    if !job.input.command.language.is_cxx() || !templates::is_generic(&tree) {
        return Ok(Vec::new());
    }
    let found = through_primary_template(completer, job, &templates::replacements(completer.text(), &tree))?;
    if !found.is_empty() {
        return Ok(found);
    }
    let found = through_declarations(job)?;
    if found.is_empty() { through_instantiation(completer, job) } else { Ok(found) }
}

/// Parses the file with a member that no class has at the site.
fn probe(job: &CompleteJob, input: &ParseInput) -> Result<Option<(Unit, Vec<u8>)>, JobError> {
    let preamble = parse::preamble_of(input)?;
    let mut invocation = parse::invocation(input, preamble.as_deref());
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
    // Instantiations may be anywhere, so nothing is left out of this parse.
    let Some((unit, whole)) = probe(job, &ParseInput { focus: None, ..job.input.clone() })? else {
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
