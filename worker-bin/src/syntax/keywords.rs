//! The words that cannot name a symbol.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// The keywords of both C and C++, and those of C that no program may use as a name.
const SHARED: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double \
    else enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof \
    static static_assert struct switch thread_local true typedef typeof union unsigned void volatile while";
const UNDERSCORED: &str = "_Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Pragma _Static_assert \
    _Thread_local __attribute__ __extension__ __typeof__ __asm__ __restrict __inline __func__ __VA_ARGS__ __VA_OPT__";
const CXX: &str = "catch char8_t char16_t char32_t class co_await co_return co_yield concept const_cast consteval \
    constinit decltype delete dynamic_cast explicit export friend mutable namespace new noexcept operator private \
    protected public reinterpret_cast requires static_cast template this throw try typeid typename using virtual \
    wchar_t";
const CXX_OPERATORS: &str = "and and_eq bitand bitor compl not not_eq or or_eq xor xor_eq";

type Words = LazyLock<FxHashSet<&'static [u8]>>;

fn words(lists: &[&'static str]) -> FxHashSet<&'static [u8]> {
    lists.iter().flat_map(|list| list.split(' ')).map(str::as_bytes).collect()
}

/// Whether `word` is a keyword of C or C++, in some places at least, or is reserved in the way of their extensions.
pub fn is_keyword(word: &[u8]) -> bool {
    static ALL: Words = Words::new(|| {
        words(&[SHARED, UNDERSCORED, CXX, CXX_OPERATORS, "override final defined module import"])
    });
    ALL.contains(word)
}

/// Whether `word` is a keyword in both C and C++, or one of C that no program may use as a name.
pub fn is_shared_keyword(word: &[u8]) -> bool {
    static ALL: Words = Words::new(|| words(&[SHARED, UNDERSCORED]));
    ALL.contains(word)
}

pub fn is_cxx_keyword(word: &[u8]) -> bool {
    static ALL: Words = Words::new(|| words(&[CXX, CXX_OPERATORS]));
    ALL.contains(word)
}

/// The keywords that are worth offering before Clang can say which fit.
pub fn common(is_cxx: bool) -> impl Iterator<Item = &'static str> {
    let lists: &[&str] = if is_cxx { &[SHARED, CXX, "override"] } else { &[SHARED] };
    lists.iter().flat_map(|list| list.split(' '))
}

/// Whether this word may stand before a name or an expression, and is no part of it.
pub fn introduces_name(word: &[u8]) -> bool {
    const WORDS: &str = "case co_await co_return co_yield const delete do else namespace new private protected \
        public return static template throw typename using";
    WORDS.split(' ').any(|keyword| keyword.as_bytes() == word)
}

/// Whether the parenthesis after this word holds a condition.
pub fn takes_condition(word: &[u8]) -> bool {
    matches!(word, b"if" | b"while" | b"for" | b"switch")
}

/// Whether only the compiler and its library may declare this name.
pub fn is_reserved(name: &str) -> bool {
    matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..])
}
