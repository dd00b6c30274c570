//! Cuts a file down to what clang-format must see to format parts of it.
//!
//! It reads all that it is given, once for each branch of an `#if`, which takes minutes on some files. A line's
//! layout depends on what is open around it and on its neighbours, so whole runs of distant blocks can go.

use rustc_hash::FxHashMap;

use crate::syntax::lexer::{Lexer, Token, TokenKind};
use crate::syntax::tree::Tree;
use crate::text::{Edit, Span, edits};

/// A majority of this many for one side of `*` outweighs what we may have miscounted.
const CLEAR_MAJORITY: i32 = 16;

/// A longer file is also cut at empty lines outside all blocks, which a few styles align across.
const LONG: usize = 1 << 20;

/// What is open at a place, each by its offset. The text between two places with equal settings can be left out.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Setting {
    block: Option<u32>,
    branch: Option<u32>,
    /// The last comment that turned formatting off or on.
    switch: Option<u32>,
}

/// The end of a line that only closes a block, before an empty line. No alignment reaches across it.
struct Cut {
    at: u32,
    setting: Setting,
    /// The sum of [`pointer_bias`] over the text before.
    pointer_bias: i32,
}

pub struct Sections<'a> {
    text: &'a str,
    cuts: Vec<Cut>,
    /// From brace to brace, by their starts.
    blocks: Vec<Span>,
    pointer_bias: i32,
}

impl<'a> Sections<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut sections = Self { text, cuts: Vec::new(), blocks: Vec::new(), pointer_bias: 0 };
        let (mut tree, mut switch, mut last) = (Tree::empty(text.as_bytes()), None, None);
        for token in Lexer::new(text.as_bytes()) {
            tree.push(token);
            let spelling = token.span.of(text);
            match spelling {
                _ if token.kind == TokenKind::Comment && spelling.contains("clang-format o") => {
                    switch = Some(token.span.start)
                }
                "}" => sections
                    .blocks
                    .extend(tree.last().and_then(|it| Some(it.partner()?.span().join(token.span)))),
                "*" | "&" | "&&" => {
                    sections.pointer_bias += last.map_or(0, |last| pointer_bias(text, last, token.span))
                }
                _ => {}
            }
            last = Some(token);
            let block = tree.open_brackets().next();
            let ends_item = token.kind == TokenKind::Directive || spelling == ";";
            let cut = if spelling == "}" && block.is_none_or(|it| it.is("{")) {
                end_of_lone_closer(text, token.span)
            } else if text.len() > LONG && ends_item && block.is_none() {
                after_empty_line(&text[token.span.end as usize..]).map(|_| token.span.end)
            } else {
                None
            };
            if let Some(at) = cut.filter(|&at| sections.cuts.last().is_none_or(|cut| cut.at < at)) {
                let branch = tree.conditionals().open().last().map(|it| it.start.span.start);
                let setting = Setting { block: block.map(|it| it.span().start), branch, switch };
                sections.cuts.push(Cut { at, setting, pointer_bias: sections.pointer_bias });
            }
        }
        sections.blocks.sort_unstable();
        sections
    }

    /// The whole text, in parts of at least `length` bytes.
    pub fn parts(&self, length: u32) -> Vec<Span> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for cut in &self.cuts {
            if cut.at - start >= length {
                parts.push(Span::new(std::mem::replace(&mut start, cut.at), cut.at));
            }
        }
        parts.push(Span::new(start, self.text.len() as u32));
        parts
    }

    /// Keeps the sections that hold `ranges`, one more on each side, and all that opens or closes around them.
    pub fn around(&self, ranges: &[Span]) -> Excerpt {
        let cuts_before = |offset| self.cuts.partition_point(|cut| cut.at < offset);
        let mut kept = Vec::new();
        for range in ranges {
            let (first, last) = (cuts_before(range.start), cuts_before(range.end + 1));
            kept.push((first.saturating_sub(1), last + 1));
            // A block's end is formatted with its start.
            let blocks_before = |cut: &Cut| self.blocks.partition_point(|block| block.start < cut.at);
            let from = self.cuts[..first].last().map_or(0, blocks_before);
            let opened = &self.blocks[from..self.cuts.get(last).map_or(self.blocks.len(), blocks_before)];
            let ends = opened.iter().map(|block| cuts_before(block.end));
            kept.extend(ends.map(|end| (end.saturating_sub(1), end + 1)));
        }
        kept.sort_unstable();
        let (mut gaps, mut lost, mut from) = (Vec::new(), 0, 0);
        for (start, end) in kept.into_iter().chain([(self.cuts.len(), 0)]) {
            let mut free = self.cuts.get(from..start).unwrap_or_default();
            let last: FxHashMap<_, _> = free.iter().map(|cut| (cut.setting, cut)).collect();
            while let Some(first) = free.first() {
                let last = last[&first.setting];
                gaps.extend(
                    (first.at < last.at)
                        .then(|| Edit { span: Span::new(first.at, last.at), text: String::new() }),
                );
                lost += last.pointer_bias - first.pointer_bias;
                free = &free[free.partition_point(|cut| cut.at <= last.at)..];
            }
            from = from.max(end);
        }
        if let Some(first) = gaps.first_mut() {
            first.text = edits::with_line_ends_of(self.text, &self.stand_in_for(lost));
        }
        let (text, written) = edits::apply(self.text, &gaps);
        Excerpt { text, gaps: gaps.iter().map(|gap| gap.span).zip(written).collect() }
    }

    /// A style may put `*` on the side where most of the file has it. These declarations make up for the `lost`
    /// part of that majority.
    fn stand_in_for(&self, lost: i32) -> String {
        let side = self.pointer_bias.signum();
        let lacking = (CLEAR_MAJORITY - side * (self.pointer_bias - lost)).min(side * lost).max(0);
        if side > 0 { "\nint *a;" } else { "\nint* a;" }.repeat(lacking as usize)
    }
}

