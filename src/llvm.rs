//! A function as LLVM IR, for the targets and tools that the native back end does not serve.

use vplan_core::clean::with_narrow_addresses;

use crate::{Compiled, Error, Function, Options, function};

impl Function {
    /// Vectorizes it, and writes it as a module of LLVM IR for any target. Its C signature is that of
    /// [`Function::compile`], with a `size_t` for each length. A failed check is a trap.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) for a name that LLVM reserves, or if the function
    /// relies on pointers of another width than the target's.
    pub fn to_llvm(&self, options: &Options) -> Result<Compiled<String>, Error> {
        self.require_distinct_symbols()?;
        let (target, own) = (options.target_or_host(), &self.0.function);
        let bits = target.0.architecture().pointer_bits();
        let code = match own.pointer_bits == bits {
            true => Some(own.clone()),
            false => self.0.is_from_builder.then(|| with_narrow_addresses(own)).flatten(),
        };
        let mut code = code.ok_or_else(|| {
            let (name, own) = (self.name(), own.pointer_bits);
            Error::unsupported(format_args!(
                "`{name}` lays out pointers in {own} bits, and those of {target} have {bits}"
            ))
        })?;
        let remarks = function::vectorize(&mut code, self.0.is_from_builder, target, options);
        Ok(Compiled { code: vplan_llvm::write_module(&code, &target.0).map_err(Error::unsupported)?, remarks })
    }
}
