//! libclang's kinds of cursor and type, under its own names.

use std::ffi::c_int;

use super::wrap::Wrap;

macro_rules! kinds {
    ($name:ident { $($variant:ident = $constant:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant,)*
            Other,
        }

        impl Wrap<c_int> for $name {
            fn wrap(raw: c_int) -> Self {
                match raw {
                    $(clang_sys::$constant => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

kinds! { Kind {
    UnexposedDecl = CXCursor_UnexposedDecl,
    StructDecl = CXCursor_StructDecl,
    UnionDecl = CXCursor_UnionDecl,
    ClassDecl = CXCursor_ClassDecl,
    EnumDecl = CXCursor_EnumDecl,
    FieldDecl = CXCursor_FieldDecl,
    EnumConstantDecl = CXCursor_EnumConstantDecl,
    FunctionDecl = CXCursor_FunctionDecl,
    VarDecl = CXCursor_VarDecl,
    ParmDecl = CXCursor_ParmDecl,
    TypedefDecl = CXCursor_TypedefDecl,
    CXXMethod = CXCursor_CXXMethod,
    Namespace = CXCursor_Namespace,
    LinkageSpec = CXCursor_LinkageSpec,
    Constructor = CXCursor_Constructor,
    Destructor = CXCursor_Destructor,
    ConversionFunction = CXCursor_ConversionFunction,
    TemplateTypeParameter = CXCursor_TemplateTypeParameter,
    NonTypeTemplateParameter = CXCursor_NonTypeTemplateParameter,
    TemplateTemplateParameter = CXCursor_TemplateTemplateParameter,
    FunctionTemplate = CXCursor_FunctionTemplate,
    ClassTemplate = CXCursor_ClassTemplate,
    ClassTemplatePartialSpecialization = CXCursor_ClassTemplatePartialSpecialization,
    NamespaceAlias = CXCursor_NamespaceAlias,
    UsingDirective = CXCursor_UsingDirective,
    UsingDeclaration = CXCursor_UsingDeclaration,
    TypeAliasDecl = CXCursor_TypeAliasDecl,
    CXXAccessSpecifier = CXCursor_CXXAccessSpecifier,
    TypeRef = CXCursor_TypeRef,
    CXXBaseSpecifier = CXCursor_CXXBaseSpecifier,
    TemplateRef = CXCursor_TemplateRef,
    NamespaceRef = CXCursor_NamespaceRef,
    MemberRef = CXCursor_MemberRef,
    LabelRef = CXCursor_LabelRef,
    OverloadedDeclRef = CXCursor_OverloadedDeclRef,
    VariableRef = CXCursor_VariableRef,
    NoDeclFound = CXCursor_NoDeclFound,
    NotImplemented = CXCursor_NotImplemented,
    UnexposedExpr = CXCursor_UnexposedExpr,
    DeclRefExpr = CXCursor_DeclRefExpr,
    MemberRefExpr = CXCursor_MemberRefExpr,
    CallExpr = CXCursor_CallExpr,
    BlockExpr = CXCursor_BlockExpr,
    IntegerLiteral = CXCursor_IntegerLiteral,
    FloatingLiteral = CXCursor_FloatingLiteral,
    ImaginaryLiteral = CXCursor_ImaginaryLiteral,
    StringLiteral = CXCursor_StringLiteral,
    CharacterLiteral = CXCursor_CharacterLiteral,
    ParenExpr = CXCursor_ParenExpr,
    UnaryOperator = CXCursor_UnaryOperator,
    ArraySubscriptExpr = CXCursor_ArraySubscriptExpr,
    BinaryOperator = CXCursor_BinaryOperator,
    CompoundAssignOperator = CXCursor_CompoundAssignOperator,
    ConditionalOperator = CXCursor_ConditionalOperator,
    CStyleCastExpr = CXCursor_CStyleCastExpr,
    CompoundLiteralExpr = CXCursor_CompoundLiteralExpr,
    InitListExpr = CXCursor_InitListExpr,
    AddrLabelExpr = CXCursor_AddrLabelExpr,
    StmtExpr = CXCursor_StmtExpr,
    GenericSelectionExpr = CXCursor_GenericSelectionExpr,
    GNUNullExpr = CXCursor_GNUNullExpr,
    CXXStaticCastExpr = CXCursor_CXXStaticCastExpr,
    CXXDynamicCastExpr = CXCursor_CXXDynamicCastExpr,
    CXXReinterpretCastExpr = CXCursor_CXXReinterpretCastExpr,
    CXXConstCastExpr = CXCursor_CXXConstCastExpr,
    CXXFunctionalCastExpr = CXCursor_CXXFunctionalCastExpr,
    CXXTypeidExpr = CXCursor_CXXTypeidExpr,
    CXXBoolLiteralExpr = CXCursor_CXXBoolLiteralExpr,
    CXXNullPtrLiteralExpr = CXCursor_CXXNullPtrLiteralExpr,
    CXXThisExpr = CXCursor_CXXThisExpr,
    CXXThrowExpr = CXCursor_CXXThrowExpr,
    CXXNewExpr = CXCursor_CXXNewExpr,
    CXXDeleteExpr = CXCursor_CXXDeleteExpr,
    UnaryExpr = CXCursor_UnaryExpr,
    PackExpansionExpr = CXCursor_PackExpansionExpr,
    SizeOfPackExpr = CXCursor_SizeOfPackExpr,
    LambdaExpr = CXCursor_LambdaExpr,
    ConceptSpecializationExpr = CXCursor_ConceptSpecializationExpr,
    RequiresExpr = CXCursor_RequiresExpr,
    CXXParenListInitExpr = CXCursor_CXXParenListInitExpr,
    UnexposedStmt = CXCursor_UnexposedStmt,
    LabelStmt = CXCursor_LabelStmt,
    CompoundStmt = CXCursor_CompoundStmt,
    CaseStmt = CXCursor_CaseStmt,
    DefaultStmt = CXCursor_DefaultStmt,
    IfStmt = CXCursor_IfStmt,
    SwitchStmt = CXCursor_SwitchStmt,
    WhileStmt = CXCursor_WhileStmt,
    DoStmt = CXCursor_DoStmt,
    ForStmt = CXCursor_ForStmt,
    GotoStmt = CXCursor_GotoStmt,
    IndirectGotoStmt = CXCursor_IndirectGotoStmt,
    ContinueStmt = CXCursor_ContinueStmt,
    BreakStmt = CXCursor_BreakStmt,
    ReturnStmt = CXCursor_ReturnStmt,
    AsmStmt = CXCursor_AsmStmt,
    CXXCatchStmt = CXCursor_CXXCatchStmt,
    CXXTryStmt = CXCursor_CXXTryStmt,
    CXXForRangeStmt = CXCursor_CXXForRangeStmt,
    NullStmt = CXCursor_NullStmt,
    DeclStmt = CXCursor_DeclStmt,
    TranslationUnit = CXCursor_TranslationUnit,
    UnexposedAttr = CXCursor_UnexposedAttr,
    CXXFinalAttr = CXCursor_CXXFinalAttr,
    CXXOverrideAttr = CXCursor_CXXOverrideAttr,
    AlignedAttr = CXCursor_AlignedAttr,
    PreprocessingDirective = CXCursor_PreprocessingDirective,
    MacroDefinition = CXCursor_MacroDefinition,
    MacroExpansion = CXCursor_MacroExpansion,
    InclusionDirective = CXCursor_InclusionDirective,
    ModuleImportDecl = CXCursor_ModuleImportDecl,
    TypeAliasTemplateDecl = CXCursor_TypeAliasTemplateDecl,
    StaticAssert = CXCursor_StaticAssert,
    FriendDecl = CXCursor_FriendDecl,
    ConceptDecl = CXCursor_ConceptDecl,
    OverloadCandidate = CXCursor_OverloadCandidate,
}}

kinds! { TypeKind {
    Invalid = CXType_Invalid,
    Unexposed = CXType_Unexposed,
    Void = CXType_Void,
    Bool = CXType_Bool,
    CharU = CXType_Char_U,
    UChar = CXType_UChar,
    Char16 = CXType_Char16,
    Char32 = CXType_Char32,
    UShort = CXType_UShort,
    UInt = CXType_UInt,
    ULong = CXType_ULong,
    ULongLong = CXType_ULongLong,
    UInt128 = CXType_UInt128,
    CharS = CXType_Char_S,
    SChar = CXType_SChar,
    WChar = CXType_WChar,
    Short = CXType_Short,
    Int = CXType_Int,
    Long = CXType_Long,
    LongLong = CXType_LongLong,
    Int128 = CXType_Int128,
    Float = CXType_Float,
    Double = CXType_Double,
    LongDouble = CXType_LongDouble,
    NullPtr = CXType_NullPtr,
    Overload = CXType_Overload,
    Dependent = CXType_Dependent,
    Complex = CXType_Complex,
    Pointer = CXType_Pointer,
    BlockPointer = CXType_BlockPointer,
    LValueReference = CXType_LValueReference,
    RValueReference = CXType_RValueReference,
    Record = CXType_Record,
    Enum = CXType_Enum,
    Typedef = CXType_Typedef,
    FunctionNoProto = CXType_FunctionNoProto,
    FunctionProto = CXType_FunctionProto,
    ConstantArray = CXType_ConstantArray,
    Vector = CXType_Vector,
    IncompleteArray = CXType_IncompleteArray,
    VariableArray = CXType_VariableArray,
    DependentSizedArray = CXType_DependentSizedArray,
    MemberPointer = CXType_MemberPointer,
    Auto = CXType_Auto,
    Elaborated = CXType_Elaborated,
    Attributed = CXType_Attributed,
    Atomic = CXType_Atomic,
}}

impl Kind {
    pub fn is_function(self) -> bool {
        use Kind::*;
        matches!(
            self,
            FunctionDecl | CXXMethod | Constructor | Destructor | ConversionFunction | FunctionTemplate
        )
    }

    /// A class, struct or union, or a template of one.
    pub fn is_record(self) -> bool {
        use Kind::*;
        matches!(
            self,
            StructDecl | UnionDecl | ClassDecl | ClassTemplate | ClassTemplatePartialSpecialization
        )
    }

    pub fn is_template(self) -> bool {
        use Kind::*;
        matches!(
            self,
            FunctionTemplate | ClassTemplate | ClassTemplatePartialSpecialization | TypeAliasTemplateDecl
        )
    }

    pub fn is_template_parameter(self) -> bool {
        matches!(
            self,
            Kind::TemplateTypeParameter | Kind::NonTypeTemplateParameter | Kind::TemplateTemplateParameter
        )
    }
}
