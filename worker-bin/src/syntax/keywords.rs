//! The words that cannot name a symbol.

/// Whether `word` is a keyword of C or C++, or is reserved in the way of their extensions.
pub fn is_keyword(word: &[u8]) -> bool {
    is_shared_keyword(word) || is_cxx_keyword(word) || is_contextual_keyword(word)
}

/// Whether `word` is a keyword in both C and C++, or one of C that no program may use as a name.
pub fn is_shared_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"alignas"
            | b"alignof"
            | b"asm"
            | b"auto"
            | b"bool"
            | b"break"
            | b"case"
            | b"char"
            | b"const"
            | b"constexpr"
            | b"continue"
            | b"default"
            | b"do"
            | b"double"
            | b"else"
            | b"enum"
            | b"extern"
            | b"false"
            | b"float"
            | b"for"
            | b"goto"
            | b"if"
            | b"inline"
            | b"int"
            | b"long"
            | b"nullptr"
            | b"register"
            | b"restrict"
            | b"return"
            | b"short"
            | b"signed"
            | b"sizeof"
            | b"static"
            | b"static_assert"
            | b"struct"
            | b"switch"
            | b"thread_local"
            | b"true"
            | b"typedef"
            | b"typeof"
            | b"union"
            | b"unsigned"
            | b"void"
            | b"volatile"
            | b"while"
            | b"_Alignas"
            | b"_Alignof"
            | b"_Atomic"
            | b"_Bool"
            | b"_Complex"
            | b"_Generic"
            | b"_Noreturn"
            | b"_Pragma"
            | b"_Static_assert"
            | b"_Thread_local"
            | b"__attribute__"
            | b"__extension__"
            | b"__typeof__"
            | b"__asm__"
            | b"__restrict"
            | b"__inline"
            | b"__func__"
            | b"__VA_ARGS__"
            | b"__VA_OPT__"
    )
}

pub fn is_cxx_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"and"
            | b"and_eq"
            | b"bitand"
            | b"bitor"
            | b"catch"
            | b"char8_t"
            | b"char16_t"
            | b"char32_t"
            | b"class"
            | b"co_await"
            | b"co_return"
            | b"co_yield"
            | b"compl"
            | b"concept"
            | b"const_cast"
            | b"consteval"
            | b"constinit"
            | b"decltype"
            | b"delete"
            | b"dynamic_cast"
            | b"explicit"
            | b"export"
            | b"friend"
            | b"mutable"
            | b"namespace"
            | b"new"
            | b"noexcept"
            | b"not"
            | b"not_eq"
            | b"operator"
            | b"or"
            | b"or_eq"
            | b"private"
            | b"protected"
            | b"public"
            | b"reinterpret_cast"
            | b"requires"
            | b"static_cast"
            | b"template"
            | b"this"
            | b"throw"
            | b"try"
            | b"typeid"
            | b"typename"
            | b"using"
            | b"virtual"
            | b"wchar_t"
            | b"xor"
            | b"xor_eq"
    )
}

fn is_contextual_keyword(word: &[u8]) -> bool {
    matches!(word, b"override" | b"final" | b"defined" | b"module" | b"import")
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