fn after_empty_line(rest: &str) -> Option<&str> {
    rest.strip_prefix("\n\n").or_else(|| rest.strip_prefix("\r\n\r\n"))
}

fn end_of_lone_closer(text: &str, closer: Span) -> Option<u32> {
    let (before, after) = (&text[..closer.start as usize], &text[closer.end as usize..]);
    let rest = after.strip_prefix(';').unwrap_or(after);
    let next = after_empty_line(rest)?.trim_start();
    let is_alone = before.trim_end_matches([' ', '\t']).ends_with('\n');
    let goes_on = ["else", "catch", "while"].iter().any(|word| next.starts_with(word));
    (is_alone && !goes_on).then_some((text.len() - rest.len()) as u32)
}

/// 1 for the sign in `T *a`, and -1 in `T* a`.
fn pointer_bias(text: &str, last: Token, sign: Span) -> i32 {
    let follows_type = match last.span.of(text) {
        "return" | "delete" | "else" => false,
        word => last.kind == TokenKind::Word || word == ">",
    };
    let has_space_after = text[sign.end as usize..].starts_with(char::is_whitespace);
    if follows_type { i32::from(last.span.end < sign.start) - i32::from(has_space_after) } else { 0 }
}

pub struct Excerpt {
    pub text: String,
    /// What was left out of the file, each with what stands for it in the excerpt.
    gaps: Vec<(Span, Span)>,
}

impl Excerpt {
    /// Where a span of the file, which was kept, is in the excerpt.
    pub fn find(&self, span: Span) -> Span {
        let before = &self.gaps[..self.gaps.partition_point(|(gone, _)| gone.end <= span.start)];
        before.last().map_or(span, |(gone, here)| moved(span, gone.end, here.end))
    }

    /// An edit of the excerpt as one of the file. `None` if it reaches a gap, and so may be due there too.
    pub fn restore(&self, Edit { span, text }: Edit) -> Option<Edit> {
        let (before, after) =
            self.gaps.split_at(self.gaps.partition_point(|(_, here)| here.end <= span.start));
        let is_clear = after.first().is_none_or(|(_, here)| span.end + ("};".len() as u32) < here.start);
        let span = before.last().map_or(span, |(gone, here)| moved(span, here.end, gone.end));
        is_clear.then_some(Edit { span, text })
    }
}

fn moved(span: Span, from: u32, to: u32) -> Span {
    Span::new(span.start - from + to, span.end - from + to)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    /// Each letter stands for a function of that name.
    fn kept(outline: &str) -> String {
        let function =
            |it: char| if it.is_ascii_uppercase() { format!("{it}() {{\n}}\n\n") } else { it.into() };
        let marked = Marked::new(&outline.chars().map(function).collect::<String>());
        Sections::of(&marked.text).around(&marked.spans).text.replace("() {\n}\n\n", "")
    }

    #[test]
    fn what_is_open_around_a_range_stays() {
        assert_eq!(kept("namespace n {ABCD«e;»FGHIJ}"), "namespace n {ADe;FG}");
        assert_eq!(kept("AB\n#if x\nCDE«f;»GHI\n#endif\nJK"), "A\n#if x\nCEf;GH\n#endif\nJ");
        assert_eq!(kept("AB// clang-format off\nCDE«f;»"), "A// clang-format off\nCEf;");
    }

    #[test]
    fn a_long_file_is_also_cut_between_declarations() {
        let declarations = "#if a\nint b;\n#endif\n\nint c;\n\n".repeat(LONG / 40);
        assert!(kept(&format!("{declarations}«int d;»\n\n{declarations}")).len() < 200);
    }

    #[test]
    fn only_one_branch_s_braces_count() {
        assert_eq!(kept("A\n#if x\nf() {\n#else\ng() {\n#endif\n}B\n#if 0\n{\n#endif\nCD«e;»"), "ADe;");
    }
}
