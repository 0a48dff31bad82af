//! The functions, each with its builder method and its oracles.

use vplan::Value;

/// One function. That of one argument ignores the second.
pub struct Function {
    /// C's.
    pub name: &'static str,
    pub is_binary: bool,
    pub build: for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>,
    /// Correctly rounded.
    pub single: fn(f32, f32) -> f32,
    /// Correctly rounded.
    pub double: fn(f64, f64) -> f64,
    /// In ULPs, given whether the floats are single, the arguments and the result.
    pub error: extern "C" fn(bool, f64, f64, f64) -> f64,
}

macro_rules! functions {
    ($($name:ident $single:ident $error:ident $method:ident $($y:ident)?;)*) => {
        #[expect(unsafe_code, reason = "`error.c` defines these, and they only compute")]
        unsafe extern "C" {
            $(safe fn $error(is_single: bool, x: f64, y: f64, found: f64) -> f64;)*
        }

        #[expect(clippy::redundant_pattern, reason = "it names a second argument only where there is one")]
        pub const FUNCTIONS: &[Function] = &[$(functions!(@one $name $single $error $method $($y)?)),*];
    };
    (@one $name:ident $single:ident $error:ident $method:ident $($y:ident)?) => {
        Function {
            name: stringify!($name),
            is_binary: !stringify!($($y)?).is_empty(),
            build: |x, $($y @)? _| x.$method($($y)?),
            single: |x, $($y @)? _| core_math::$single(x $(, $y)?),
            double: |x, $($y @)? _| core_math::$name(x $(, $y)?),
            error: $error,
        }
    };
}

functions! {
    exp expf error_exp exp;
    exp2 exp2f error_exp2 exp2;
    expm1 expm1f error_expm1 exp_m1;
    log logf error_log ln;
    log2 log2f error_log2 log2;
    log10 log10f error_log10 log10;
    log1p log1pf error_log1p ln_1p;
    pow powf error_pow powf y;
    cbrt cbrtf error_cbrt cbrt;
    hypot hypotf error_hypot hypot y;
    sin sinf error_sin sin;
    cos cosf error_cos cos;
    tan tanf error_tan tan;
    asin asinf error_asin asin;
    acos acosf error_acos acos;
    atan atanf error_atan atan;
    atan2 atan2f error_atan2 atan2 y;
    sinh sinhf error_sinh sinh;
    cosh coshf error_cosh cosh;
    tanh tanhf error_tanh tanh;
    erf erff error_erf erf;
    erfc erfcf error_erfc erfc;
}
