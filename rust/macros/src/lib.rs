//! The attribute macro of the `rankprof` crate. Use it from there.

use proc_macro::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, ItemFn, LitStr, parse_macro_input, parse_quote};

/// Times each call of a function, under the function's path or under the name that is given.
#[proc_macro_attribute]
pub fn timed(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let name = parse_macro_input!(arguments as Option<LitStr>);
    let mut function = parse_macro_input!(item as ItemFn);
    if let Some(keyword) = function.sig.asyncness {
        let reason = "an async function cannot be timed, as other tasks run while it waits";
        return Error::new(keyword.span, reason).into_compile_error().into();
    }
    let scope = match name {
        Some(name) => quote!(::rankprof::scope!(#name)),
        None => quote!(::rankprof::scope!()),
    };
    (function.block.stmts).insert(0, parse_quote!(let _rankprof_scope = #scope;));
    function.into_token_stream().into()
}
