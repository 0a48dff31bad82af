//! What a linker is told about a symbol.

/// How a symbol is linked. The default is a plain global one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linkage {
    /// Which other objects can name it.
    pub binding: Binding,
    /// Which other programs and libraries can.
    pub visibility: Visibility,
    /// The section that holds it, if not the usual one.
    pub section: Option<String>,
    /// The group, of which a linker keeps one copy, that it belongs to.
    pub group: Option<String>,
    /// What its address must be a multiple of, or zero.
    pub align: u64,
}

/// Which objects can name a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Any.
    #[default]
    Global,
    /// Any, and another definition may take its place. If none has one, its address is null.
    Weak,
    /// Only its own.
    Local,
}

/// What a global symbol is to other programs and libraries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// They can use it, and put another in its place.
    #[default]
    Default,
    /// They can only use it.
    Protected,
    /// They do not see it.
    Hidden,
}
